/* Decodes one sample of each dtype, with kernels/storage.h, just as the server does. Pure
 * functions. They are apart from samples.c because in C that header's type c32_int clashes
 * with the function c32_int of c32.h. */
#pragma once

#include <stddef.h>

struct sample {
    double real, imag;
};

/* samples[index]. The array need not be aligned. */
typedef struct sample sample_decoder(const void *samples, size_t index);

sample_decoder decode_bool, decode_int8, decode_uint8, decode_int16, decode_int32, decode_int64,
    decode_uint16, decode_uint32, decode_uint64, decode_float16, decode_float32, decode_float64,
    decode_ci8, decode_cu8, decode_ci16, decode_complex32, decode_bcomplex32, decode_complex64,
    decode_complex128;
