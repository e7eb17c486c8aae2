# What `cmake --install` gives. Every path in it is relative, so the installed tree can be moved.
# The folder is lib/ on every system, because the programs look for their modules in ../lib/c32/.

include(CMakePackageConfigHelpers)
include(cmake/Notices.cmake)
set(private lib/c32/private)

# An NNG from outside the system's folders goes along, with the Mbed TLS that lies beside it.
get_target_property(nng_type nng::nng TYPE)
set(carried nng mbedtls) # a static NNG is linked in, and its Mbed TLS may be
if(nng_type STREQUAL SHARED_LIBRARY)
    get_target_property(nng_library nng::nng LOCATION)
    cmake_path(GET nng_library PARENT_PATH nng_folder)
    if(nng_folder IN_LIST CMAKE_C_IMPLICIT_LINK_DIRECTORIES)
        set(carried "")
    else()
        install(IMPORTED_RUNTIME_ARTIFACTS nng::nng RUNTIME_DEPENDENCY_SET tls
                LIBRARY DESTINATION ${private})
        install(RUNTIME_DEPENDENCY_SET tls PRE_INCLUDE_REGEXES mbed PRE_EXCLUDE_REGEXES .
                POST_EXCLUDE_REGEXES ^/lib ^/usr/lib LIBRARY DESTINATION ${private})
    endif()
endif()
if(SKBUILD)
    c32_install_notices(${SKBUILD_METADATA_DIR}/licenses Unspecified ${carried})
else()
    c32_install_notices(share/doc/c32/licenses Unspecified ${carried})
endif()

# ---- The client ----

set_target_properties(c32 PROPERTIES INSTALL_RPATH $ORIGIN/../${private})
install(TARGETS c32 EXPORT c32 LIBRARY DESTINATION lib INCLUDES DESTINATION include)
install(FILES client/include/c32.h DESTINATION include)
install(FILES proto/c32.proto DESTINATION share/c32)

install(EXPORT c32 NAMESPACE c32:: FILE c32-config.cmake DESTINATION lib/cmake/c32)
write_basic_package_version_file(c32-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/c32-config-version.cmake DESTINATION lib/cmake/c32)
configure_file(cmake/c32.pc.in c32.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/c32.pc DESTINATION lib/pkgconfig)

if(TARGET c32_python)
    set_target_properties(c32_python PROPERTIES INSTALL_RPATH $ORIGIN/..)
    install(TARGETS c32_python LIBRARY DESTINATION lib/c32)
endif()
if(SKBUILD) # a wheel holds no links, so the file gets the name that the loader asks for
    get_target_property(soversion c32 SOVERSION)
    set_target_properties(c32 PROPERTIES VERSION ${soversion})
    install(FILES client/python/c32_programs.py DESTINATION ${SKBUILD_PLATLIB_DIR})
endif()

if(NOT C32_SERVER)
    return()
endif()

# ---- The programs ----

set_target_properties(c32d c32ctl PROPERTIES INSTALL_RPATH $ORIGIN/../${private})
install(TARGETS c32d c32ctl RUNTIME DESTINATION bin)

get_directory_property(modules DIRECTORY client/cli/modules BUILDSYSTEM_TARGETS)
foreach(module c32_cuda c32_fftw)
    if(TARGET ${module})
        list(APPEND modules ${module})
    endif()
endforeach()
install(TARGETS ${modules} LIBRARY DESTINATION lib/c32)
if(SKBUILD)
    return()
endif()

install(DIRECTORY ${PROJECT_BINARY_DIR}/share/ DESTINATION share) # man pages and completion
install(DIRECTORY docs/ DESTINATION share/doc/c32)
install(FILES CHANGELOG.md DESTINATION share/doc/c32)
install(FILES deploy/systemd/c32d.service DESTINATION lib/systemd/system)
install(FILES deploy/systemd/sysusers.conf DESTINATION lib/sysusers.d RENAME c32.conf)
