/* WAV and RF64. libsndfile reads the header, but the samples are read as dense ones, since the
 * lengths that recorders leave cannot be trusted. */
#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <sndfile.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/cli/formats/binary/dense.h"
#include "client/cli/formats/core/module.h"
#include "client/cli/formats/core/samples.h"
#include "client/cli/formats/counts.h"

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
    {SF_FORMAT_PCM_U8, 1, C32_INT8, C32_CI8},
    {SF_FORMAT_PCM_24, 3, C32_FLOAT32, C32_COMPLEX64},
    {SF_FORMAT_PCM_32, 4, C32_FLOAT64, C32_COMPLEX128},
    {0},
};

/* ---- Reading ---- */

/* 8-bit audio is silent at 128. */
static bool centre_bytes(struct reader *reader, void *samples, size_t count)
{
    for (size_t i = 0; i < count << sample_is_complex(reader->type.dtype); i++)
        ((uint8_t *)samples)[i] ^= 0x80;
    return sample_is_whole(reader->type.dtype) || dense_widen_signed(reader, samples, count);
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
    if (reader->location->bits)
        return complain(reader->location, "bits= is for targets");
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
    reader->is_capture = true;
    dense->full_scale = reader->location->units != UNITS_COUNTS && !reader->location->integers;
    if (dense->full_scale && sample_is_whole(reader->type.dtype))
        reader->type.dtype = complex ? C32_COMPLEX64 : C32_FLOAT32;
    if (encoding->subtype == SF_FORMAT_PCM_U8)
        dense->widen = centre_bytes;
    else if (dense->sample_size != c32_dtype_size(reader->type.dtype))
        dense->widen = dense_widen_signed;
    return dense_start(reader);
}

/* ---- Writing ---- */

struct recording {
    SNDFILE *sound;
    int bits;        /* of PCM; 0 for floats */
    double gain;     /* from the samples given to -1..1 */
    int64_t clipped; /* parts beyond full scale */
    double peak;
};

/* Integer samples, and plain copies of them, are counts whose full scale is that of their dtype. 0
 * for any other array. */
static double own_full_scale(const struct writer *writer)
{
    const struct location *location = writer->location;
    c32_dtype dtype =
        location->copied && location->units == UNITS_DEFAULT ? location->copied : writer->given;
    return dtype == C32_UINT8 ? 0 : counts_full_scale(dtype);
}

static int pcm_bits(const struct writer *writer)
{
    const struct location *location = writer->location;
    bool counts = location->units == UNITS_COUNTS || own_full_scale(writer);
    return location->bits ? location->bits : counts ? 16 : 0;
}

/* PCM is rounded here, from floats that are exact. */
static c32_dtype wav_holds(const struct writer *writer, c32_dtype dtype)
{
    return writer_holds_floats(writer, dtype);
}

static const struct encoding *encoding_to_write(const struct writer *writer, int bits)
{
    for (const struct encoding *encoding = encodings;; encoding++) {
        bool floats = encoding->subtype == SF_FORMAT_FLOAT || encoding->subtype == SF_FORMAT_DOUBLE;
        c32_dtype dtype = writer->type.dtype;
        if (bits ? !floats && encoding->size * 8 == (size_t)bits
                 : floats && (encoding->real == dtype || encoding->complex == dtype))
            return encoding;
    }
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

    struct recording *recording = writer->state = calloc(1, sizeof *recording);
    if (!recording)
        return complain(writer->location, "out of memory");
    int bits = recording->bits = pcm_bits(writer);
    recording->gain = writer->location->units == UNITS_COUNTS ? ldexp(1, 1 - bits)
                      : own_full_scale(writer)                ? 1 / own_full_scale(writer)
                                                              : 1;
    const struct encoding *encoding = encoding_to_write(writer, bits);
    bool wide = samples == UNKNOWN_EXTENT ||
                samples * (int64_t)(encoding->size << complex) >= PLACEHOLDER_BYTES;
    SF_INFO info = {.samplerate = (int)rint(rate),
                    .channels = complex ? 2 : (int)channels,
                    .format = (wide ? SF_FORMAT_RF64 : SF_FORMAT_WAV) | encoding->subtype};
    SNDFILE *sound = recording->sound =
        sf_open_fd(dup(fileno(writer->file)), SFM_WRITE, &info, true);
    if (!sound)
        return complain(writer->location, "cannot write: %s", sf_strerror(NULL));
    /* The PEAK chunk has the time in it, and so would make equal results differ. */
    sf_command(sound, wide ? SFC_RF64_AUTO_DOWNGRADE : SFC_SET_ADD_PEAK_CHUNK, NULL, wide);
    return true;
}

/* A PCM count, in the high bits of an int as libsndfile takes it. */
static int quantize(double part, int bits)
{
    double full = (double)(INT64_C(1) << (bits - 1)), count = rint(part * full);
    count = isnan(count) ? 0 : count < -full ? -full : count > full - 1 ? full - 1 : count;
    return (int)((int64_t)count * (INT64_C(1) << (32 - bits)));
}

/* Floats may overshoot full scale a little, or be a phase. Past this size they are in other units,
 * such as counts, whose full scale is not known. Players would clip them to noise. */
enum { LOUDEST = 8 };

static bool check_loudness(const struct writer *writer)
{
    const struct location *location = writer->location;
    double peak = ((const struct recording *)writer->state)->peak;
    /* A stream that is under way may be a recording, and must not be ended for this. */
    bool under_way = writer->written && writer->type.shape[0] == UNKNOWN_EXTENT;
    if (location->units != UNITS_DEFAULT || under_way || peak <= LOUDEST)
        return true;
    return complain(location,
                    "the values reach %g, where WAV's full scale is 1: scale them, or read an "
                    "integer source with ,units=fullscale. Or add ,units=counts here if they are "
                    "16-bit counts, or ,units=fullscale to write them as they are",
                    peak);
}

static bool wav_write(struct writer *writer, const void *samples, size_t count)
{
    struct recording *recording = writer->state;
    c32_dtype dtype = writer->type.dtype;
    size_t total = count << sample_is_complex(dtype);
    size_t size = c32_dtype_size(dtype) >> sample_is_complex(dtype);
    enum { BATCH = 1 << 13 };
    int counts[BATCH];
    for (size_t done = 0, now; done < total; done += now) {
        now = total - done < BATCH ? total - done : BATCH;
        const void *parts = (const char *)samples + done * size;
        for (size_t i = 0; i < now; i++) {
            double part = recording->gain * (size == sizeof(float) ? ((const float *)parts)[i]
                                                                   : ((const double *)parts)[i]);
            if (!(fabs(part) <= 1)) {
                recording->clipped++;
                recording->peak = fmax(recording->peak, fabs(part));
            }
            counts[i] = recording->bits ? quantize(part, recording->bits) : 0;
        }
        sf_count_t wanted = (sf_count_t)(recording->bits ? now : now * size);
        if (wanted != (recording->bits ? sf_write_int(recording->sound, counts, wanted)
                                       : sf_write_raw(recording->sound, parts, wanted)))
            return complain(writer->location, "cannot write: %s", sf_strerror(recording->sound));
    }
    return check_loudness(writer);
}

static bool wav_finish(struct writer *writer)
{
    struct recording *recording = writer->state;
    int64_t parts = writer->written << sample_is_complex(writer->type.dtype);
    /* Counts that are taken for full scale would leave nothing of the signal but its sign. */
    bool ruined = recording->bits && recording->peak > 2 && recording->clipped > parts / 2 &&
                  writer->location->units == UNITS_DEFAULT;
    if (recording->clipped)
        location_say(writer->location,
                     "%s%" PRId64 " values are NaN or beyond full scale, by a factor of up to %g, "
                     "and %s: scale the result to between -1 and 1, or add ,units=counts if they "
                     "are counts",
                     ruined ? "" : "warning: ", recording->clipped, fmax(recording->peak, 1),
                     ruined            ? "would be clipped"
                     : recording->bits ? "were clipped"
                                       : "players will clip them");
    int error = sf_close(recording->sound);
    free(recording);
    return error ? complain(writer->location, "cannot write: %s", sf_error_number(error)) : !ruined;
}

const struct codec module_codec = {wav_open,  dense_read, dense_skip, dense_close,
                                   wav_holds, wav_begin,  wav_write,  wav_finish};
