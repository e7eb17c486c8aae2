
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "client/cli/formats/core/module.h"
#include "client/cli/formats/format.h"

const struct format formats[] = {
    {"npy", "NumPy", .codec = &npy_codec},
    {"npz", "NumPy archive, as FILE.npz[:NAME]; only read", &npz_codec, .has_members = true},
    {"cf32 fc32 cfile complex", "raw complex64", &raw_codec, .dtype = C32_COMPLEX64},
    {"cf64", "raw complex128", &raw_codec, .dtype = C32_COMPLEX128},
    {"cs16 ci16 sc16 complex32s", "raw pairs of int16", &raw_codec, .dtype = C32_CI16},
    {"cs8 ci8 complex16s", "raw pairs of int8", &raw_codec, .dtype = C32_CI8},
    {"cu8 complex16u", "raw pairs of uint8, around 127.5", &raw_codec, .dtype = C32_CU8},
    {"cu16 complex32u", "raw pairs of uint16, around 32767.5; only read", &raw_codec,
     .dtype = C32_COMPLEX64, .unsigned_bits = 16},
    {"f32", "raw float32", &raw_codec, .dtype = C32_FLOAT32},
    {"f64", "raw float64", &raw_codec, .dtype = C32_FLOAT64},
    {"s16", "raw int16", &raw_codec, .dtype = C32_INT16},
    {"s8", "raw int8", &raw_codec, .dtype = C32_INT8},
    {"u8", "raw uint8", &raw_codec, .dtype = C32_UINT8},
    {"sigmf sigmf-meta sigmf-data sigmf.gz sigmf.xz sigmf.zip",
     "SigMF: either file, their stem, or an archive", &sigmf_codec,
     .samples_extension = "sigmf-data", .header_extension = "sigmf-meta", .has_members = true},
    {"cfl hdr", "BART, named by either file or their stem", &bart_codec, .samples_extension = "cfl",
     .header_extension = "hdr"},
    {"mat", "MATLAB, as FILE.mat[:VARIABLE]", .module = "mat", .has_members = true},
    {"h5 hdf5 hdf", "HDF5, as FILE.h5[:/PATH]", .module = "hdf5", .has_members = true},
    {"wav rf64", "WAV: one channel is real, and two are I and Q", .module = "wav"},
    {"txt csv tsv", "text, with real or complex numbers", .codec = &text_codec},
    {"png", "a picture of the result", .is_picture = true},
    {0},
};

const struct format *format_find(const char *name)
{
    for (const struct format *format = formats; format->names; format++)
        for (const char *word = format->names; *word; word += strspn(word, " ")) {
            size_t length = strcspn(word, " ");
            if (length == strlen(name) && strncasecmp(word, name, length) == 0)
                return format;
            word += length;
        }
    return NULL;
}

void formats_list(void)
{
    fputs("The formats are:\n", stderr);
    for (const struct format *format = formats; format->names; format++)
        fprintf(stderr, "  %-27s  %s\n", format->names, format->summary);
}

const struct codec *format_codec(const struct location *location)
{
    const struct format *format = location->format;
    return format->module ? module_symbol(location, format->module, "module_codec") : format->codec;
}
