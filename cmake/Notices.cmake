# The licence notices of the libraries that a package carries, taken from their installed files.

# Sets `result` to the licence file of NAME (nng, mbedtls or protobuf-c), or to nothing.
function(c32_find_license name result)
    string(MAKE_C_IDENTIFIER ${name} key)
    string(TOUPPER C32_LICENSE_${key} key)
    set(files ${${key}})

    include(FetchContent)
    set(source "")
    FetchContent_GetProperties(${name} SOURCE_DIR source)
    if(source)
        list(APPEND files ${source}/LICENSE.txt)
    endif()

    string(REGEX REPLACE "/lib[^/]*(/[^/]+)?/cmake/nng$" "" nng_prefix "${nng_DIR}")
    foreach(prefix ${nng_prefix} ${protobuf_c_PREFIX} /usr)
        # Conda leaves licences in its package cache, and records where that is.
        set(in_conda "")
        file(GLOB record ${prefix}/conda-meta/${name}-[0-9]*.json)
        if(record)
            file(READ ${record} json)
            string(JSON package ERROR_VARIABLE ignored GET "${json}" extracted_package_dir)
            set(in_conda ${package}/info/licenses/LICENSE*)
        endif()
        file(GLOB found ${in_conda} ${prefix}/share/licenses/${name}/LICENSE*
             ${prefix}/share/doc/lib${name}*/copyright)
        list(APPEND files ${found})
    endforeach()
    list(POP_FRONT files file)
    set(${result} "${file}" PARENT_SCOPE)
endfunction()

# c32_install_notices(FOLDER COMPONENT NAME...): installs each one's notice in FOLDER/NAME/.
function(c32_install_notices folder component)
    foreach(name ${ARGN})
        c32_find_license(${name} file)
        if(NOT file)
            # Only a warning: someone who installs for their own use passes nothing on.
            set(text "No licence file of ${name} was found. See Notices in docs/guide/install.md.")
            install(CODE "message(WARNING [[${text}]])" COMPONENT ${component})
            continue()
        endif()
        # Debian's files only point to the common licences, of which Apache's asks for a copy.
        file(READ ${file} text)
        string(REGEX MATCHALL "/usr/share/common-licenses/[-A-Za-z0-9.]*[A-Za-z0-9]" cited "${text}")
        file(GLOB notices ${file} ${cited})
        foreach(notice ${notices})
            file(REAL_PATH ${notice} notice) # some are links
            install(FILES ${notice} DESTINATION ${folder}/${name} COMPONENT ${component})
        endforeach()
    endforeach()
endfunction()
