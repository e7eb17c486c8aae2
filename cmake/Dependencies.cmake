# The libraries that c32 is built on, as imported targets.

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
include(${CMAKE_CURRENT_LIST_DIR}/Nng.cmake)
pkg_check_modules(protobuf_c REQUIRED IMPORTED_TARGET libprotobuf-c)
find_program(PROTOC_C protoc-c REQUIRED)

if(C32_SERVER)
    pkg_check_modules(uv REQUIRED IMPORTED_TARGET libuv)
    pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
    pkg_check_modules(jansson REQUIRED IMPORTED_TARGET jansson)
    find_library(CSV_LIBRARY csv REQUIRED) # libcsv has no pkg-config file
    pkg_check_modules(fftw REQUIRED IMPORTED_TARGET fftw3 fftw3f)
    pkg_check_modules(openblas REQUIRED IMPORTED_TARGET openblas)
    if(C32_CUDA)
        find_package(CUDAToolkit 12.4)
    endif()
endif()
if(C32_TESTS)
    pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)
endif()
