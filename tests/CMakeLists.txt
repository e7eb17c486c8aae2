# Each folder with a CMakeLists.txt holds the C tests of one part of the product.

# c32_unit_tests([LIBRARY...]): one cmocka program for each test_*.c of the current folder.
function(c32_unit_tests)
    get_filename_component(part ${CMAKE_CURRENT_SOURCE_DIR} NAME)
    file(GLOB sources CONFIGURE_DEPENDS test_*.c)
    foreach(source ${sources})
        get_filename_component(stem ${source} NAME_WE)
        add_executable(${part}_${stem} ${source})
        target_link_libraries(${part}_${stem} PRIVATE ${ARGN} PkgConfig::cmocka m)
        add_test(NAME ${part}/${stem} COMMAND ${part}_${stem}
                 WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    endforeach()
endfunction()

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
file(GLOB parts CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(part ${parts})
    get_filename_component(folder ${part} DIRECTORY)
    add_subdirectory(${folder})
endforeach()
