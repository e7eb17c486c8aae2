c32_folder(c32_base c32_proto PkgConfig::uv PkgConfig::jansson Threads::Threads ${CMAKE_DL_LIBS} m)
