c32_folder(c32_runtime c32_base c32_graph c32_plan PkgConfig::xxhash)
file(GLOB sources CONFIGURE_DEPENDS memory/*.c scheduling/*.c)
target_sources(c32_runtime PRIVATE ${sources})
