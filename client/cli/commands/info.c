/* c32ctl info: what a file or one of the server's arrays holds. */
#include <inttypes.h>
#include <math.h>

#include "client/cli/base/option.h"
#include "client/cli/base/progress.h"
#include "client/cli/base/query.h"
#include "client/cli/base/report.h"
#include "client/cli/base/session.h"
#include "client/cli/commands/commands.h"
#include "client/cli/formats/core/samples.h"
#include "client/cli/formats/reader.h"
#include "client/cli/program/source.h"
#include "kernels/half_range.h"

/* Statistics of the finite samples, and counts of the others. A sample with a NaN part counts as
 * NaN only. */
struct summary {
    double peak, largest_part;
    double energy; /* divided by largest_part squared, so that it cannot overflow */
    int64_t nans, infinities;
};

static void add_sample(struct summary *summary, struct sample value)
{
    if (!isfinite(value.real) || !isfinite(value.imag)) {
        ++*(isnan(value.real) || isnan(value.imag) ? &summary->nans : &summary->infinities);
        return;
    }
    double real = fabs(value.real), imag = fabs(value.imag), part = real > imag ? real : imag;
    if (part > summary->largest_part) {
        summary->energy *= pow(summary->largest_part / part, 2);
        summary->largest_part = part;
    }
    if (real + imag > summary->peak)
        summary->peak = fmax(summary->peak, hypot(real, imag));
    if (part > 0)
        summary->energy +=
            pow(real / summary->largest_part, 2) + pow(imag / summary->largest_part, 2);
}

/* Computed locally and in constant memory, so that a file of any size needs no server. */
static struct summary summarise_file(struct reader *reader)
{
    struct summary summary = {0};
    _Alignas(16) char samples[1 << 16];
    size_t size = c32_dtype_size(reader->type.dtype), most = sizeof samples / size;
    int64_t total = total_samples(&reader->type), done = 0;
    for (size_t got = most; got == most; done += (int64_t)got) {
        progress_show("MiB read", done * (int64_t)size >> 20,
                      total < 0 ? total : total * (int64_t)size >> 20);
        require(reader_read(reader, samples, most, &got));
        for (size_t i = 0; i < got; i++)
            add_sample(&summary, sample_get(reader->type.dtype, samples, i, 0));
    }
    progress_clear();
    if (total == UNKNOWN_EXTENT)
        reader->type.shape[0] = done ? done / row_samples(&reader->type) : 0;
    return summary;
}

static struct summary summarise_array(c32_conn *conn, const struct remote_array *remote)
{
    if (!total_samples(&remote->type))
        return (struct summary){0};
    const double *results =
        query(conn, remote->array,
              format_text(
                  "v = astype(x, %s); good = where(isfinite(v), v, 0)\n"
                  "part = max(maximum(abs(real(good)), abs(imag(good))))\n"
                  "energy = sum(abs2(good / where(part > 0, part, 1)))\n"
                  "stack([max(abs(good)), part, energy, sum(isnan(v)), sum(isinf(v) & ~isnan(v))])",
                  sample_is_complex(remote->type.dtype) ? "complex128" : "float64"));
    return (struct summary){results[0], results[1], results[2], (int64_t)results[3],
                            (int64_t)results[4]};
}

static void report(const char *source, const c32_type *type, struct metadata metadata,
                   int64_t channels, struct summary summary)
{
    int64_t count = total_samples(type), finite = count - summary.nans - summary.infinities;
    int64_t bytes = count * (int64_t)c32_dtype_size(type->dtype);
    double part = summary.largest_part,
           rms = finite ? part * sqrt(summary.energy / (double)finite) : 0;
    bool fits = part < C32_HALF_OVERFLOW && (part >= C32_HALF_LEAST_PEAK || !part);
    if (json_wanted()) {
        json_t *json = json_of_type("source", source, type);
        json_object_update_new(
            json,
            json_pack("{sI, so?, so?, sI, sI, sb, so*, so*}", "bytes", (json_int_t)bytes, "peak",
                      json_real(summary.peak), "rms", json_real(rms), "nans",
                      (json_int_t)summary.nans, "infinities", (json_int_t)summary.infinities,
                      "fits_complex32", fits, "rate",
                      metadata.sample_rate ? json_real(metadata.sample_rate) : NULL, "frequency",
                      metadata.frequency ? json_real(metadata.frequency) : NULL));
        json_print(json);
        return;
    }
    printf("dtype        %s\nshape        %s\nsize         %s\n", c32_dtype_name(type->dtype),
           shape_string(type).text, bytes_text(bytes));
    if (metadata.sample_rate)
        printf("sample rate  %.12g Hz, for %.6g s\n", metadata.sample_rate,
               channels ? (double)count / (double)channels / metadata.sample_rate : 0);
    if (metadata.frequency)
        printf("frequency    %.12g Hz\n", metadata.frequency);
    printf("peak         %.6g\nRMS          %.6g\nNaN          %" PRId64 "\ninfinite     %" PRId64
           "\n",
           summary.peak, rms, summary.nans, summary.infinities);
    printf("complex32    %s\n", fits ? "fits"
                                     : format_text("takes an exponent: the values are too %s",
                                                   part > 1 ? "large" : "small"));
}

static void info(char **operands)
{
    struct source source;
    source_open_array(&source, operands[0]);
    if (source.kind == SOURCE_FILE) {
        struct summary summary = summarise_file(&source.reader);
        report(operands[0], &source.reader.type, source.reader.metadata, source.reader.channels,
               summary);
    } else {
        c32_conn *conn;
        struct remote_array remote = source_load_alone(&source, &conn);
        report(operands[0], &remote.type, (struct metadata){0}, 0, summarise_array(conn, &remote));
    }
    source_close(&source);
}

const struct command info_command = {
    .name = "info",
    .operands = "SOURCE",
    .summary = "Describe a file or one of the server's arrays",
    .least = 1,
    .most = 1,
    .examples = "c32ctl info scan.h5:/kspace\n"
                "c32ctl --json info @image",
    .run = info,
};
