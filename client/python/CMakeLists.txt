# What pip builds: libc32 and the extension, and beside them the libraries that a system may lack.
cmake_minimum_required(VERSION 3.22)
project(c32_python LANGUAGES C)

add_subdirectory(../.. c32)

# A wheel holds no links, so each file gets the name that the loader asks for. An old-style RPATH
# also serves the libraries that libc32's own need.
get_target_property(soversion c32 SOVERSION)
set_target_properties(c32 PROPERTIES VERSION ${soversion} INSTALL_RPATH $ORIGIN)
target_link_options(c32 PRIVATE LINKER:--disable-new-dtags)
install(TARGETS c32 LIBRARY DESTINATION c32 COMPONENT python NAMELINK_SKIP)
set_target_properties(c32_python PROPERTIES INSTALL_RPATH $ORIGIN)
install(TARGETS c32_python LIBRARY DESTINATION c32 COMPONENT python)
install(CODE [[
    file(GET_RUNTIME_DEPENDENCIES LIBRARIES $<TARGET_FILE:c32> RESOLVED_DEPENDENCIES_VAR libraries
         PRE_INCLUDE_REGEXES nng mbed protobuf-c PRE_EXCLUDE_REGEXES .)
    foreach(library ${libraries})
        cmake_path(GET library FILENAME name)
        file(COPY_FILE ${library} ${CMAKE_INSTALL_PREFIX}/c32/${name})
    endforeach()
]] COMPONENT python)

include(../../cmake/Notices.cmake)
c32_install_notices(${SKBUILD_METADATA_DIR}/licenses python nng mbedtls protobuf-c)
