# libc32, as the targets c32 (shared) and c32_static. Only the names of c32.h are visible in either.

set(headers $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/client/include>)
set(dependencies nng::nng PkgConfig::protobuf_c Threads::Threads ${CMAKE_DL_LIBS} m)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(c32_client OBJECT ${sources})
target_compile_definitions(c32_client PRIVATE C32_VERSION="${PROJECT_VERSION}")
target_include_directories(c32_client PUBLIC ${headers})
target_link_libraries(c32_client PUBLIC c32_graph c32_proto ${dependencies})

add_library(c32 SHARED)
target_link_libraries(c32 PRIVATE c32_client)
target_link_options(c32 PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_include_directories(c32 INTERFACE ${headers})
set_target_properties(c32 PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
add_library(c32::c32 ALIAS c32)

# An archive cannot hide names, so it gets one object in which the rest are already resolved.
add_custom_command(
    OUTPUT c32.o
    COMMAND ${CMAKE_LINKER} -r -o c32.o $<TARGET_OBJECTS:c32_client> $<TARGET_FILE:c32_graph>
            $<TARGET_FILE:c32_kernels> $<TARGET_FILE:c32_proto>
    COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=c32_[a-z]* c32.o
    DEPENDS c32_client c32_graph c32_kernels c32_proto $<TARGET_OBJECTS:c32_client>
    COMMAND_EXPAND_LISTS VERBATIM)
add_library(c32_static STATIC c32.o)
target_link_libraries(c32_static PRIVATE ${dependencies})
target_include_directories(c32_static INTERFACE ${headers})
set_target_properties(c32_static PROPERTIES OUTPUT_NAME c32 LINKER_LANGUAGE C
                      ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
