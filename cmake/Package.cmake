# `cpack` in the build folder packs what Install.cmake installs, as a .tar.gz and a .deb.

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME c32-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The c32 developers" CACHE STRING "The maintainer of the .deb")
set(CPACK_STRIP_FILES ON)

find_program(DPKG_SHLIBDEPS dpkg-shlibdeps)
if(DPKG_SHLIBDEPS)
    list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "The daemon c32d, the command c32ctl and the library libc32.")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS fonts-dejavu-core)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)

# dpkg-shlibdeps insists on finding the driver. It gets the stub, which stays out of the package.
if(TARGET c32_cuda)
    set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${PROJECT_BINARY_DIR}/shlibdeps)
    configure_file(${CUDA_cuda_driver_LIBRARY} shlibdeps/libcuda.so.1 COPYONLY)
endif()

include(CPack)
