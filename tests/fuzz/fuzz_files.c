/* Any file is either refused, or gives just the samples that its shape promises. An input is a line
 * with the file's name and options, and then its bytes. In a format with two files, those are the
 * header, a form feed, and the samples. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/cli/formats/location_parser.h"
#include "client/cli/formats/reader.h"
#include "tests/fuzz/fuzzer.h"

static char folder[] = "/tmp/c32-fuzz-XXXXXX";

static void remove_folder(void)
{
    rmdir(folder);
}

static void store(const char *path, const uint8_t *data, size_t size)
{
    FILE *file = fopen(path, "wb");
    assert(file);
    fwrite(data, 1, size, file);
    fclose(file);
}

static void read_all(const struct location *location)
{
    enum { PIECE = 37 };
    struct reader reader;
    if (reader_open(&reader, location)) {
        void *samples = malloc(PIECE * c32_dtype_size(reader.type.dtype));
        int64_t count = 0;
        size_t got = PIECE;
        bool good = true;
        while (got == PIECE && (good = reader_read(&reader, samples, PIECE, &got)))
            count += (int64_t)got;
        assert(!good || count == total_samples(&reader.type));
        free(samples);
    }
    reader_close(&reader);
}

static void try_file(const struct location *location, const uint8_t *data, const uint8_t *end)
{
    if (location->companion) {
        const uint8_t *cut = memchr(data, '\f', end - data);
        store(location->companion, data, (cut ? cut : end) - data);
        data = cut ? cut + 1 : end;
    }
    store(location->path, data, end - data);
    read_all(location);
    unlink(location->path);
    if (location->companion)
        unlink(location->companion);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static FILE *quiet;
    if (!quiet) {
        quiet = fopen("/dev/null", "w");
        assert(quiet && mkdtemp(folder));
        atexit(remove_folder);
    }
    const uint8_t *newline = size ? memchr(data, '\n', size < 100 ? size : 100) : NULL;
    if (!newline || memchr(data, '/', newline - data))
        return 0;
    char name[200];
    snprintf(name, sizeof name, "%s/x%.*s", folder, (int)(newline - data), data);

    FILE *loud = stderr;
    stderr = quiet;
    struct location location;
    if (location_parse(name, &location) && !location.format->module)
        try_file(&location, newline + 1, data + size);
    location_free(&location);
    stderr = loud;
    return 0;
}
