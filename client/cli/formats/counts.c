#include "client/cli/formats/counts.h"

#include <inttypes.h>
#include <math.h>

double counts_full_scale(c32_dtype dtype)
{
    size_t size = c32_dtype_size(dtype) >> sample_is_complex(dtype);
    return !sample_is_whole(dtype) || dtype == C32_BOOL || dtype == C32_UINT16 ? 0
           : size == 1                                                         ? 128
           : size == 2                                                         ? 32768
                                                                               : 0;
}

/* A part from -1 to 1 is not clipped, though the greatest count falls one step short of 1. */
static double scale_part(double part, c32_dtype dtype)
{
    double full = counts_full_scale(dtype), most = dtype == C32_CU8 ? full - 0.5 : full - 1;
    double count = fabs(part) <= 1 ? fmin(part * full, most) : part * full;
    return dtype == C32_UINT8 ? count + full : count;
}

void counts_put(struct writer *writer, void *samples, size_t index, struct sample value)
{
    c32_dtype dtype = writer->type.dtype;
    bool quantizes = sample_is_whole(dtype) && !sample_is_whole(writer->given);
    if (quantizes && writer->location->units == UNITS_FULL_SCALE) {
        value = (struct sample){scale_part(value.real, dtype), scale_part(value.imag, dtype)};
    } else if (quantizes) {
        writer->beyond_one |= !(fabs(value.real) <= 1 && fabs(value.imag) <= 1);
        double centre = dtype == C32_CU8 ? 0.5 : 0;
        double real = value.real + centre, imag = value.imag + centre;
        writer->fractional |= real != rint(real) || imag != rint(imag);
    }
    writer->saturated += !sample_put(dtype, samples, index, value);
}

bool counts_report(const struct writer *writer)
{
    const struct location *location = writer->location;
    const char *name = c32_dtype_name(writer->type.dtype);
    if (writer->fractional && !writer->beyond_one && location->units == UNITS_DEFAULT)
        return complain(
            location,
            "every sample is between -1 and 1, and would be lost in whole counts of %s: "
            "add ,units=fullscale (or ,units=counts to round them)",
            name);
    if (writer->saturated)
        location_say(location, "warning: %" PRId64 " samples did not fit %s: scale the result down",
                     writer->saturated, name);
    else if (writer->fractional && location->units == UNITS_DEFAULT)
        location_say(location, "warning: samples were rounded to the whole counts of %s", name);
    return true;
}
