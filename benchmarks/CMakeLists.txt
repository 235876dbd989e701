add_executable(large_captures EXCLUDE_FROM_ALL
  large_captures.cpp ${PROJECT_SOURCE_DIR}/tests/support/made_up_program.cpp
  ${PROJECT_SOURCE_DIR}/tests/support/made_up_step.cpp)
target_link_libraries(large_captures PRIVATE bwprobe_analyzers)
target_compile_definitions(large_captures PRIVATE BWPROBE_PROGRAM="$<TARGET_FILE:bwprobe>")
set_target_properties(large_captures PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_dependencies(large_captures bwprobe)
