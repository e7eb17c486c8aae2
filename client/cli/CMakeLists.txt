add_subdirectory(formats)

file(GLOB sources CONFIGURE_DEPENDS *.c base/*.c commands/*.c plots/*.c program/*.c stream/*.c)
list(FILTER sources EXCLUDE REGEX /main\\.c$)
add_library(c32_commands OBJECT ${sources})
target_link_libraries(c32_commands PUBLIC c32_formats c32_static PkgConfig::jansson Threads::Threads m)

# The modules may call any of formats/.
add_executable(c32ctl main.c $<TARGET_OBJECTS:c32_formats>)
target_link_libraries(c32ctl PRIVATE c32_commands)
set_target_properties(c32ctl PROPERTIES ENABLE_EXPORTS ON)

add_subdirectory(modules)
add_subdirectory(manual)
