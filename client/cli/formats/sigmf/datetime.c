#include "client/cli/formats/sigmf/datetime.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <time.h>

enum { NANOSECONDS = 1000000000 };
static const double LONGEST_SHIFT = 1e10; /* seconds */

bool datetime_shift(const char *text, double seconds, struct datetime *shifted)
{
    struct tm time = {0};
    const char *rest = strptime(text, "%Y-%m-%d", &time);
    rest = rest && *rest ? strptime(rest + 1, "%H:%M:%S", &time) : NULL;
    if (!rest || !(fabs(seconds) < LONGEST_SHIFT))
        return false;
    long fraction = lround((seconds - floor(seconds)) * NANOSECONDS), unit = NANOSECONDS;
    if (*rest == '.')
        for (rest++; isdigit((unsigned char)*rest); rest++)
            fraction += (*rest - '0') * (unit /= 10);
    time_t whole = timegm(&time) + (time_t)floor(seconds) + fraction / NANOSECONDS;
    fraction %= NANOSECONDS;
    int digits = 9;
    for (; digits > 3 && fraction % 1000 == 0; digits -= 3)
        fraction /= 1000;
    char start[32];
    return gmtime_r(&whole, &time) && strftime(start, sizeof start, "%Y-%m-%dT%H:%M:%S", &time) &&
           snprintf(shifted->text, sizeof shifted->text, "%s.%0*ld%s", start, digits, fraction,
                    rest) < (int)sizeof shifted->text;
}
