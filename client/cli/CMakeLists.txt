add_subdirectory(formats)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(c32ctl ${sources})
target_link_libraries(c32ctl PRIVATE c32_formats c32_static PkgConfig::jansson Threads::Threads m)
