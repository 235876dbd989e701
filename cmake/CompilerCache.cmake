# Compiles through ccache where it is installed, unless another launcher was asked for.
find_program(BWPROBE_CCACHE ccache)
if(NOT BWPROBE_CCACHE OR DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
  return()
endif()

# Relative paths let checkouts share results, and the sloppiness admits precompiled headers.
set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}
  CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime ${BWPROBE_CCACHE})
# Kernels keep absolute paths, by which a report finds the lines that it quotes.
set(CMAKE_CUDA_COMPILER_LAUNCHER ${BWPROBE_CCACHE})
if(CMAKE_CXX_COMPILER_ID MATCHES Clang)
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:SHELL:-Xclang -fno-pch-timestamp>")
endif()
