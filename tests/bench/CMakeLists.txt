# The parts of the benchmark that Python would slow down.

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

add_library(bench_measure OBJECT native/measure.c)
add_executable(c32-bench-service native/service.c)
target_link_libraries(c32-bench-service PRIVATE bench_measure c32)

add_library(bench_bare OBJECT native/bare.c)
target_link_libraries(bench_bare PUBLIC nng::nng)
add_executable(c32-bench-bare-cpu native/bare_cpu.c)
target_link_libraries(c32-bench-bare-cpu PRIVATE bench_measure bench_bare)
if(CUDAToolkit_FOUND)
    add_executable(c32-bench-bare-cuda native/bare_cuda.c)
    target_link_libraries(c32-bench-bare-cuda PRIVATE bench_measure bench_bare CUDA::cuda_driver
                                                      CUDA::nvrtc)
endif()
