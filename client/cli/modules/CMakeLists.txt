# c32ctl_module(NAME PACKAGES [SOURCE]...): the folder NAME and any other sources as lib/c32/NAME.so,
# if pkg-config finds the packages. A module calls back into c32ctl. See formats/core/module.h.
function(c32ctl_module name package)
    pkg_check_modules(${name}_library QUIET IMPORTED_TARGET ${package})
    if(NOT ${name}_library_FOUND)
        message(WARNING "${package} was not found, so c32ctl will lack its ${name} module")
        return()
    endif()
    file(GLOB sources CONFIGURE_DEPENDS ${name}/*.c)
    add_library(c32_${name} MODULE ${sources} ${ARGN})
    set_target_properties(c32_${name} PROPERTIES PREFIX "" OUTPUT_NAME ${name}
                          LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/c32)
    target_include_directories(c32_${name} PRIVATE ${PROJECT_SOURCE_DIR}/client/include)
    target_link_libraries(c32_${name} PRIVATE PkgConfig::${name}_library m)
    add_dependencies(c32ctl c32_${name})
endfunction()

c32ctl_module(wav sndfile)
c32ctl_module(hdf5 hdf5)
c32ctl_module(mat "matio;hdf5;zlib" hdf5/elements.c hdf5/library.c)
c32ctl_module(archive libarchive)
c32ctl_module(png cairo)
