c32_folder(c32_formats c32_static PkgConfig::jansson ${CSV_LIBRARY} ${CMAKE_DL_LIBS} m)
