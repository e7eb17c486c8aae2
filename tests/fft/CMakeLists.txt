# The GPU's FFT kernels, as the server writes them, compiled for the host.
enable_language(CXX)

add_executable(fft_write_kernels write_kernels.c)
target_link_libraries(fft_write_kernels PRIVATE c32_codegen c32_graph PkgConfig::cmocka m)
add_custom_command(OUTPUT kernels.cpp COMMAND fft_write_kernels > kernels.cpp
                   DEPENDS fft_write_kernels)

add_library(fft_emulated STATIC emulator.c kernels.cpp)
target_compile_features(fft_emulated PRIVATE cxx_std_17)
set_source_files_properties(kernels.cpp PROPERTIES COMPILE_OPTIONS "-O0;-w;-fno-strict-aliasing")

c32_unit_tests(fft_emulated c32_codegen c32_graph c32_cpu)
add_test(NAME fft/test_shapes_full COMMAND fft_test_shapes --full)
set_tests_properties(fft/test_shapes_full PROPERTIES LABELS full)
