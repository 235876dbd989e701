# NVIDIA's Compute Sanitizer API: in the Toolkit, or under SanitizerApi_ROOT.
set(hints ${CUDAToolkit_BIN_DIR}/.. ${PROJECT_SOURCE_DIR}/.deps/sanitizer-api)
find_path(SanitizerApi_INCLUDE_DIR sanitizer.h HINTS ${hints} PATH_SUFFIXES compute-sanitizer/include)
find_library(SanitizerApi_LIBRARY sanitizer-public HINTS ${hints} PATH_SUFFIXES compute-sanitizer)
include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(SanitizerApi
  REQUIRED_VARS SanitizerApi_LIBRARY SanitizerApi_INCLUDE_DIR)
if(SanitizerApi_FOUND AND NOT TARGET SanitizerApi::SanitizerApi)
  add_library(SanitizerApi::SanitizerApi SHARED IMPORTED)
  set_target_properties(SanitizerApi::SanitizerApi PROPERTIES
    IMPORTED_LOCATION ${SanitizerApi_LIBRARY}
    INTERFACE_INCLUDE_DIRECTORIES ${SanitizerApi_INCLUDE_DIR})
endif()
