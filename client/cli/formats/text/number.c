#include "client/cli/formats/text/number.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char DIGITS[] = "0123456789";
enum { LONGEST_NUMBER = 400 }; /* %f of the largest double fits */

const char *skip_spaces(const char *at)
{
    return at + strspn(at, " ");
}

static bool is_sign(char c)
{
    return c == '+' || c == '-';
}

static const char *scan_magnitude(const char *at, char decimal, double *value,
                                  struct number *number)
{
    size_t whole = strspn(at, DIGITS), marked = at[whole] == decimal;
    size_t fraction = marked ? strspn(at + whole + 1, DIGITS) : 0;
    if (!whole && !fraction) {
        char *end = NULL;
        *value = isalpha((unsigned char)*at) ? strtod(at, &end) : 0; /* nan, inf or infinity */
        return end == at ? NULL : end;
    }
    if (decimal == ',' && marked && (!whole || !fraction))
        return NULL;
    size_t mantissa = whole + marked + fraction, length = mantissa;
    if (at[length] && strchr("eEdD", at[length])) {
        size_t start = length + 1 + is_sign(at[length + 1]), digits = strspn(at + start, DIGITS);
        length = digits ? start + digits : length;
    }
    char plain[LONGEST_NUMBER + 1];
    if (length > LONGEST_NUMBER)
        return NULL;
    *(char *)mempcpy(plain, at, length) = '\0';
    if (marked)
        plain[whole] = '.';
    if (length > mantissa)
        plain[mantissa] = 'e';
    *value = strtod(plain, NULL);
    number->overflows |= isinf(*value);
    if (marked && decimal == ',') {
        bool grouped = fraction == 3 && whole <= 3 && *at != '0' && length == mantissa;
        *(grouped ? &number->doubtful_comma : &number->sure_comma) = true;
    }
    return at + length;
}

/* i or j, Julia's im, or Mathematica's *I. */
static const char *scan_unit(const char *at)
{
    at += *at == '*';
    at += strncmp(at, "im", 2) == 0 ? 2 : *at && strchr("ijIJ", *at) ? 1 : 0;
    return isalpha((unsigned char)at[-1]) && !isalnum((unsigned char)*at) ? at : NULL;
}

/* A signed real or imaginary number. */
static const char *scan_term(const char *at, char decimal, double *value, bool *imaginary,
                             struct number *number)
{
    const char *end = scan_magnitude(at + is_sign(*at), decimal, value, number);
    if (!end)
        return NULL;
    *value = *at == '-' ? -*value : *value;
    const char *unit = *end && strchr("*ijIJ", *end) ? scan_unit(end) : NULL;
    *imaginary = unit;
    return unit ? unit : end;
}

static const char *scan_sum(const char *at, char decimal, struct number *number)
{
    double first, second;
    const char *end = scan_term(at, decimal, &first, &number->complex, number);
    if (!end)
        return NULL;
    number->value = number->complex ? (struct sample){0, first} : (struct sample){first, 0};
    const char *sign = skip_spaces(end);
    if (number->complex || !is_sign(*sign))
        return end;
    struct number sum = *number;
    const char *sum_end = scan_term(skip_spaces(sign + 1), decimal, &second, &sum.complex, &sum);
    if (!sum_end || !sum.complex)
        return end;
    sum.value.imag = *sign == '-' ? -second : second;
    *number = sum;
    return sum_end;
}

const char *number_scan(const char *at, char decimal, struct number *number)
{
    *number = (struct number){0};
    if (*at != '(')
        return scan_sum(at, decimal, number);
    const char *end = scan_sum(skip_spaces(at + 1), decimal, number);
    if (end && !number->complex) {
        /* Brackets are accepted only around a complex number: in accounting, (5) means -5. */
        bool imaginary = false;
        end = skip_spaces(end);
        end = *end == ',' || *end == ';' ? scan_term(skip_spaces(end + 1), decimal,
                                                     &number->value.imag, &imaginary, number)
                                         : NULL;
        end = imaginary ? NULL : end;
        number->complex = true;
    }
    return end && *(end = skip_spaces(end)) == ')' ? end + 1 : NULL;
}

bool number_is(const char *string, char decimal, struct number *number)
{
    return number_scan(string, decimal, number) == string + strlen(string);
}
