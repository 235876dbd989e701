if(BWPROBE_GALLERY)
  add_subdirectory(gallery)
endif()

add_executable(bwprobe-ceilings
  ceilings/bandwidth.cu ceilings/conditions.cu ceilings/host_side.cu ceilings/main.cpp
  ceilings/products.cu ceilings/rates.cu)
target_link_libraries(bwprobe-ceilings PRIVATE CUDA::cudart_static CUDA::cuda_driver ${CMAKE_DL_LIBS})

add_executable(bwprobe-pace pace/pace.cu)
target_link_libraries(bwprobe-pace PRIVATE CUDA::cuda_driver)
set_target_properties(bwprobe-pace PROPERTIES CUDA_RUNTIME_LIBRARY Static)

add_executable(bwprobe-trial trial/copy.cu)
target_compile_options(bwprobe-trial PRIVATE -lineinfo)
target_link_libraries(bwprobe-trial PRIVATE bwprobe::library)
set_target_properties(bwprobe-trial PROPERTIES CUDA_RUNTIME_LIBRARY Static)
