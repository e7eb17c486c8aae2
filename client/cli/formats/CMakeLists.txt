c32_folder(c32_formats c32_static m)
