# Loaded into Python, which has no sanitizer's runtime.
find_library(MPC_LIBRARY mpc REQUIRED)
add_library(c32_truth MODULE truth.c)
target_link_libraries(c32_truth PRIVATE ${MPC_LIBRARY} mpfr gmp)
target_compile_options(c32_truth PRIVATE -fno-sanitize=all)
target_link_options(c32_truth PRIVATE -fno-sanitize=all)
