find_package(GTest REQUIRED)
if(NOT TARGET GTest::gmock)
  message(FATAL_ERROR "The tests need GoogleMock (libgmock-dev); or configure with -DBWPROBE_TESTS=OFF")
endif()
include(GoogleTest)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_compile_definitions(BWPROBE_SOURCE_FROM_BUILD="${BWPROBE_SOURCE_FROM_BUILD}")

file(GLOB sources CONFIGURE_DEPENDS
  analyzers/*.cpp capture/*.cpp reports/*.cpp rules/*.cpp support/*.cpp)
add_executable(bwprobe_tests ${sources} cli/cli_test.cpp cli/config_test.cpp cli/files_test.cpp
  cli/recorded_reports_test.cpp cli/review_test.cpp probe/buffer_pool_test.cpp
  probe/following_test.cpp probe/footprint_test.cpp probe/job_test.cpp probe/launcher_test.cpp
  probe/journal_test.cpp probe/program_test.cpp probe/refusal_watch_test.cpp
  probe/kit_choice_test.cpp probe/other_data_test.cpp probe/races_test.cpp probe/replay_memory_test.cpp probe/saving_test.cpp
  cli/candidates_test.cpp ${PROJECT_SOURCE_DIR}/cli/candidates.cpp
  ${PROJECT_SOURCE_DIR}/probe/edits/entry.cpp ${PROJECT_SOURCE_DIR}/probe/journal/journal.cpp
  ${PROJECT_SOURCE_DIR}/probe/saving/memory_table.cpp)
target_link_libraries(bwprobe_tests PRIVATE bwprobe_launcher bwprobe_reports GTest::gmock_main)
# Most of the time to build these goes on GoogleTest's headers and on optimizing its macros.
target_compile_options(bwprobe_tests PRIVATE -O0)
target_precompile_headers(bwprobe_tests PRIVATE <fmt/format.h> <gmock/gmock.h> <filesystem>)

add_executable(many_launches python/many_launches.cpp support/made_up_program.cpp)
target_compile_options(many_launches PRIVATE -O0)
target_link_libraries(many_launches PRIVATE bwprobe_analyzers)

add_library(fake_driver SHARED cli/fake_driver.cpp)
set_target_properties(fake_driver PROPERTIES PREFIX "" OUTPUT_NAME libcuda.so.1 SUFFIX ""
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/fake_driver)
add_dependencies(bwprobe_tests bwprobe fake_driver)
target_compile_definitions(bwprobe_tests PRIVATE
  BWPROBE_HAS_CUDA=$<IF:$<BOOL:${BWPROBE_HAS_CUDA}>,true,false>)

if(BWPROBE_HAS_CUDA)
  add_executable(clock_reader probe/clock_reader.cpp)
  target_compile_options(clock_reader PRIVATE -g)
  target_link_libraries(clock_reader PRIVATE CUDA::toolkit ${CMAKE_DL_LIBS})

  foreach(name busy_host busy_host_with_frame_pointers)
    add_executable(${name} probe/busy_host.cpp)
    target_compile_options(${name} PRIVATE -g)
    target_link_libraries(${name} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
    add_dependencies(bwprobe_tests ${name})
  endforeach()
  target_compile_options(busy_host_with_frame_pointers PRIVATE -O0)

  add_executable(fake_replayer probe/fake_replayer.cpp)
  target_compile_options(fake_replayer PRIVATE -O0)
  target_link_libraries(fake_replayer PRIVATE bwprobe_capture)

  add_executable(payload_ranges probe/payload_ranges.cpp)
  target_link_libraries(payload_ranges PRIVATE CUDA::toolkit ${CMAKE_DL_LIBS})

  add_library(observed_operators SHARED probe/observed_operators.cpp
    ${PROJECT_SOURCE_DIR}/probe/operations/cublas.cpp ${PROJECT_SOURCE_DIR}/probe/operations/op_stack.cpp
    ${PROJECT_SOURCE_DIR}/probe/operations/pytorch.cpp)
  target_link_libraries(observed_operators PRIVATE bwprobe_guest ${CMAKE_DL_LIBS})

  execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --list-gpu-code OUTPUT_VARIABLE codes)
  string(REGEX MATCHALL "sm_[0-9]+" codes "${codes}")
  list(SORT codes COMPARE NATURAL)
  list(GET codes -1 newest)
  set(kernels ${CMAKE_CURRENT_SOURCE_DIR}/probe/cubin_kernels.cu)
  set(parents ${CMAKE_CURRENT_SOURCE_DIR}/gpu/child_grids.cu)
  add_custom_command(OUTPUT oldest.cubin newest.cubin debug.cubin parents.cubin bare.cubin linked.cubin
    DEPENDS ${kernels} ${parents}
    COMMAND ${CMAKE_CUDA_COMPILER} -cubin -lineinfo -arch=sm_75 ${kernels} -o oldest.cubin
    COMMAND ${CMAKE_CUDA_COMPILER} -cubin -lineinfo -arch=${newest} ${kernels} -o newest.cubin
    COMMAND ${CMAKE_CUDA_COMPILER} -cubin -arch=sm_75 ${kernels} -o bare.cubin
    COMMAND ${CMAKE_CUDA_COMPILER} -cubin -dlink -rdc=true -lineinfo -arch=sm_90 ${kernels} -o linked.cubin
    COMMAND ${CMAKE_CUDA_COMPILER} -cubin -G -arch=sm_75 ${kernels} -o debug.cubin
    COMMAND ${CMAKE_CUDA_COMPILER} -cubin -dlink -rdc=true -arch=sm_75 ${parents} -o parents.cubin)

  target_sources(bwprobe_tests PRIVATE probe/guest_test.cpp probe/replays_test.cpp debug.cubin
                                       probe/machine_code_test.cpp probe/python_lines_test.cpp
                                       probe/host_sampler_test.cpp probe/operators_test.cpp
                                       ${PROJECT_SOURCE_DIR}/probe/checks/value_flow.cpp
                                       ${PROJECT_SOURCE_DIR}/probe/cuda/effect.cpp
                                       ${PROJECT_SOURCE_DIR}/probe/cuda/loop_state.cpp
                                       ${PROJECT_SOURCE_DIR}/probe/cuda/outline.cpp
                                       ${PROJECT_SOURCE_DIR}/probe/counters/metric_set.cpp
                                       ${PROJECT_SOURCE_DIR}/probe/cuda/line_table.cpp)
  target_link_libraries(bwprobe_tests PRIVATE CUDA::cupti)
  add_dependencies(bwprobe_tests bwprobe_guest clock_reader fake_replayer observed_operators payload_ranges)

  # Apart, as it has its own CUPTI.
  add_executable(activity_test probe/activity_test.cpp probe/fake_cupti.cpp
                               ${PROJECT_SOURCE_DIR}/probe/timeline/activity.cpp
                               ${PROJECT_SOURCE_DIR}/probe/timeline/flusher.cpp)
  target_compile_options(activity_test PRIVATE -O0)
  target_link_libraries(activity_test PRIVATE bwprobe_capture CUDA::toolkit GTest::gmock_main)
  gtest_discover_tests(activity_test)

  if(SanitizerApi_FOUND)
    # Apart, as the Sanitizer API has headers of the same names as CUPTI's.
    add_executable(decode_buffer_test probe/decode_buffer_test.cpp
                                      ${PROJECT_SOURCE_DIR}/probe/addresses/decode_buffer.cpp)
    target_compile_options(decode_buffer_test PRIVATE -O0)
    target_include_directories(decode_buffer_test SYSTEM PRIVATE ${SanitizerApi_INCLUDE_DIR})
    target_link_libraries(decode_buffer_test PRIVATE CUDA::toolkit GTest::gmock_main)
    gtest_discover_tests(decode_buffer_test)
  endif()
endif()

gtest_discover_tests(bwprobe_tests DISCOVERY_TIMEOUT 60)

add_subdirectory(install)
if(BWPROBE_HAS_CUDA)
  add_subdirectory(gpu)
  add_subdirectory(library)
endif()
