# c32._core, the Python package's extension. It uses the limited API, so one build serves every
# CPython from 3.10. The package finds it in the folder c32/ beside libc32.

find_package(Python 3.10 COMPONENTS Interpreter Development.Module)
if(NOT Python_FOUND)
    message(WARNING "Python's headers are missing (python3-dev), so the Python package will not work")
    return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(c32_python MODULE ${sources})
target_compile_definitions(c32_python PRIVATE Py_LIMITED_API=0x030A0000)
target_link_libraries(c32_python PRIVATE c32 Python::Module)
set_target_properties(c32_python PROPERTIES PREFIX "" OUTPUT_NAME _core SUFFIX .abi3.so
                      C_VISIBILITY_PRESET hidden
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/c32)
