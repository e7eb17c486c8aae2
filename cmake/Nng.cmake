# NNG as the target nng::nng: an installed one if it is new enough, else a pinned release.
# Before 1.7 a listener can stop accepting for good, and a timed-out send can crash.

find_package(nng 1.7 CONFIG QUIET)
if(nng_FOUND)
    return()
endif()

include(FetchContent)
if(POLICY CMP0135)
    cmake_policy(SET CMP0135 NEW)
endif()
FetchContent_Declare(nng
    URL https://github.com/nanomsg/nng/archive/v1.11.tar.gz
    URL_HASH SHA256=12aaff6f8f183ba0fec378af8620c47cf4be6da975d016ec6cdec2fbac0d3534)

# A function, so that these settings reach NNG alone.
function(c32_build_nng)
    find_path(MBEDTLS_HEADERS mbedtls/ssl.h)
    if(MBEDTLS_HEADERS)
        set(NNG_ENABLE_TLS ON)
    else()
        message(WARNING "Mbed TLS was not found, so tls+tcp:// URLs will not work")
    endif()
    set(CMAKE_POLICY_DEFAULT_CMP0077 NEW)
    set(BUILD_SHARED_LIBS OFF)
    set(NNG_TESTS OFF)
    set(NNG_TOOLS OFF)
    set(NNG_ENABLE_NNGCAT OFF)
    FetchContent_MakeAvailable(nng)
    set_property(DIRECTORY ${nng_SOURCE_DIR} PROPERTY EXCLUDE_FROM_ALL ON) # so it is not installed
    target_compile_options(nng PRIVATE -w)
    add_library(nng::nng ALIAS nng)
endfunction()
c32_build_nng()
