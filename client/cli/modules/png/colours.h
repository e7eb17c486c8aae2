/* Colour maps, as pure functions. They are paths through the Oklab space, in which equal steps
 * look equal. */
#pragma once

#include <stdint.h>

/* Both give 0xRRGGBB. Levels run from 0 to 1, and are clipped. */

/* From dark blue through green to yellow, with lightness in proportion to the level. */
uint32_t colour_of_level(double level);
/* Every phase is equally light, and 0 is red. Level 0 is black. */
uint32_t colour_of_phase(double radians, double level);
