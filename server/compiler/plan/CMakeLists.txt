c32_folder(c32_plan c32_kernels c32_proto)
