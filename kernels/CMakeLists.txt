c32_folder(c32_kernels m)
