c32_unit_tests(c32_base)
