add_subdirectory(gallery)

add_executable(bwprobe-ceilings
  ceilings/bandwidth.cu ceilings/conditions.cu ceilings/host_side.cu ceilings/main.cpp)
target_link_libraries(bwprobe-ceilings PRIVATE CUDA::cudart_static CUDA::cuda_driver)
