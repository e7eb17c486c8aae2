# The libraries that c32 is built on, as imported targets.

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
include(${CMAKE_CURRENT_LIST_DIR}/Nng.cmake)
pkg_check_modules(protobuf_c REQUIRED IMPORTED_TARGET libprotobuf-c)
find_program(PROTOC_C protoc-c REQUIRED)

if(C32_SERVER)
    pkg_check_modules(uv REQUIRED IMPORTED_TARGET libuv>=1.43)
    pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
    pkg_check_modules(jansson REQUIRED IMPORTED_TARGET jansson)
    find_library(CSV_LIBRARY csv REQUIRED) # libcsv has no pkg-config file
    pkg_check_modules(openblas REQUIRED IMPORTED_TARGET openblas)
    if(C32_CUDA)
        find_package(CUDAToolkit)
    endif()
    if(CUDAToolkit_FOUND AND CUDAToolkit_VERSION VERSION_LESS 12.4)
        message(FATAL_ERROR "The CUDA toolkit in ${CUDAToolkit_BIN_DIR} is ${CUDAToolkit_VERSION}, and "
                "c32 needs 12.4 or later. Install one and name it with CUDAToolkit_ROOT, or build for "
                "the CPU alone with -DC32_CUDA=OFF.")
    endif()
    if(C32_FFTW)
        pkg_check_modules(fftw REQUIRED IMPORTED_TARGET fftw3 fftw3f)
    endif()
endif()
if(C32_TESTS)
    pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)
endif()
