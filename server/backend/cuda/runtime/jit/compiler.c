#include "server/backend/cuda/runtime/jit/compiler.h"

#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <nvrtc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "server/backend/cuda/runtime/jit/embedded.h"

enum { MAX_OPTIONS = 8, MAX_HEADERS = 256 };

/* The headers that NVRTC is given, which are the same for every source. Filled in once. */
static struct {
    const char *names[MAX_HEADERS], *texts[MAX_HEADERS];
    int count;
    char toolkit[PATH_MAX + 32], cccl[PATH_MAX + 32]; /* -I options for clients' kernels */
    XXH64_hash_t hash;
} headers;

struct nvrtc_options {
    char architecture[32];
    const char *all[MAX_OPTIONS];
    int count;
};

static void add_header(const char *name, const char *text)
{
    if (headers.count == MAX_HEADERS)
        abort(); /* kernels/ has outgrown MAX_HEADERS */
    headers.names[headers.count] = name;
    headers.texts[headers.count++] = text;
    headers.hash = XXH3_64bits_withSeed(text, strlen(text), headers.hash);
}

static void gather_headers(void)
{
    int version[2] = {0};
    nvrtcVersion(&version[0], &version[1]);
    headers.hash = XXH3_64bits(version, sizeof version);
    for (int i = 0; i < embedded_count; i++) {
        const struct embedded_file *file = &embedded_files[i];
        add_header(file->name, file->text);
        /* The public ones are installed as <c32/...>. */
        if (strncmp(file->name, "kernels/c32/", strlen("kernels/c32/")) == 0)
            add_header(file->name + strlen("kernels/"), file->text);
    }

    /* A toolkit keeps its headers beside the folder that holds NVRTC. */
    Dl_info nvrtc = {0};
    char library[PATH_MAX] = ".";
    if (dladdr((void *)nvrtcVersion, &nvrtc))
        snprintf(library, sizeof library, "%s", nvrtc.dli_fname);
    const char *folder = dirname(library);
    snprintf(headers.toolkit, sizeof headers.toolkit, "-I%s/../include", folder);
    snprintf(headers.cccl, sizeof headers.cccl, "-I%s/../include/cccl", folder);
}

static void choose_options(const struct source *source, struct nvrtc_options *options)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, gather_headers);
    /* Hopper's warpgroup instructions exist only in the "a" variant. */
    snprintf(options->architecture, sizeof options->architecture, "-arch=sm_%d%s",
             source->architecture, source->architecture == 90 ? "a" : "");
    options->count = 0;
    options->all[options->count++] = options->architecture;
    options->all[options->count++] = "-std=c++17";
    if (source->from_user) {
        options->all[options->count++] = headers.toolkit;
        options->all[options->count++] = headers.cccl;
        options->all[options->count++] = "-default-device";
    } else {
        options->all[options->count++] = "-fmad=false";
        options->all[options->count++] = "-minimal";
        options->all[options->count++] = "-w";
    }
}

XXH128_hash_t compiler_key(const struct source *source)
{
    struct nvrtc_options options;
    choose_options(source, &options);
    XXH64_hash_t seed =
        XXH3_64bits_withSeed(source->function, strlen(source->function), headers.hash);
    for (int i = 0; i < options.count; i++)
        seed = XXH3_64bits_withSeed(options.all[i], strlen(options.all[i]), seed);
    return XXH3_128bits_withSeed(source->text, strlen(source->text), seed);
}

static bool set_compile_error(nvrtcProgram program, nvrtcResult result, const struct source *source,
                              struct error *error)
{
    size_t size = 0;
    char *log = program && nvrtcGetProgramLogSize(program, &size) == NVRTC_SUCCESS
                    ? calloc(size + 1, 1)
                    : NULL;
    if (log)
        nvrtcGetProgramLog(program, log);
    enum status status = source->from_user ? STATUS_INVALID : STATUS_INTERNAL;
    error_format(error, result == NVRTC_ERROR_OUT_OF_MEMORY ? STATUS_NO_MEMORY : status,
                 "kernel %s does not compile:\n%s", source->function,
                 log && *log ? log : nvrtcGetErrorString(result));
    free(log);
    return false;
}

static nvrtcResult extract(nvrtcProgram program, const char *function, struct binary *binary)
{
    const char *symbol;
    size_t size;
    nvrtcResult result = nvrtcGetLoweredName(program, function, &symbol);
    if (result == NVRTC_SUCCESS)
        result = nvrtcGetCUBINSize(program, &size);
    if (result != NVRTC_SUCCESS)
        return result;
    size_t code_at = binary_code_offset(symbol);
    *binary = (struct binary){calloc(code_at + size, 1), code_at + size};
    if (!binary->bytes)
        return NVRTC_ERROR_OUT_OF_MEMORY;
    memcpy(binary->bytes, symbol, strlen(symbol) + 1);
    result = nvrtcGetCUBIN(program, binary->bytes + code_at);
    if (result != NVRTC_SUCCESS)
        free(binary->bytes);
    return result;
}

bool compiler_run(const struct source *source, struct binary *binary, struct error *error)
{
    struct nvrtc_options options;
    choose_options(source, &options);
    nvrtcProgram program = NULL;
    nvrtcResult result = nvrtcCreateProgram(&program, source->text, "kernel.cu", headers.count,
                                            headers.texts, headers.names);
    if (result == NVRTC_SUCCESS)
        result = nvrtcAddNameExpression(program, source->function);
    if (result == NVRTC_SUCCESS)
        result = nvrtcCompileProgram(program, options.count, options.all);
    if (result == NVRTC_SUCCESS)
        result = extract(program, source->function, binary);
    bool compiled = result == NVRTC_SUCCESS || set_compile_error(program, result, source, error);
    nvrtcDestroyProgram(&program);
    return compiled;
}
