# Run as a script: cmake -DROOT=DIR -DOUTPUT=FILE.c "-DFILES=a;b" -P Embed.cmake
# Writes the files' names and texts as the table that server/backend/cuda/runtime/jit/embedded.h declares.
set(rows "")
foreach(file ${FILES})
    file(RELATIVE_PATH name ${ROOT} ${file})
    file(READ ${file} text HEX)
    string(REGEX REPLACE "(..)" "\\\\x\\1" text "${text}")
    string(APPEND rows "    {\"${name}\", \"${text}\"},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"server/backend/cuda/runtime/jit/embedded.h\"\n"
                     "const struct embedded_file embedded_files[] = {\n${rows}};\n"
                     "const int embedded_count = sizeof embedded_files / sizeof *embedded_files;\n")
