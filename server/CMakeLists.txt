add_subdirectory(base)
add_subdirectory(backend)
add_subdirectory(runtime)
add_subdirectory(service)
add_subdirectory(rpc)

# Everything but the libraries, as objects, so that tests can link a daemon of their own.
add_library(c32_daemon OBJECT main.c options.c devices.c backends.c)
# The CUDA module calls into these, so all of each is linked and exported.
target_link_libraries(
    c32_daemon
    PUBLIC -Wl,--whole-archive,$<TARGET_FILE:c32_codegen>,$<TARGET_FILE:c32_plan>
           -Wl,$<TARGET_FILE:c32_kernels>,$<TARGET_FILE:c32_proto>,--no-whole-archive c32_rpc
           c32_cpu)

add_executable(c32d)
target_link_libraries(c32d PRIVATE c32_daemon)
set_target_properties(c32d PROPERTIES ENABLE_EXPORTS ON)
if(TARGET c32_cuda)
    # Its kernels take the arguments that c32d writes, so the two are built together.
    add_dependencies(c32d c32_cuda)
endif()
