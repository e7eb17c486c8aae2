/* The constant table of file formats. Any thread may read it.
 *
 *   reader.h, writer.h    what the rest of c32ctl calls, whatever the format
 *   location_parser.h     from a name on the command line to a format and its options
 *   core/                 the codec interface, and the helpers that codecs share
 *   containers/           for files that hold several arrays: listing, archives, updating
 *   binary/ text/ sigmf/  the built-in codecs; those on large libraries are in ../modules/ */
#pragma once

#include "client/cli/formats/core/codec.h"

extern const struct format formats[]; /* ends with a row of zeros */
extern const struct codec npy_codec, npz_codec, raw_codec, sigmf_codec, bart_codec, text_codec;

/* In any letter case. NULL if there is none. */
const struct format *format_find(const char *name);
/* Lists every format on standard error, for a file whose own is not known. */
void formats_list(void);
/* The codec of the location's format. Loads its module, if need be. NULL after an error message. */
const struct codec *format_codec(const struct location *location);
