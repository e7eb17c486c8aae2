#include "server/backend/cuda/runtime/jit/compiler.h"

#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "server/backend/cuda/runtime/jit/embedded.h"
#include "server/backend/cuda/runtime/libraries/loader.h"

enum { MAX_HEADERS = 256, MAX_FOLDERS = 7, MAX_OPTIONS = MAX_FOLDERS + 5 };

/* Where the toolkit's headers may be, from the folder that holds NVRTC, and a header of each. */
static const struct {
    const char *path, *header;
} HEADER_FOLDERS[MAX_FOLDERS] = {
    /* NVIDIA's toolkit, conda's, and the wheels of CUDA 13 */
    {"../include", "cuda_fp16.h"},
    {"../include/cccl", "cuda/std/complex"},
    {"../targets/x86_64-linux/include", "cuda_fp16.h"},
    /* The wheels of CUDA 12 */
    {"../../cuda_runtime/include", "cuda_fp16.h"},
    {"../../cuda_cccl/include", "cuda/std/complex"},
    {"../../cuda_nvcc/include", "crt/host_defines.h"},
    /* Debian's toolkit */
    {"../../include", "cuda_fp16.h"},
};

/* The headers that NVRTC is given, which are the same for every source. Filled in once. */
static struct {
    const char *names[MAX_HEADERS], *texts[MAX_HEADERS];
    int count;
    char folders[MAX_FOLDERS][PATH_MAX + 64]; /* -I options for clients' kernels */
    int folder_count;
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

static void find_toolkit_headers(void)
{
    Dl_info loaded;
    char library[PATH_MAX], header[PATH_MAX + 128];
    if (!dladdr((void *)nvrtc.nvrtcVersion, &loaded) || !realpath(loaded.dli_fname, library))
        return;
    const char *base = dirname(library);
    for (int i = 0; i < MAX_FOLDERS; i++) {
        const char *path = HEADER_FOLDERS[i].path;
        snprintf(header, sizeof header, "%s/%s/%s", base, path, HEADER_FOLDERS[i].header);
        if (access(header, R_OK) == 0)
            snprintf(headers.folders[headers.folder_count++], sizeof *headers.folders, "-I%s/%s",
                     base, path);
    }
}

static void gather_headers(void)
{
    int version[2] = {0};
    nvrtc.nvrtcVersion(&version[0], &version[1]);
    headers.hash = XXH3_64bits(version, sizeof version);
    for (int i = 0; i < embedded_count; i++) {
        const struct embedded_file *file = &embedded_files[i];
        add_header(file->name, file->text);
        /* The public ones are installed as <c32/...>. */
        if (strncmp(file->name, "kernels/c32/", strlen("kernels/c32/")) == 0)
            add_header(file->name + strlen("kernels/"), file->text);
    }
    find_toolkit_headers();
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
        for (int i = 0; i < headers.folder_count; i++)
            options->all[options->count++] = headers.folders[i];
        options->all[options->count++] = "-default-device";
    } else {
        options->all[options->count++] = "-fmad=false";
        options->all[options->count++] = "-minimal";
        options->all[options->count++] = "-w";
    }
}

bool compiler_check_architecture(int architecture, struct error *error)
{
    int count = 0, major = 0, minor = 0;
    nvrtc.nvrtcGetNumSupportedArchs(&count);
    int known[count + 1];
    nvrtc.nvrtcGetSupportedArchs(known);
    for (int i = 0; i < count; i++)
        if (known[i] == architecture)
            return true;
    nvrtc.nvrtcVersion(&major, &minor);
    return error_set(
        error, STATUS_UNSUPPORTED,
        "NVRTC %d.%d cannot compile for this GPU, which is sm_%d: install a newer CUDA "
        "toolkit, or upgrade NVIDIA's wheels",
        major, minor, architecture);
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
    char *log = program && nvrtc.nvrtcGetProgramLogSize(program, &size) == NVRTC_SUCCESS
                    ? calloc(size + 1, 1)
                    : NULL;
    if (log)
        nvrtc.nvrtcGetProgramLog(program, log);
    enum status status = source->from_user ? STATUS_INVALID : STATUS_INTERNAL;
    error_format(error, result == NVRTC_ERROR_OUT_OF_MEMORY ? STATUS_NO_MEMORY : status,
                 "kernel %s does not compile:\n%s", source->function,
                 log && *log ? log : nvrtc.nvrtcGetErrorString(result));
    free(log);
    return false;
}

static nvrtcResult extract(nvrtcProgram program, const char *function, struct binary *binary)
{
    const char *symbol;
    size_t size;
    nvrtcResult result = nvrtc.nvrtcGetLoweredName(program, function, &symbol);
    if (result == NVRTC_SUCCESS)
        result = nvrtc.nvrtcGetCUBINSize(program, &size);
    if (result != NVRTC_SUCCESS)
        return result;
    size_t code_at = binary_code_offset(symbol);
    *binary = (struct binary){calloc(code_at + size, 1), code_at + size};
    if (!binary->bytes)
        return NVRTC_ERROR_OUT_OF_MEMORY;
    memcpy(binary->bytes, symbol, strlen(symbol) + 1);
    result = nvrtc.nvrtcGetCUBIN(program, binary->bytes + code_at);
    if (result != NVRTC_SUCCESS)
        free(binary->bytes);
    return result;
}

/* glibc grows a thread's heap by a page at a time, with a call of mprotect for each: over 800 for
 * one FFT kernel. Those are slow in a sandbox, and hold up the page faults of other threads. This
 * grows it in a few steps, and c32d's M_TRIM_THRESHOLD keeps it so. It touches only a few pages. */
static void grow_heap(void)
{
    enum { BLOCKS = 4, BLOCK_BYTES = 8 << 20 }; /* a block is below c32d's M_MMAP_THRESHOLD */
    void *volatile blocks[BLOCKS];
    for (int i = 0; i < BLOCKS; i++)
        blocks[i] = malloc(BLOCK_BYTES);
    for (int i = 0; i < BLOCKS; i++)
        free(blocks[i]);
}

bool compiler_run(const struct source *source, struct binary *binary, struct error *error)
{
    grow_heap();
    struct nvrtc_options options;
    choose_options(source, &options);
    nvrtcProgram program = NULL;
    nvrtcResult result = nvrtc.nvrtcCreateProgram(&program, source->text, "kernel.cu",
                                                  headers.count, headers.texts, headers.names);
    if (result == NVRTC_SUCCESS)
        result = nvrtc.nvrtcAddNameExpression(program, source->function);
    if (result == NVRTC_SUCCESS)
        result = nvrtc.nvrtcCompileProgram(program, options.count, options.all);
    if (result == NVRTC_SUCCESS)
        result = extract(program, source->function, binary);
    bool compiled = result == NVRTC_SUCCESS || set_compile_error(program, result, source, error);
    nvrtc.nvrtcDestroyProgram(&program);
    return compiled;
}
