c32_folder(c32_formats c32_static PkgConfig::jansson ${CSV_LIBRARY} ${CMAKE_DL_LIBS} m)
file(GLOB sources CONFIGURE_DEPENDS binary/*.c containers/*.c core/*.c sigmf/*.c text/*.c)
target_sources(c32_formats PRIVATE ${sources})
