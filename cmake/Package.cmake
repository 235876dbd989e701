set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_VENDOR "bwprobe developers")
set(CPACK_PACKAGE_CONTACT ${CPACK_PACKAGE_VENDOR})
set(CPACK_PACKAGE_DESCRIPTION "\
bwprobe runs an unmodified CUDA program, and gives the cause, the line, the fix
and the gain. Recording needs an NVIDIA driver and the CUDA Toolkit; diagnosing
a saved capture needs neither.")
set(CPACK_PACKAGE_FILE_NAME bwprobe-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})

# dpkg-shlibdeps would add the driver and CUPTI, which a machine that only diagnoses does without.
execute_process(COMMAND getconf GNU_LIBC_VERSION OUTPUT_VARIABLE glibc)
string(REGEX MATCH "[0-9.]+" glibc "${glibc}")
set(libstdcxx libstdc++6)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  string(REGEX MATCH "^[0-9]+" gcc ${CMAKE_CXX_COMPILER_VERSION})
  string(APPEND libstdcxx " (>= ${gcc})")
endif()
set(CPACK_DEBIAN_PACKAGE_DEPENDS
  "binutils, libc6 (>= ${glibc}), libfmt${fmt_VERSION_MAJOR} (>= ${fmt_VERSION}), ${libstdcxx}, \
libtomlplusplus3, libzstd1")
if(BWPROBE_HAS_CUDA)
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS "cuda-toolkit-${CUDAToolkit_VERSION_MAJOR} | nvidia-cuda-toolkit")
endif()
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
include(CPack)
