file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(bwprobe ${sources})
bwprobe_embed(bwprobe compile_triton ${CMAKE_CURRENT_SOURCE_DIR}/compile_triton.py)
add_executable(bwprobe::bwprobe ALIAS bwprobe)
target_link_libraries(bwprobe PRIVATE bwprobe_launcher bwprobe_reports CLI11::CLI11)
# Only its headers, so that the command runs on a GPU machine that lacks the library.
target_include_directories(bwprobe SYSTEM PRIVATE
  $<TARGET_PROPERTY:tomlplusplus::tomlplusplus,INTERFACE_INCLUDE_DIRECTORIES>)
set_target_properties(bwprobe PROPERTIES RUNTIME_OUTPUT_DIRECTORY $<1:${PROJECT_BINARY_DIR}/bin>)

if(BWPROBE_INSTALL)
  add_custom_command(OUTPUT bwprobe.1 DEPENDS bwprobe COMMAND bwprobe --man-page > bwprobe.1)
  add_custom_target(bwprobe_man_page ALL DEPENDS bwprobe.1)
endif()
