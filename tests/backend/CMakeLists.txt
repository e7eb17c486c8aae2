# The device interface, on the first device of C32_TEST_DEVICE. It links as c32d does, since the
# CUDA module calls back into the program.
get_target_property(libraries c32_daemon LINK_LIBRARIES)
c32_unit_tests(${libraries})
target_sources(backend_test_device PRIVATE ${PROJECT_SOURCE_DIR}/server/backends.c)
set_target_properties(backend_test_device PROPERTIES ENABLE_EXPORTS ON)
if(TARGET c32_cuda)
    add_dependencies(backend_test_device c32_cuda)
endif()
target_link_options(backend_test_sides PRIVATE LINKER:--wrap=uv_thread_create)
target_sources(backend_test_helper_channel
               PRIVATE ${PROJECT_SOURCE_DIR}/server/backend/cuda/runtime/helper/channel.c)
