/* WAV and RF64. libsndfile reads the header, but the samples are read as dense ones, since the
 * lengths that recorders leave cannot be trusted. */
#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <sndfile.h>
#include <string.h>
#include <unistd.h>

#include "client/cli/formats/dense.h"
#include "client/cli/formats/module.h"
#include "client/cli/formats/samples.h"

/* A length from here on stands for "not known yet". */
static const int64_t PLACEHOLDER_BYTES = 0x7fff0000;

static const struct encoding {
    int subtype;
    size_t size;
    c32_dtype real, complex;
} encodings[] = {
    {SF_FORMAT_PCM_16, 2, C32_INT16, C32_CI16},
    {SF_FORMAT_FLOAT, 4, C32_FLOAT32, C32_COMPLEX64},
    {SF_FORMAT_DOUBLE, 8, C32_FLOAT64, C32_COMPLEX128},
    {SF_FORMAT_PCM_U8, 1, C32_INT8, C32_CU8},
    {SF_FORMAT_PCM_24, 3, C32_FLOAT32, C32_COMPLEX64},
    {SF_FORMAT_PCM_32, 4, C32_FLOAT64, C32_COMPLEX128},
    {0},
};

/* ---- Reading ---- */

/* 8-bit audio is silent at 128. */
static bool centre_bytes(struct reader *reader, void *samples, size_t count)
{
    (void)reader;
    for (size_t i = 0; i < count; i++)
        ((uint8_t *)samples)[i] ^= 0x80;
    return true;
}

/* Leaves the file at its first sample. `claimed` is the length of the data chunk, as written. */
static bool read_header(struct reader *reader, SF_INFO *info, int64_t *claimed)
{
    struct dense *dense = reader->state;
    SNDFILE *sound = sf_open_fd(dup(fileno(dense->file)), SFM_READ, info, true);
    if (!sound)
        return complain(reader->location, "it is not a WAV file, or its header is damaged: %s",
                        sf_strerror(NULL));
    SF_CHUNK_INFO data = {.id = "data", .id_size = 4};
    SF_CHUNK_ITERATOR *chunk = sf_get_chunk_iterator(sound, &data);
    *claimed = chunk && sf_get_chunk_size(chunk, &data) == 0 ? data.datalen : 0;
    dense->big_endian = sf_command(sound, SFC_RAW_DATA_NEEDS_ENDSWAP, NULL, 0);
    sf_close(sound);
    int container = info->format & SF_FORMAT_TYPEMASK;
    return container == SF_FORMAT_WAV || container == SF_FORMAT_WAVEX ||
           container == SF_FORMAT_RF64 ||
           complain(reader->location, "it is a sound file, but not a WAV file");
}

/* Whether the last bytes of the file, from `skip` on, are another chunk or a tag, and not samples.
 */
static bool chunk_follows(const struct dense *dense, int64_t skip, int64_t left)
{
    struct {
        unsigned char name[4];
        uint32_t size;
    } chunk;
    skip += skip % 2;
    if (pread(fileno(dense->file), &chunk, sizeof chunk, ftello(dense->file) + skip) !=
        sizeof chunk)
        return false;
    for (size_t i = 0; i < sizeof chunk.name; i++)
        if (!isprint(chunk.name[i]))
            return !memcmp(chunk.name, "ID3", 3);
    return (dense->big_endian ? __builtin_bswap32(chunk.size) : chunk.size) <= left - skip ||
           !memcmp(chunk.name, "TAG", 3);
}

static int64_t count_frames(struct reader *reader, const SF_INFO *info, int64_t claimed,
                            int64_t frame_bytes)
{
    const struct dense *dense = reader->state;
    int64_t left = dense_bytes_left(dense), frames = info->frames;
    bool wide = (info->format & SF_FORMAT_TYPEMASK) == SF_FORMAT_RF64;
    if (left == UNKNOWN_EXTENT)
        return !claimed || claimed >= PLACEHOLDER_BYTES ? UNKNOWN_EXTENT : claimed / frame_bytes;
    int64_t there = left / frame_bytes;
    if (frames > there || (frames < there && left - frames * frame_bytes > 1 &&
                           !chunk_follows(dense, frames * frame_bytes, left)))
        frames = there;
    int64_t stated = wide ? info->frames : claimed / frame_bytes;
    if (frames != stated)
        location_say(reader->location,
                     "warning: its header says %" PRId64 " samples, but the %" PRId64
                     " that it has are read",
                     stated, frames);
    return frames;
}

static bool wav_open(struct reader *reader)
{
    struct dense *dense = dense_open(reader, reader->location->path);
    SF_INFO info = {0};
    int64_t claimed;
    if (!dense || !read_header(reader, &info, &claimed))
        return false;
    const struct encoding *encoding = encodings;
    while (encoding->subtype && encoding->subtype != (info.format & SF_FORMAT_SUBMASK))
        encoding++;
    if (!encoding->subtype)
        return complain(reader->location, "it is compressed, and only PCM and floats are read");

    bool complex = info.channels == 2;
    int64_t frames = count_frames(reader, &info, claimed, (int64_t)encoding->size * info.channels);
    reader->type = (c32_type){complex ? encoding->complex : encoding->real,
                              info.channels > 2 ? 2 : 1,
                              {frames, info.channels}};
    reader->metadata.sample_rate = info.samplerate;
    dense->sample_size = encoding->size << complex;
    if (reader->type.dtype == C32_INT8)
        dense->widen = centre_bytes;
    else if (dense->sample_size != c32_dtype_size(reader->type.dtype))
        dense->widen = dense_widen_signed;
    return dense_start(reader);
}

/* ---- Writing ---- */

static c32_dtype wav_holds(const struct writer *writer, c32_dtype dtype)
{
    if (dtype == C32_INT16 || dtype == C32_CI16)
        return dtype;
    return writer_holds_floats(writer, dtype);
}

static bool wav_begin(struct writer *writer)
{
    const c32_type *type = &writer->type;
    bool complex = sample_is_complex(type->dtype);
    int64_t channels = row_samples(type), samples = total_samples(type);
    if (type->rank > 2 || (channels != 1 && (complex || channels != 2)))
        return complain(writer->location,
                        "WAV takes (samples,), or real (samples, 2), and not %s%s",
                        shape_string(type).text, shape_is_row(type) ? ": " ROW_ADVICE : "");
    double rate = writer->metadata.sample_rate;
    if (rate < 1 || rate > INT32_MAX)
        return complain(writer->location,
                        "WAV needs a sample rate from 1 Hz to 2 GHz: add ,rate=HZ");
    if (rate != rint(rate))
        location_say(writer->location, "warning: the rate was rounded to %.0f Hz", rint(rate));

    const struct encoding *encoding = encodings;
    while (encoding->real != type->dtype && encoding->complex != type->dtype)
        encoding++;
    bool wide = samples == UNKNOWN_EXTENT ||
                samples * (int64_t)c32_dtype_size(type->dtype) >= PLACEHOLDER_BYTES;
    SF_INFO info = {.samplerate = (int)rint(rate),
                    .channels = complex ? 2 : (int)channels,
                    .format = (wide ? SF_FORMAT_RF64 : SF_FORMAT_WAV) | encoding->subtype};
    SNDFILE *sound = writer->state = sf_open_fd(dup(fileno(writer->file)), SFM_WRITE, &info, true);
    if (!sound)
        return complain(writer->location, "cannot write: %s", sf_strerror(NULL));
    /* The PEAK chunk has the time in it, and so would make equal results differ. */
    sf_command(sound, wide ? SFC_RF64_AUTO_DOWNGRADE : SFC_SET_ADD_PEAK_CHUNK, NULL, wide);
    return true;
}

static bool wav_write(struct writer *writer, const void *samples, size_t count)
{
    SNDFILE *sound = writer->state;
    sf_count_t size = (sf_count_t)(count * c32_dtype_size(writer->type.dtype));
    return sf_write_raw(sound, samples, size) == size ||
           complain(writer->location, "cannot write: %s", sf_strerror(sound));
}

static bool wav_finish(struct writer *writer)
{
    int error = sf_close(writer->state);
    return !error || complain(writer->location, "cannot write: %s", sf_error_number(error));
}

const struct codec module_codec = {wav_open,  dense_read, dense_skip, dense_close,
                                   wav_holds, wav_begin,  wav_write,  wav_finish};
