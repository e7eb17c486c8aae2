c32_folder(c32_service c32_runtime c32_codegen)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS clients/*.c commands/*.c storage/*.c)
target_sources(c32_service PRIVATE ${sources})
target_compile_definitions(c32_service PUBLIC C32D_VERSION="${PROJECT_VERSION}")
