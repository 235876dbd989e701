add_executable(bwprobe_fuzz EXCLUDE_FROM_ALL
  main.cpp targets.cpp ../support/mutation.cpp ../support/soundness.cpp
  ${PROJECT_SOURCE_DIR}/probe/cuda/line_table.cpp ${PROJECT_SOURCE_DIR}/probe/cuda/outline.cpp
  ${PROJECT_SOURCE_DIR}/probe/cuda/effect.cpp ${PROJECT_SOURCE_DIR}/probe/cuda/loop_state.cpp)
target_link_libraries(bwprobe_fuzz PRIVATE bwprobe_reports)
target_compile_definitions(bwprobe_fuzz PRIVATE BWPROBE_SOURCE_FROM_BUILD="${BWPROBE_SOURCE_FROM_BUILD}")
target_link_options(bwprobe_fuzz PRIVATE -fsanitize=fuzzer)
set_target_properties(bwprobe_fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
