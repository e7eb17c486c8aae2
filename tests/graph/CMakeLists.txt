c32_unit_tests(c32_graph)

target_link_libraries(graph_test_limits PRIVATE c32_codegen c32_cpu)
add_test(NAME graph/test_limits_full COMMAND graph_test_limits 200000 2)
set_tests_properties(graph/test_limits_full PROPERTIES LABELS full)
