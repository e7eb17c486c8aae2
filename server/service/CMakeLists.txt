c32_folder(c32_service c32_sched c32_codegen c32_cpu)
target_compile_definitions(c32_service PUBLIC C32D_VERSION="${PROJECT_VERSION}")
