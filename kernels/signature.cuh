/* Classifies the parameters of a user's kernel, for the static_asserts that check its declared
 * signature. It is included after the user's source, so every name has a prefix that their macros
 * will not match. */
#pragma once

enum c32_passing { C32_PASS_INPUT, C32_PASS_OUTPUT, C32_PASS_REAL, C32_PASS_OTHER };

template <class c32_type>
constexpr c32_passing c32_passing_of = C32_PASS_OTHER;
template <class c32_type>
constexpr c32_passing c32_passing_of<const c32_type *> = C32_PASS_INPUT;
template <class c32_type>
constexpr c32_passing c32_passing_of<c32_type *> = C32_PASS_OUTPUT;
template <>
constexpr c32_passing c32_passing_of<float> = C32_PASS_REAL;
template <>
constexpr c32_passing c32_passing_of<double> = C32_PASS_REAL;

/* True past the last parameter: the host has a better message for a wrong count. */
template <class... c32_types>
constexpr bool c32_takes(void (*)(c32_types...), unsigned c32_place, c32_passing c32_declared)
{
    const c32_passing c32_taken[] = {c32_passing_of<c32_types>..., C32_PASS_OTHER};
    return c32_place >= sizeof...(c32_types) || c32_taken[c32_place] == c32_declared;
}
