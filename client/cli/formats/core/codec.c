#include "client/cli/formats/core/codec.h"

#include <errno.h>
#include <string.h>

#include "client/cli/formats/core/samples.h"

/* No message is needed after Ctrl-C, or when the next program has closed the pipe. */
bool writer_failed(const struct writer *writer)
{
    return errno != EINTR && errno != EPIPE &&
           complain(writer->location, "cannot write: %s", strerror(errno));
}

c32_dtype writer_holds_floats(const struct writer *writer, c32_dtype dtype)
{
    (void)writer;
    if (sample_is_complex(dtype))
        return dtype == C32_COMPLEX128 ? dtype : C32_COMPLEX64;
    return sample_needs_double(dtype) ? C32_FLOAT64 : C32_FLOAT32;
}
