cmake_minimum_required(VERSION 3.25)
project(bwprobe VERSION 0.3.0 LANGUAGES CXX
        DESCRIPTION "Says why a CUDA kernel misses its bandwidth, and whether its timer lies")

option(BWPROBE_CUDA "Build the probe if the CUDA Toolkit is found" ON)
option(BWPROBE_REQUIRE_ALL_VIEWS "Fail if a view cannot be built" OFF)
option(BWPROBE_PORTABLE "Do not prefer the Toolkit at this machine's path when running" OFF)
option(BWPROBE_QUICK_BUILD "Build the command soon, not to run fast" OFF)
option(BWPROBE_GALLERY "Build the gallery, which takes nvcc some minutes" ${PROJECT_IS_TOP_LEVEL})
option(BWPROBE_INSTALL "Add the install rules" ${PROJECT_IS_TOP_LEVEL})
option(BWPROBE_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
list(PREPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)

find_package(fmt 9 REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json 3.9 REQUIRED)
find_package(tomlplusplus 3.1 REQUIRED)
find_package(Zstd REQUIRED)
find_package(Threads REQUIRED)
if(PROJECT_IS_TOP_LEVEL)
  include(CompilerCache)
endif()
include(Cuda)
include(bwprobeAddTest)

# The build tree has the installed layout, so that bwprobe finds its parts beside itself in both.
# Neither a generator's folder for each configuration nor a parent project's postfix may change it.
set(BWPROBE_PARTS lib/bwprobe)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY $<1:${PROJECT_BINARY_DIR}/${BWPROBE_PARTS}>)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
set(CMAKE_DEBUG_POSTFIX "")

include_directories(${PROJECT_SOURCE_DIR})
add_compile_options(
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wpedantic;-Wshadow;-Wconversion>"
  "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wall,-Wextra>"
  # Designated initializers leave fields to their defaults on purpose.
  "$<$<COMPILE_LANGUAGE:CXX>:-Wno-missing-field-initializers;-Wno-sign-conversion>")
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # GCC 12 warns falsely on joining strings (its bug 105651), under one of these names.
  add_compile_options(
    "$<$<COMPILE_LANGUAGE:CXX>:-Wno-restrict;-Wno-stringop-overflow;-Wno-array-bounds>")
endif()

# Most of the time to build a small file goes on these.
set(BWPROBE_COMMON_HEADERS <fmt/format.h> <fmt/ranges.h> <algorithm> <deque> <filesystem> <functional>
                           <map> <optional> <set> <span> <unordered_map>)

# Compiles a file into a target, as the function `bwprobe::embedded::<name>()`.
function(bwprobe_embed target name input)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/embedded_${name}.cpp)
  set(script ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
  add_custom_command(OUTPUT ${source} DEPENDS ${input} ${script}
    COMMAND ${CMAKE_COMMAND} -DNAME=${name} -DINPUT=${input} -DOUTPUT=${source} -P ${script})
  set_source_files_properties(${source} PROPERTIES COMPILE_OPTIONS -Wno-overlength-strings)
  target_sources(${target} PRIVATE ${source})
endfunction()

# For tests/support/paths.h.
file(RELATIVE_PATH BWPROBE_SOURCE_FROM_BUILD ${PROJECT_BINARY_DIR} ${PROJECT_SOURCE_DIR})

add_subdirectory(capture)
add_subdirectory(text)
add_subdirectory(probe)
add_subdirectory(analyzers)
add_subdirectory(reports)
add_subdirectory(cli)
add_subdirectory(library)
if(BWPROBE_QUICK_BUILD)
  include(QuickBuild)
endif()
if(BWPROBE_HAS_CUDA)
  add_subdirectory(kernels)
endif()
if(PROJECT_IS_TOP_LEVEL)
  add_subdirectory(benchmarks)
  add_subdirectory(tests/fuzz)
endif()
if(BWPROBE_INSTALL)
  include(Install)
  if(PROJECT_IS_TOP_LEVEL)
    include(Package)
  endif()
endif()
if(BWPROBE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
