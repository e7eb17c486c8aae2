c32_folder(c32_sched c32_base c32_graph c32_plan PkgConfig::xxhash)
