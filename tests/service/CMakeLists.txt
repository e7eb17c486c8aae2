# c32d with a simulated GPU in place of every CUDA device, and with faults on demand.
add_executable(c32d-simulated faults.c simulated_gpu.c)
target_link_libraries(c32d-simulated PRIVATE c32_daemon)
target_link_options(
    c32d-simulated PRIVATE
    LINKER:--wrap=device_open,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=posix_memalign
    LINKER:--wrap=fsync,--wrap=pwrite,--wrap=renameat,--wrap=nni_alloc,--wrap=nni_zalloc
    LINKER:--wrap=nng_pipe_get_addr)

# What wire.py speaks.
find_program(PROTOC protoc REQUIRED)
add_custom_command(
    OUTPUT c32_pb2.py
    COMMAND ${PROTOC} -I${PROJECT_SOURCE_DIR}/proto --python_out=. c32.proto
    DEPENDS ${PROJECT_SOURCE_DIR}/proto/c32.proto)
add_custom_target(c32_pb2 ALL DEPENDS c32_pb2.py)
add_dependencies(c32d c32_pb2) # so that a build of c32d alone leaves no outdated module

# The CUDA driver of its clients. Python loads it, and has no sanitizer's runtime.
add_library(simulated_driver SHARED simulated_driver.c)
target_compile_options(simulated_driver PRIVATE -fno-sanitize=all)
target_link_options(simulated_driver PRIVATE -fno-sanitize=all)
target_include_directories(simulated_driver PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/client/include)
set_target_properties(simulated_driver PROPERTIES PREFIX "" OUTPUT_NAME libcuda SUFFIX .so.1
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/simulated)

# The CUDA driver of a daemon that has the real CUDA module.
if(TARGET c32_cuda)
    add_library(standin_driver SHARED standin_driver.c)
    target_include_directories(standin_driver SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
    set_target_properties(standin_driver PROPERTIES PREFIX "" OUTPUT_NAME libcuda SUFFIX .so.1
                          LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/standin)
endif()
