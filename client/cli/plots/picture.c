#include "client/cli/plots/picture.h"

#include <string.h>

#include "client/cli/base/report.h"
#include "client/cli/base/session.h"
#include "client/cli/formats/core/module.h"
#include "client/cli/plots/axis.h"
#include "client/cli/plots/view.h"

static const struct view *find_view(const char *name)
{
    for (const struct view *view = views; view->name; view++)
        if (!name || strcmp(view->name, name) == 0)
            return view;
    die(EXIT_USAGE, "unknown view '%s' (see 'c32ctl plot --help')", name);
}

static figure_drawer *find_drawer(const struct location *location)
{
    figure_drawer *draw = (figure_drawer *)module_symbol(location, "png", "figure_draw");
    if (!draw)
        quit(EXIT_FAILED);
    return draw;
}

void picture_check(const struct location *location)
{
    find_view(location->style.view);
    find_drawer(location);
}

bool picture_is_of_signal(const struct location *location)
{
    return find_view(location->style.view)->of_signal;
}

/* An index that keeps the longest `count` axes, such as "0, :" for one of (2, 4096). */
static const char *longest_axes(const c32_type *type, int count)
{
    const char *text = "";
    for (int axis = 0; axis < type->rank; axis++) {
        int longer = 0;
        for (int other = 0; other < type->rank; other++)
            longer += type->shape[other] + (other > axis) > type->shape[axis];
        text = format_text("%s%s%s", text, axis ? ", " : "", longer < count ? ":" : "0");
    }
    return text;
}

static c32_type shape_to_draw(const struct location *location, const struct view *view,
                              c32_type type)
{
    require(location_reshape(location, &type));
    c32_type kept = {type.dtype, 0, {1}};
    for (int axis = 0; axis < type.rank; axis++)
        if (type.shape[axis] != 1)
            kept.shape[kept.rank++] = type.shape[axis];
    kept.rank += !kept.rank;
    if (!total_samples(&kept))
        die(EXIT_FAILED, "%s: shape %s has nothing to draw", location->path,
            shape_string(&type).text);
    if (kept.rank > view->most_axes)
        die(EXIT_FAILED,
            "%s: shape %s has too many axes for this view: take a part, as in c32ctl eval 'x[%s]' "
            "x=SOURCE -o %s,view=%s",
            location->path, shape_string(&type).text, longest_axes(&type, view->most_axes),
            location->path, view->name);
    return kept;
}

static const char *printable(const char *text)
{
    char *copy = format_text("%s", as_utf8(text));
    for (char *c = copy; *c; c++)
        *c = (unsigned char)*c < ' ' ? '?' : *c;
    return copy;
}

/* Applies the user's label and span to an axis. `length` is that of the array's axis that it
 * shows, or 0 if it shows none. */
static void apply_caption(struct axis *axis, const struct caption *caption, int64_t length)
{
    if (caption->label)
        *axis = (struct axis){printable(caption->label), NULL, axis->from, axis->to, axis->whole};
    if (caption->from == caption->to)
        return;
    double half = length > 1 ? (caption->to - caption->from) / (double)(length - 1) / 2 : 0;
    *axis = (struct axis){axis->label, axis->unit, caption->from - half, caption->to + half, false};
}

void picture_draw(c32_conn *conn, const struct remote_array *remote, struct writer *writer,
                  struct metadata metadata, const char *name)
{
    const struct location *location = writer->location;
    const struct style *style = &location->style;
    const struct view *view = find_view(style->view);
    struct subject subject = {conn, remote->array, shape_to_draw(location, view, remote->type),
                              location_metadata(location, metadata), style};
    struct figure figure = {.title = printable(style->title ? style->title : name),
                            .width = PLOT_WIDTH};
    view->make(&subject, &figure);

    const c32_type *type = &subject.type;
    bool indexed = view->make == view_values || view->make == view_phase;
    apply_caption(&figure.x, &style->x, indexed ? type->shape[type->rank - 1] : 0);
    if (indexed && type->rank == 2) {
        figure.y = axis_reversed(figure.y);
        apply_caption(&figure.y, &style->y, type->shape[0]);
        figure.y = axis_reversed(figure.y);
    } else {
        apply_caption(&figure.y, &style->y, 0);
    }
    const char *failure = find_drawer(location)(&figure, writer->file);
    if (failure)
        die(EXIT_FAILED, "%s: cannot draw: %s", location->path, failure);
}
