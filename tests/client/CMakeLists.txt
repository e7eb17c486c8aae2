c32_unit_tests(c32_client)

target_link_options(client_test_memory PRIVATE LINKER:--wrap=malloc,--wrap=calloc)
set_tests_properties(client/test_library client/test_memory PROPERTIES ENVIRONMENT
                     "C32_DEVICES=cpu;XDG_CACHE_HOME=${PROJECT_BINARY_DIR}/cache")
