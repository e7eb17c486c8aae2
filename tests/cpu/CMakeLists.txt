c32_unit_tests(c32_cpu c32_plan)
