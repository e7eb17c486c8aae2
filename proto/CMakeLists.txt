set(generated ${CMAKE_CURRENT_BINARY_DIR}/c32.pb-c)
add_custom_command(
    OUTPUT ${generated}.c ${generated}.h
    COMMAND ${PROTOC_C} --c_out=${CMAKE_CURRENT_BINARY_DIR} c32.proto
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    DEPENDS c32.proto)

c32_folder(c32_proto PkgConfig::protobuf_c)
target_sources(c32_proto PRIVATE ${generated}.c)
