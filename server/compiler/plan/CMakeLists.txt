c32_folder(c32_plan c32_graph c32_kernels c32_proto)
file(GLOB sources CONFIGURE_DEPENDS planner/*.c transforms/*.c)
target_sources(c32_plan PRIVATE ${sources})
