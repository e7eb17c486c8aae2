c32_folder(c32_kernels m)
if(NOT C32_SERVER)
    return()
endif()

# <c32/complex.cuh> and the math under it, laid out in build/include as they are installed:
# kernels/c32/ and kernels/math/ become c32/ and c32/math/, in their includes too.
file(GLOB_RECURSE public_headers CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} c32/* math/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${public_headers})
foreach(header ${public_headers})
    file(READ ${header} text)
    string(REGEX REPLACE "\"kernels/(c32/)?" "\"c32/" text "${text}")
    string(REGEX REPLACE "^c32/" "" name ${header})
    file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/include/c32/${name} CONTENT "${text}")
endforeach()
install(DIRECTORY ${PROJECT_BINARY_DIR}/include/c32 TYPE INCLUDE)
