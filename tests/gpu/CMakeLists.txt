add_executable(troubled troubled.cu)
add_library(refused_turing OBJECT refused_turing.cu)
set_target_properties(refused_turing PROPERTIES CUDA_ARCHITECTURES 75-real)
add_executable(refused refused.cu $<TARGET_OBJECTS:refused_turing>)
add_library(failing_tools SHARED failing_tools.cpp)
target_compile_definitions(failing_tools PRIVATE
  BWPROBE_CUPTI_SONAME="libcupti.so.${CUDAToolkit_VERSION_MAJOR}")
target_link_libraries(failing_tools PRIVATE ${CMAKE_DL_LIBS})

add_executable(bwprobe_gpu_tests faults_test.cpp gpu_test.cpp refused_test.cpp)
target_compile_options(bwprobe_gpu_tests PRIVATE -O0)
target_link_libraries(bwprobe_gpu_tests PRIVATE bwprobe_launcher CUDA::toolkit GTest::gmock_main)
target_include_directories(bwprobe_gpu_tests SYSTEM PRIVATE
  $<TARGET_PROPERTY:CUDA::cupti,INTERFACE_INCLUDE_DIRECTORIES>)
add_dependencies(bwprobe_gpu_tests bwprobe failing_tools refused troubled)
# Tests that shared the GPU would spoil each other's timings.
gtest_discover_tests(bwprobe_gpu_tests DISCOVERY_TIMEOUT 60 PROPERTIES RUN_SERIAL ON)
