# Man pages and bash completion, made from the tables of commands into share/ of the build folder.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(c32ctl-manual ${sources})
target_link_libraries(c32ctl-manual PRIVATE c32_commands)
set_target_properties(c32ctl-manual PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

set(share ${PROJECT_BINARY_DIR}/share)
set(page ${share}/man/man1/c32ctl.1)
set(daemon_page ${share}/man/man8/c32d.8)
set(completion ${share}/bash-completion/completions/c32ctl)
add_custom_command(
    OUTPUT ${page} ${daemon_page} ${completion}
    COMMAND ${CMAKE_COMMAND} -E make_directory ${share}/man/man1 ${share}/man/man8
            ${share}/bash-completion/completions
    COMMAND c32ctl-manual c32ctl > ${page}
    COMMAND c32d --help | $<TARGET_FILE:c32ctl-manual> c32d > ${daemon_page}
    COMMAND c32ctl-manual completion > ${completion}
    DEPENDS c32ctl-manual c32d
    COMMENT "Writing the man pages and the bash completion")
add_custom_target(c32_manual ALL DEPENDS ${page} ${daemon_page} ${completion})
