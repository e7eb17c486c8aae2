#include "client/cli/modules/png/colours.h"

#include <math.h>

static double clip(double level)
{
    return fmin(fmax(level, 0), 1);
}

static uint32_t srgb_byte(double linear)
{
    linear = clip(linear);
    return (uint32_t)lround(
        255 * (linear < 0.0031308 ? 12.92 * linear : 1.055 * pow(linear, 1 / 2.4) - 0.055));
}

/* The matrices are those that define Oklab (Ottosson, 2020). */
static uint32_t from_oklab(double lightness, double chroma, double hue)
{
    double a = chroma * cos(hue), b = chroma * sin(hue);
    double l = pow(lightness + 0.39633778 * a + 0.21580376 * b, 3);
    double m = pow(lightness - 0.10556135 * a - 0.06385417 * b, 3);
    double s = pow(lightness - 0.08948418 * a - 1.29148555 * b, 3);
    return srgb_byte(4.07674166 * l - 3.30771159 * m + 0.23096993 * s) << 16 |
           srgb_byte(-1.26843800 * l + 2.60975740 * m - 0.34131940 * s) << 8 |
           srgb_byte(-0.00419609 * l - 0.70341861 * m + 1.70761470 * s);
}

uint32_t colour_of_level(double level)
{
    level = clip(level);
    return from_oklab(0.2 + 0.75 * level, 0.08 + 0.1 * level * level,
                      (300 - 197 * level) * M_PI / 180);
}

uint32_t colour_of_phase(double radians, double level)
{
    level = clip(level);
    return from_oklab(0.75 * level, 0.135 * level, radians + 25 * M_PI / 180);
}
