file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(bwprobe ${sources})
target_link_libraries(bwprobe PRIVATE bwprobe_launcher bwprobe_reports CLI11::CLI11)
set_target_properties(bwprobe PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
