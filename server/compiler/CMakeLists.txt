if(C32_SERVER)
    add_subdirectory(plan)
endif()

# Everything from a client's graph to a program.
find_package(Threads REQUIRED)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS
     arrays/*.c gradient/*.c graph/*.c ops/*.c passes/*.c program/*.c stream/*.c timing/*.c)
add_library(c32_graph STATIC ${sources})
target_link_libraries(c32_graph PUBLIC c32_proto c32_kernels Threads::Threads m)
