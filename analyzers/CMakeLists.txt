file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(bwprobe_analyzers STATIC ${sources})
target_link_libraries(bwprobe_analyzers PUBLIC bwprobe_capture bwprobe_text)
target_precompile_headers(bwprobe_analyzers PRIVATE ${BWPROBE_COMMON_HEADERS})
