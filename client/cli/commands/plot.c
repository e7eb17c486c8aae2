/* c32ctl plot: a picture of a file or of one of the server's arrays. */
#include <string.h>

#include "client/cli/base/option.h"
#include "client/cli/base/report.h"
#include "client/cli/base/session.h"
#include "client/cli/commands/commands.h"
#include "client/cli/program/source.h"
#include "client/cli/program/target.h"

static const struct option output_option = {
    "output", 'o', "PICTURE", .help = "the file to write, with its options (plot.png)"};
static const struct option view_option = {"view", .value = "NAME",
                                          .help = "one of the views (values)"};

/* The rate along the first axis that is drawn, which shape= may have made longer or shorter than
 * the source's time axis. 0 if that axis mixes channels with time. */
static double drawn_rate(const struct reader *reader, const struct location *picture, c32_type type)
{
    require(location_reshape(picture, &type));
    int64_t stride = total_samples(&type), channels = reader->channels;
    if (!stride || !channels)
        return 0;
    if (channels == stride) /* axis 0 has extent 1 and is not drawn, so the next axis is time */
        return reader->metadata.sample_rate;
    int axis = 0;
    while (axis < type.rank && type.shape[axis] == 1)
        axis++;
    stride /= axis < type.rank ? type.shape[axis] : 1;
    return stride % channels ? 0 : reader->metadata.sample_rate * (double)channels / (double)stride;
}

static void plot(char **operands)
{
    const char *output = option_text(&output_option), *view = option_text(&view_option);
    struct source source;
    source_open_array(&source, operands[0]);
    const char *path = source.location.path, *slash = path ? strrchr(path, '/') : NULL;
    struct cli_target target = {0};
    output = output ? output : "plot.png";
    target_open(&target, view ? format_text("%s,view=%s", output, view) : output,
                slash  ? slash + 1
                : path ? path
                       : operands[0]);
    if (target.kind != TARGET_FILE || !target.location.format->is_picture)
        die(EXIT_USAGE, "%s is no picture: end it with .png, or add ,format=png", output);

    c32_conn *conn;
    struct remote_array remote = source_load_alone(&source, &conn);
    struct metadata metadata = source.reader.metadata;
    metadata.sample_rate = drawn_rate(&source.reader, &target.location, remote.type);
    target_deliver(conn, &target, &remote, metadata);
    if (json_wanted()) {
        json_t *json = json_of_type("source", operands[0], &remote.type);
        json_object_set_new(json, "target", json_string(as_utf8(output)));
        json_print(json);
    }
    target_close(&target);
    source_close(&source);
}

const struct command plot_command = {
    .name = "plot",
    .operands = "SOURCE [-o PICTURE] [--view NAME]",
    .summary = "Draw a file or one of the server's arrays",
    .least = 1,
    .most = 1,
    .options = OPTIONS(&output_option, &view_option),
    .examples =
        "c32ctl plot capture.sigmf-meta --view waterfall -o waterfall.png\n"
        "c32ctl plot capture.cu8,rate=2.4e6,frequency=100e6 --view spectrum -o fm.png,bins=4096\n"
        "c32ctl plot @image -o image.png,db=40",
    .run = plot,
};
