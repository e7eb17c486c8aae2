# Somebody else's project, which takes c32 from a git URL if it is given one.
cmake_minimum_required(VERSION 3.22)
project(consumer C)

if(REPOSITORY)
    include(FetchContent)
    FetchContent_Declare(c32 GIT_REPOSITORY ${REPOSITORY} GIT_TAG main)
    FetchContent_MakeAvailable(c32)
else()
    find_package(c32 0.1 REQUIRED)
endif()

add_executable(radar radar.c)
target_link_libraries(radar PRIVATE c32::c32 m)
