add_library(bwprobe_launcher STATIC
  host/frame_rules.cpp
  host/native_stacks.cpp
  host/python_stacks.cpp
  host/sampler.cpp
  launcher/calibration.cpp
  launcher/child.cpp
  launcher/gpu_limits.cpp
  launcher/gpu_turn.cpp
  launcher/gpu_work.cpp
  launcher/installation.cpp
  launcher/job.cpp
  launcher/output_log.cpp
  launcher/program.cpp
  launcher/progress.cpp
  launcher/recorder.cpp
  launcher/replayer_process.cpp
  launcher/replays.cpp
  launcher/run_directory.cpp
  launcher/sources.cpp
  launcher/spawn.cpp
  launcher/symbolize.cpp
  launcher/toolkit.cpp
  launcher/versions.cpp
  launcher/watched_run.cpp
  launcher/window_request.cpp)
target_link_libraries(bwprobe_launcher PUBLIC bwprobe_capture PRIVATE bwprobe_text Threads::Threads ${CMAKE_DL_LIBS})

set(cupti libcupti.so)
set(toolkit_version 0)
if(BWPROBE_HAS_CUDA)
  set(cupti ${CUDA_cupti_LIBRARY}.${CUDAToolkit_VERSION_MAJOR})
  math(EXPR toolkit_version "${CUDAToolkit_VERSION_MAJOR} * 1000 + ${CUDAToolkit_VERSION_MINOR} * 10")
endif()
set(sanitizer "${SanitizerApi_LIBRARY}")
if(BWPROBE_PORTABLE)
  cmake_path(GET cupti FILENAME cupti)
  cmake_path(GET sanitizer FILENAME sanitizer)
endif()
target_compile_definitions(bwprobe_launcher
  PUBLIC BWPROBE_VERSION="${PROJECT_VERSION}"
  PRIVATE BWPROBE_PARTS="${BWPROBE_PARTS}" BWPROBE_TOOLKIT_VERSION=${toolkit_version})
set_property(SOURCE launcher/installation.cpp PROPERTY COMPILE_DEFINITIONS
  BWPROBE_CUPTI_LIBRARY="${cupti}" BWPROBE_SANITIZER_LIBRARY="${sanitizer}")

if(NOT BWPROBE_HAS_CUDA)
  return()
endif()

# A library that is loaded into the user's program. It brings its own C++ library and shows none of
# it, since the program may need a newer one than ours. It has no RPATH: the guest loads CUPTI.
function(bwprobe_injected_library name)
  add_library(${name} SHARED ${ARGN})
  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/guest/exports.map)
  set_target_properties(${name} PROPERTIES CXX_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON SKIP_BUILD_RPATH ON LINK_DEPENDS ${exports})
  target_include_directories(${name} SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  target_link_libraries(${name} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  target_link_options(${name} PRIVATE -static-libstdc++ -static-libgcc
    LINKER:--version-script=${exports},--undefined-version,-z,defs,-z,nodelete,--gc-sections)
endfunction()

bwprobe_injected_library(bwprobe_guest
  guest/abrupt_exit.cpp
  guest/allocator.cpp
  guest/call_site.cpp
  guest/clock_hooks.cpp
  guest/modules.cpp
  guest/nvtx.cpp
  guest/nvtx_payload.cpp
  guest/python_site.cpp
  guest/python_stack.cpp
  guest/sampled_thread.cpp
  guest/session.cpp
  guest/spool.cpp)

bwprobe_injected_library(bwprobe_timeline
  guest/spool.cpp
  operations/cublas.cpp
  operations/libraries.cpp
  operations/op_stack.cpp
  operations/pytorch.cpp
  saving/code.cpp
  saving/data_files.cpp
  saving/gpu_copies.cpp
  saving/graphs.cpp
  saving/hooks.cpp
  saving/keeper.cpp
  saving/memory_table.cpp
  saving/saver.cpp
  timeline/activity.cpp
  timeline/api_calls.cpp
  timeline/api_table.cpp
  timeline/callbacks.cpp
  timeline/concurrency.cpp
  timeline/failed_launches.cpp
  timeline/flusher.cpp
  timeline/streams.cpp
  timeline/unfollowed_calls.cpp
  timeline/view.cpp
  timeline/windows.cpp)
target_link_libraries(bwprobe_timeline PRIVATE bwprobe_guest CUDA::cupti CUDA::cuda_driver)

add_library(bwprobe_replayer STATIC
  cuda/effect.cpp
  cuda/line_table.cpp
  cuda/loop_state.cpp
  cuda/outline.cpp
  journal/journal.cpp
  replayer/code.cpp
  replayer/memory.cpp
  replayer/objects.cpp
  replayer/player.cpp
  replayer/serve.cpp
  replayer/transfers.cpp)
target_include_directories(bwprobe_replayer SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})

# The launcher says where NVIDIA's libraries are, in a folder that may also have a C++ library.
function(bwprobe_replayer name)
  add_executable(${name} ${ARGN})
  set_target_properties(${name} PROPERTIES SKIP_BUILD_RPATH ON)
  target_link_libraries(${name} PRIVATE bwprobe_replayer CUDA::cuda_driver Threads::Threads)
  target_link_options(${name} PRIVATE -static-libstdc++ -static-libgcc LINKER:--gc-sections)
endfunction()

# For a kernel of a replayer's own. The further arguments are the headers of the source.
function(bwprobe_embed_kernel target name source)
  add_custom_command(OUTPUT ${name}.fatbin DEPENDS ${source} ${ARGN}
    COMMAND ${CMAKE_CUDA_COMPILER} -std=c++20 --fatbin -arch=all-major -Wno-deprecated-gpu-targets
            -I${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${name}.fatbin)
  bwprobe_embed(${target} ${name} ${CMAKE_CURRENT_BINARY_DIR}/${name}.fatbin)
endfunction()

bwprobe_replayer(bwprobe-counters
  counters/backup.cpp
  counters/main.cpp
  counters/metric_set.cpp
  counters/range_profiler.cpp
  counters/stall_sampler.cpp
  counters/stopwatch.cpp)
target_link_libraries(bwprobe-counters PRIVATE CUDA::cupti)
bwprobe_embed_kernel(bwprobe-counters equalize counters/equalize.cu counters/stretch.h)

# Patches are not compiled at run time, so there is machine code for every architecture. The
# further arguments are the headers of the source.
function(bwprobe_embed_patch target name source)
  add_custom_command(OUTPUT ${name}.fatbin DEPENDS ${source} addresses/patch.cuh ${ARGN}
    COMMAND ${CMAKE_CUDA_COMPILER} -std=c++20 --fatbin --compile-as-tools-patch -arch=all
            -Wno-deprecated-gpu-targets --threads 0 -I${PROJECT_SOURCE_DIR} -I${SanitizerApi_INCLUDE_DIR}
            ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${name}.fatbin)
  bwprobe_embed(${target} ${name} ${CMAKE_CURRENT_BINARY_DIR}/${name}.fatbin)
  target_link_libraries(${target} PRIVATE SanitizerApi::SanitizerApi)
endfunction()

if(SanitizerApi_FOUND)
  bwprobe_replayer(bwprobe-addresses addresses/decode_buffer.cpp addresses/follower.cpp
    addresses/main.cpp addresses/patcher.cpp addresses/sanitizer.cpp)
  bwprobe_embed_patch(bwprobe-addresses patch addresses/patch.cu
    addresses/sample_buffer.h addresses/sector_set.h)
  bwprobe_embed_kernel(bwprobe-addresses collect addresses/collect.cu
    addresses/sample_buffer.h addresses/sector_set.h)
endif()

# The demo makes no snapshot.
if(BWPROBE_QUICK_BUILD)
  return()
endif()

if(SanitizerApi_FOUND)
  bwprobe_replayer(bwprobe-snapshot addresses/sanitizer.cpp snapshot/main.cpp snapshot/watcher.cpp)
  bwprobe_embed_patch(bwprobe-snapshot snapshot_patch snapshot/patch.cu snapshot/watch.h)
endif()

add_library(bwprobe_stage STATIC edits/entry.cpp edits/kernel.cpp edits/memory.cpp edits/stage.cpp)
target_link_libraries(bwprobe_stage PUBLIC
  bwprobe_capture bwprobe_text CUDA::cuda_driver CUDA::toolkit Threads::Threads ${CMAKE_DL_LIBS})
add_executable(bwprobe-edits edits/main.cpp)
target_link_libraries(bwprobe-edits PRIVATE bwprobe_stage)

if(SanitizerApi_FOUND)
  add_executable(bwprobe-checks addresses/sanitizer.cpp checks/checker.cpp checks/main.cpp
    checks/tracer.cpp checks/value_flow.cpp checks/values.cu)
  target_link_libraries(bwprobe-checks PRIVATE bwprobe_stage bwprobe_replayer)
  target_compile_options(bwprobe-checks PRIVATE
    $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wno-missing-field-initializers>)
  set_target_properties(bwprobe-checks PROPERTIES CUDA_RUNTIME_LIBRARY Static)
  bwprobe_embed_patch(bwprobe-checks check_patch checks/patch.cu
    checks/races.h checks/trace.h cuda/traits.h)
endif()
