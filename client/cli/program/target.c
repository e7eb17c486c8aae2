#include "client/cli/program/target.h"

#include "client/cli/base/report.h"
#include "client/cli/base/session.h"
#include "client/cli/formats/location_parser.h"
#include "client/cli/formats/output.h"
#include "client/cli/formats/writer.h"
#include "client/cli/plots/picture.h"
#include "client/cli/program/print.h"

void target_open(struct cli_target *target, const char *text, const char *label)
{
    target->kind = !text ? TARGET_SCREEN : *text == '@' ? TARGET_NAME : TARGET_FILE;
    target->text = text;
    target->label = label;
    if (target->kind != TARGET_FILE)
        return;
    if (!location_parse(text, &target->location))
        quit(EXIT_USAGE);
    const char *paths[] = {target->location.path, target->location.companion};
    for (int i = 0; i < 2; i++)
        if (paths[i] && output_is_taken(paths[i]))
            die(EXIT_USAGE, "two outputs go to %s", paths[i]);
    if (target->location.format->is_picture)
        picture_check(&target->location);
    require(writer_open(&target->writer, &target->location));
    if (json_wanted() && (target->writer.file == stdout || output_is_taken("-")))
        die(EXIT_USAGE, "--json and '%s' cannot share standard output", target->location.path);
}

void target_note(struct cli_target *target, const c32_type *type)
{
    if (!json_wanted())
        return;
    target->json = json_of_type("name", target->label, type);
    if (target->text)
        json_object_set_new(target->json, "target", json_string(as_utf8(target->text)));
}

void target_deliver(c32_conn *conn, struct cli_target *target, const struct remote_array *remote,
                    struct metadata metadata)
{
    target_note(target, &remote->type);
    if (target->kind == TARGET_FILE && target->location.format->is_picture) {
        picture_draw(conn, remote, &target->writer, metadata, target->label);
    } else if (target->kind == TARGET_FILE) {
        download(conn, remote, &target->writer, metadata);
    } else if (target->kind == TARGET_NAME) {
        target->array = remote->array;
    } else if (json_wanted()) {
        json_object_set_new(target->json, "values", json_of_values(conn, remote));
    } else {
        if (target->labelled)
            printf("%s =%c", target->label, remote->type.rank ? '\n' : ' ');
        print_array(conn, remote);
    }
}

void target_close(struct cli_target *target)
{
    location_free(&target->location);
    json_decref(target->json);
}
