c32_unit_tests(c32_kernels)

# <c32/complex.cuh> as it is installed: on the host, and on the device if there is one.
# nvcc gets no sanitizer flags, so a sanitized build would only repeat the test.
if(CUDAToolkit_FOUND AND NOT C32_SANITIZE)
    add_test(NAME math/complex
             COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -std=c++17 -Werror=all-warnings
                     -Xcompiler=-Wall,-Wextra,-Werror -I${PROJECT_BINARY_DIR}/include
                     -I${PROJECT_SOURCE_DIR}/client/include -o complex -run
                     ${CMAKE_CURRENT_SOURCE_DIR}/complex.cu)
endif()
