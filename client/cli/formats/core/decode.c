#include "client/cli/formats/core/decode.h"

#include <string.h>

#include "kernels/storage.h"

#define DECODER(name, Stored, widen, Computed, real, imag)                                         \
    struct sample name(const void *samples, size_t index)                                          \
    {                                                                                              \
        Stored stored;                                                                             \
        memcpy(&stored, (const char *)samples + index * sizeof stored, sizeof stored);             \
        Computed value = widen(stored);                                                            \
        return (struct sample){real, imag};                                                        \
    }
#define REAL(dtype, Computed)                                                                      \
    DECODER(decode_##dtype, c32_stored_##dtype, c32_widen_##dtype, Computed, (double)value, 0)
#define COMPLEX(dtype, Computed)                                                                   \
    DECODER(decode_##dtype, c32_stored_##dtype, c32_widen_##dtype, Computed, value.re, value.im)

REAL(bool, bool)
REAL(int8, c32_int)
REAL(uint8, c32_int)
REAL(int16, c32_int)
REAL(uint16, c32_int)
REAL(uint32, c32_int)
REAL(uint64, c32_uint)
REAL(int32, c32_int)
REAL(int64, c32_int)
REAL(float16, float)
REAL(float32, float)
REAL(float64, double)
COMPLEX(ci8, c32_cfloat)
COMPLEX(cu8, c32_cfloat)
COMPLEX(ci16, c32_cfloat)
COMPLEX(complex32, c32_cfloat)
COMPLEX(bcomplex32, c32_cfloat)
COMPLEX(complex64, c32_cfloat)
COMPLEX(complex128, c32_cdouble)
