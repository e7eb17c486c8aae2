find_package(Threads REQUIRED)
file(GLOB ops CONFIGURE_DEPENDS ../ops/*.c)
c32_folder(c32_graph c32_proto c32_kernels Threads::Threads m)
target_sources(c32_graph PRIVATE ${ops})
