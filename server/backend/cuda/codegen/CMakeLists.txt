c32_folder(c32_codegen c32_plan)
file(GLOB sources CONFIGURE_DEPENDS */*.c routines/*/*.c)
target_sources(c32_codegen PRIVATE ${sources})
