c32_folder(c32_cpu c32_base c32_kernels PkgConfig::openblas PkgConfig::uv Threads::Threads m)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS interpreter/*.c routines/*.c steps/*.c)
target_sources(c32_cpu PRIVATE ${sources} loops/isa.c loops/vreg.c)

if(C32_FFTW)
    add_library(c32_fftw MODULE fftw/module.c)
    set_target_properties(c32_fftw PROPERTIES PREFIX "" OUTPUT_NAME fftw
                          LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/c32)
    target_link_libraries(c32_fftw PRIVATE PkgConfig::fftw Threads::Threads)
    add_dependencies(c32_fftw c32_proto) # for its generated header
    add_dependencies(c32_cpu c32_fftw)
endif()

# instruction_set(NAME [FLAG...]): the inner loops once more, as the table isa_NAME.
function(instruction_set name)
    add_library(c32_cpu_${name} OBJECT loops/table.c)
    target_compile_definitions(c32_cpu_${name} PRIVATE ISA=isa_${name})
    # Nothing reads errno or the exception flags, and keeping them right would stop vectorising.
    target_compile_options(c32_cpu_${name} PRIVATE -ftree-vectorize -fno-math-errno
                                                   -fno-trapping-math ${ARGN})
    target_sources(c32_cpu PRIVATE $<TARGET_OBJECTS:c32_cpu_${name}>)
endfunction()

instruction_set(baseline)
# Instrumented loops do not vectorise, so more sets would only take longer to build.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64" AND NOT C32_SANITIZE)
    target_compile_definitions(c32_cpu PRIVATE C32_AVX)
    set(avx2 -mavx2 -mfma -mf16c)
    instruction_set(avx2 ${avx2})
    instruction_set(avx512 ${avx2} -mavx512vl -mavx512dq -mavx512bw -mprefer-vector-width=512)
endif()
