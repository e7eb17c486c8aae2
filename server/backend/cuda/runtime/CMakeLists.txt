# A module that c32d loads if it can. It calls back into c32d for planning, codegen and errors.
file(GLOB_RECURSE kernels CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernels/*.h
     ${PROJECT_SOURCE_DIR}/kernels/*.cuh)
add_custom_command(
    OUTPUT embedded.c
    COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DOUTPUT=embedded.c "-DFILES=${kernels}"
            -P ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
    DEPENDS ${kernels}
    COMMENT "Embedding kernels/"
    VERBATIM)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(c32_cuda MODULE ${sources} embedded.c)
set_target_properties(c32_cuda PROPERTIES PREFIX "" OUTPUT_NAME cuda C_VISIBILITY_PRESET hidden
                                          LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/c32)
# NVRTC, cuFFT, cuBLAS and cuSOLVER are not linked, but loaded: see libraries/loader.h.
target_link_libraries(c32_cuda PRIVATE CUDA::cuda_driver PkgConfig::xxhash Threads::Threads
                                       ${CMAKE_DL_LIBS})
set(folders ${CUDAToolkit_LIBRARY_DIR})
if(SKBUILD) # NVIDIA's wheels come first. CUDA 12 has a folder for each library.
    set(wheels cu13 cuda_nvrtc cufft cublas cusolver)
    list(TRANSFORM wheels REPLACE ".+" "$ORIGIN/../../../../nvidia/\\0/lib")
    list(PREPEND folders ${wheels})
endif()
# The driver's stub lies beside the toolkit's libraries, and must never be found at run time.
set_target_properties(c32_cuda PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "${folders}")
