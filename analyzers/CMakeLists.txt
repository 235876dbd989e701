file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(bwprobe_analyzers STATIC ${sources})
target_link_libraries(bwprobe_analyzers PUBLIC bwprobe_capture)
