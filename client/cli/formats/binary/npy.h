/* The .npy header parser, which npz.c also uses for the members of an archive. It keeps no state
 * but the reader's. */
#pragma once

#include "client/cli/formats/binary/dense.h"

/* Reads the header from the reader's open dense file, and fills in the type and the layout. False
 * after an error message; `is_text` then tells whether that is because the array holds strings. */
bool npy_read_header(struct reader *reader, bool *is_text);
