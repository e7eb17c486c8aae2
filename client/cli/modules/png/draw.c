/* Draws a figure with cairo. */
#include <cairo.h>
#include <math.h>

#include "client/cli/modules/png/colours.h"
#include "client/cli/modules/png/ticks.h"

enum { /* pixels */
       MARGIN = 16,
       TOP = 44,
       BOTTOM = 58,
       RIGHT = 36,
       GAP = 8,
       TICK = 5,
       BAR_WIDTH = 16,
       SMALL_TEXT = 13,
       LABEL_TEXT = 14,
       TITLE_TEXT = 16,
       X_TICK_ROOM = 76,
       Y_TICK_ROOM = 48,
};
enum { PAPER = 0xffffff, INK = 0x222222, GRID = 0xe4e4e4, BLANK = 0xd9d9d9 };
static const uint32_t TRACE_COLOURS[] = {0x1f62b0, 0xe0761c};

struct box {
    double left, top, width, height;
};

static void set_colour(cairo_t *pen, uint32_t colour, double opacity)
{
    cairo_set_source_rgba(pen, (colour >> 16) / 255.0, (colour >> 8 & 255) / 255.0,
                          (colour & 255) / 255.0, opacity);
}

static double fraction(const struct axis *axis, double value)
{
    return (value / 2 - axis->from / 2) /
           (axis->to / 2 - axis->from / 2); /* halves cannot overflow */
}

/* ---- Text and axes ---- */

static double text_width(cairo_t *pen, const char *text, double size)
{
    cairo_text_extents_t extents;
    cairo_select_font_face(pen, "sans-serif", CAIRO_FONT_SLANT_NORMAL, CAIRO_FONT_WEIGHT_NORMAL);
    cairo_set_font_size(pen, size);
    cairo_text_extents(pen, text, &extents);
    return extents.x_advance;
}

/* The point is at mid-height, and `anchor` of the way along the text. */
static void write_text(cairo_t *pen, const char *text, double size, double x, double y,
                       double anchor)
{
    set_colour(pen, INK, 1);
    cairo_move_to(pen, round(x - anchor * text_width(pen, text, size)), round(y + 0.36 * size));
    cairo_show_text(pen, text);
    cairo_new_path(pen);
}

static void write_upwards(cairo_t *pen, const char *text, double x, double y)
{
    cairo_save(pen);
    cairo_rotate(pen, -M_PI / 2);
    write_text(pen, text, LABEL_TEXT, -y, x, 0.5);
    cairo_restore(pen);
}

static void rule(cairo_t *pen, uint32_t colour, struct box box)
{
    set_colour(pen, colour, 1);
    cairo_rectangle(pen, floor(box.left), floor(box.top), box.width, box.height);
    cairo_fill(pen);
}

static void draw_frame(cairo_t *pen, struct box box)
{
    set_colour(pen, INK, 1);
    cairo_set_line_width(pen, 1);
    cairo_rectangle(pen, box.left - 0.5, box.top - 0.5, box.width + 1, box.height + 1);
    cairo_stroke(pen);
}

/* What a vertical axis takes beside its box. */
static double side_width(cairo_t *pen, const struct ticks *ticks)
{
    double widest = 0;
    for (int i = 0; i < ticks->count; i++)
        widest = fmax(widest, text_width(pen, ticks->tick[i].text, SMALL_TEXT));
    return ceil(GAP + widest + GAP + LABEL_TEXT + MARGIN);
}

static void draw_side(cairo_t *pen, struct box box, const struct ticks *ticks, bool on_left,
                      bool grid)
{
    double edge = on_left ? box.left : box.left + box.width, out = on_left ? -1 : 1;
    for (int i = 0; i < ticks->count; i++) {
        double y = box.top + (1 - ticks->tick[i].position) * box.height;
        if (grid)
            rule(pen, GRID, (struct box){box.left, y, box.width, 1});
        rule(pen, INK, (struct box){edge - on_left * TICK, y, TICK, 1});
        write_text(pen, ticks->tick[i].text, SMALL_TEXT, edge + out * GAP, y, on_left);
    }
    write_upwards(pen, ticks->label,
                  edge + out * (side_width(pen, ticks) - MARGIN - LABEL_TEXT / 2.0),
                  box.top + box.height / 2);
}

static void draw_bottom(cairo_t *pen, struct box box, const struct axis *axis, bool grid)
{
    struct ticks ticks = ticks_choose(axis, (int)box.width / X_TICK_ROOM + 1);
    double edge = box.top + box.height;
    for (int i = 0; i < ticks.count; i++) {
        double x = box.left + ticks.tick[i].position * box.width;
        if (grid)
            rule(pen, GRID, (struct box){x, box.top, 1, box.height});
        rule(pen, INK, (struct box){x, edge, 1, TICK});
        write_text(pen, ticks.tick[i].text, SMALL_TEXT, x, edge + GAP + SMALL_TEXT / 2.0 + 1, 0.5);
    }
    write_text(pen, ticks.label, LABEL_TEXT, box.left + box.width / 2, edge + BOTTOM - MARGIN - 2,
               0.5);
}

/* ---- Contents ---- */

static void draw_trace(cairo_t *pen, struct box box, const struct figure *figure, int index)
{
    const struct trace *trace = &figure->traces[index];
    double spacing = box.width / figure->filled_x;
    bool joined = false;
    for (int i = 0; i < figure->columns; i++) {
        if (isnan(trace->low[i])) {
            joined = false;
            continue;
        }
        double x = box.left + (i + 0.5) * spacing, y[2];
        for (int end = 0; end < 2; end++) { /* up and down in turn, which fills a band evenly */
            double position = fraction(&figure->y, (end + i) % 2 ? trace->high[i] : trace->low[i]);
            y[end] = box.top + (1 - fmin(fmax(position, -100), 100)) * box.height;
        }
        (joined ? cairo_line_to : cairo_move_to)(pen, x, y[0]);
        cairo_line_to(pen, x, y[1]);
        if (spacing > 2 * GAP) { /* few enough to mark each */
            cairo_new_sub_path(pen);
            cairo_arc(pen, x, y[1], 1.2, 0, 2 * M_PI);
            cairo_move_to(pen, x, y[1]);
        }
        joined = true;
    }
    set_colour(pen, TRACE_COLOURS[index], index ? 0.75 : 1);
    cairo_set_line_width(pen, 1.4);
    cairo_set_line_cap(pen, CAIRO_LINE_CAP_ROUND);
    cairo_set_line_join(pen, CAIRO_LINE_JOIN_ROUND);
    cairo_stroke(pen);
}

static void draw_legend(cairo_t *pen, struct box box, const struct figure *figure)
{
    double x = box.left + box.width, y = box.top - 12;
    for (int i = 1; i >= 0 && figure->traces[i].name; i--) {
        write_text(pen, figure->traces[i].name, SMALL_TEXT, x, y, 1);
        x -= text_width(pen, figure->traces[i].name, SMALL_TEXT) + 4 + MARGIN;
        rule(pen, TRACE_COLOURS[i], (struct box){x, y - 1, MARGIN, 3});
        x -= MARGIN;
    }
}

/* Each pixel takes one value, so that no colour appears that is not on the bar. */
static void draw_image(cairo_t *pen, struct box box, const struct figure *figure)
{
    cairo_surface_t *surface = cairo_get_target(pen);
    cairo_surface_flush(surface);
    unsigned char *pixels = cairo_image_surface_get_data(surface);
    for (int y = 0; pixels && y < box.height; y++) {
        uint32_t *out =
            (uint32_t *)(pixels + (y + (int)box.top) * cairo_image_surface_get_stride(surface)) +
            (int)box.left;
        int row = y + 1 == box.height ? figure->rows - 1
                                      : (int)((y + 0.5) / box.height * figure->filled_y);
        for (int x = 0; x < box.width; x++) {
            int column = x + 1 == box.width ? figure->columns - 1
                                            : (int)((x + 0.5) / box.width * figure->filled_x);
            int at = row * figure->columns + column;
            double level = fraction(&figure->scale, figure->levels[at]);
            out[x] = isnan(level)     ? BLANK
                     : figure->phases ? colour_of_phase(figure->phases[at], level)
                                      : colour_of_level(level);
        }
    }
    cairo_surface_mark_dirty(surface);
}

static void draw_bar(cairo_t *pen, struct box box, const struct ticks *ticks, bool of_phase)
{
    for (int y = 0; y < box.height; y++) {
        double level = 1 - (y + 0.5) / box.height;
        rule(pen, of_phase ? colour_of_phase((2 * level - 1) * M_PI, 1) : colour_of_level(level),
             (struct box){box.left, box.top + y, box.width, 1});
    }
    draw_side(pen, box, ticks, false, false);
    draw_frame(pen, box);
}

/* ---- The whole ---- */

static cairo_t *new_pen(double width, double height)
{
    cairo_surface_t *surface =
        cairo_image_surface_create(CAIRO_FORMAT_RGB24, (int)width, (int)height);
    cairo_t *pen = cairo_create(surface);
    cairo_surface_destroy(surface);
    cairo_font_options_t *options = cairo_font_options_create();
    cairo_font_options_set_antialias(options, CAIRO_ANTIALIAS_GRAY);
    cairo_set_font_options(pen, options);
    cairo_font_options_destroy(options);
    rule(pen, PAPER, (struct box){0, 0, width, height});
    return pen;
}

static cairo_status_t write_bytes(void *file, const unsigned char *bytes, unsigned size)
{
    return fwrite(bytes, 1, size, file) == size ? CAIRO_STATUS_SUCCESS : CAIRO_STATUS_WRITE_ERROR;
}

const char *figure_draw(const struct figure *figure, FILE *file)
{
    static const struct axis phase = {"Phase", "°", -180, 180, false};
    bool image = figure->levels;
    struct ticks side = ticks_choose(&figure->y, PLOT_HEIGHT / Y_TICK_ROOM), bar = {0};
    if (image)
        bar = ticks_choose(figure->phases ? &phase : &figure->scale, PLOT_HEIGHT / Y_TICK_ROOM);
    cairo_t *pen = new_pen(1, 1); /* to measure with */
    struct box box = {side_width(pen, &side), TOP, figure->width, PLOT_HEIGHT};
    double width =
        box.left + box.width + (image ? MARGIN + BAR_WIDTH + side_width(pen, &bar) : RIGHT);
    double title_size = TITLE_TEXT * fmin(1, (width - box.left - GAP) /
                                                 (text_width(pen, figure->title, TITLE_TEXT) + 1));
    cairo_destroy(pen);

    pen = new_pen(width, TOP + box.height + BOTTOM);
    write_text(pen, figure->title, title_size, box.left, TOP / 2.0, 0);
    draw_side(pen, box, &side, true, !image);
    draw_bottom(pen, box, &figure->x, !image);
    draw_legend(pen, box, figure);
    draw_frame(pen, box);
    if (image) {
        draw_image(pen, box, figure);
        draw_bar(pen, (struct box){box.left + box.width + MARGIN, TOP, BAR_WIDTH, box.height}, &bar,
                 figure->phases);
    }
    cairo_rectangle(pen, box.left, box.top, box.width, box.height);
    cairo_clip(pen);
    for (int i = 0; i < 2 && figure->traces[i].low; i++)
        draw_trace(pen, box, figure, i);

    cairo_status_t status = cairo_status(pen);
    if (!status)
        status = cairo_surface_write_to_png_stream(cairo_get_target(pen), write_bytes, file);
    cairo_destroy(pen);
    return status ? cairo_status_to_string(status) : NULL;
}
