add_executable(troubled troubled.cu)
add_executable(features features.cu)
target_compile_options(features PRIVATE -lineinfo -g)
target_link_libraries(features PRIVATE CUDA::cuda_driver Threads::Threads)
add_executable(saved saved.cu)
target_compile_options(saved PRIVATE -lineinfo -Xcompiler=-Wno-missing-field-initializers)
target_link_libraries(saved PRIVATE CUDA::cuda_driver)
add_executable(replayed replayed.cu)
target_compile_options(replayed PRIVATE -lineinfo)
add_executable(endless endless.cu)
target_compile_options(endless PRIVATE -lineinfo)
target_link_libraries(endless PRIVATE ${CMAKE_DL_LIBS})
add_executable(hopper_launches hopper_launches.cu)
target_link_libraries(hopper_launches PRIVATE CUDA::cuda_driver)
add_executable(child_grids child_grids.cu)
target_compile_options(child_grids PRIVATE -lineinfo)
set_target_properties(child_grids PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
add_library(refused_turing OBJECT refused_turing.cu)
set_target_properties(refused_turing PROPERTIES CUDA_ARCHITECTURES 75-real)
add_executable(refused refused.cu $<TARGET_OBJECTS:refused_turing>)
add_library(failing_tools SHARED failing_tools.cpp)
target_compile_definitions(failing_tools PRIVATE
  BWPROBE_CUPTI_SONAME="libcupti.so.${CUDAToolkit_VERSION_MAJOR}")
target_link_libraries(failing_tools PRIVATE ${CMAKE_DL_LIBS})

add_executable(bwprobe_gpu_tests advice_test.cpp faults_test.cpp features_test.cpp gpu_test.cpp
                                 refused_test.cpp replay_test.cpp saving_test.cpp window_test.cpp)
target_compile_options(bwprobe_gpu_tests PRIVATE -O0)
target_link_libraries(bwprobe_gpu_tests PRIVATE bwprobe_launcher CUDA::toolkit GTest::gmock_main
                                                nlohmann_json::nlohmann_json)
target_include_directories(bwprobe_gpu_tests SYSTEM PRIVATE
  $<TARGET_PROPERTY:CUDA::cupti,INTERFACE_INCLUDE_DIRECTORIES>)
add_dependencies(bwprobe_gpu_tests bwprobe child_grids endless failing_tools features hopper_launches
                                   refused replayed saved troubled)
# Tests that shared the GPU would spoil each other's timings.
gtest_discover_tests(bwprobe_gpu_tests DISCOVERY_TIMEOUT 60 PROPERTIES RUN_SERIAL ON)
