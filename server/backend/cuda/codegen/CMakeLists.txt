c32_folder(c32_codegen c32_plan)
