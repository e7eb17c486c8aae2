/* Captures and annotations are intervals of a recording. Each becomes the interval of the
 * result's samples whose positions fall within it. Unknown fields are copied as they are. */
#include "client/cli/formats/sigmf/origin.h"

#include <math.h>
#include <stdlib.h>

#include "client/cli/formats/sigmf/datetime.h"

#define START "core:sample_start"
#define COUNT "core:sample_count"
#define FREQUENCY "core:frequency"
#define GLOBAL_INDEX "core:global_index"
#define LOWER_EDGE "core:freq_lower_edge"
#define UPPER_EDGE "core:freq_upper_edge"
#define UNPLACED "c32:sources"

static const double ROUNDING = 1e-6; /* of a sample: far more than a step's error adds up to */

struct span {
    double begin, end;
};

/* A capture or an annotation, and its position in the result. */
struct placed {
    const struct origin *origin;
    json_t *item; /* the origin's; NULL for the capture of a recording that has none */
    struct span span;
    size_t order;
};

/* The state of origin_carry. `placed` holds first the captures, and then the annotations. */
struct carrying {
    const struct writer *writer;
    double length; /* of the result */
    struct placed *placed;
    size_t count;
};

/* ---- The recording ---- */

static json_t *part_of(const struct origin *origin, const char *key)
{
    return json_object_get(origin->reader->sigmf, key);
}

static double number_of(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

/* Some recorders count samples from core:offset, and others from 0. */
static double first_index(const struct origin *origin)
{
    double offset = number_of(part_of(origin, "global"), "core:offset");
    const json_t *first = json_array_get(part_of(origin, "captures"), 0);
    first = first ? first : json_array_get(part_of(origin, "annotations"), 0);
    return number_of(first, START) >= offset ? offset : 0;
}

static double start_of(const struct origin *origin, const json_t *item)
{
    return item ? number_of(item, START) - first_index(origin) : 0;
}

static size_t capture_index(const struct origin *origin, double position)
{
    const json_t *captures = part_of(origin, "captures");
    size_t low = 0;
    for (size_t high = json_array_size(captures); high - low > 1;) {
        size_t middle = (low + high) / 2;
        *(start_of(origin, json_array_get(captures, middle)) <= position ? &low : &high) = middle;
    }
    return low;
}

static json_t *capture_at(const struct origin *origin, double position)
{
    return json_array_get(part_of(origin, "captures"), capture_index(origin, position));
}

static double capture_end(const struct origin *origin, size_t index)
{
    const json_t *next = json_array_get(part_of(origin, "captures"), index + 1);
    return next ? start_of(origin, next) : INFINITY;
}

/* ---- Positions ---- */

/* The first sample of the result that lies past the start of the recording's sample at
 * `position`. */
static double sample_after(const struct origin *origin, double position)
{
    double sample = (position - origin->first) / origin->step;
    return origin->step > 0 ? ceil(sample - ROUNDING) : floor(sample + ROUNDING) + 1;
}

/* Maps an interval of the recording to one of the result, which may be empty after decimation.
 * False if the result covers none of it. */
static bool move_span(const struct carrying *carrying, const struct origin *origin,
                      struct span *span)
{
    if (span->begin >= origin->end || (span->end <= origin->begin && span->begin < origin->begin))
        return false;
    double a = sample_after(origin, fmax(span->begin, origin->begin));
    double b = sample_after(origin, fmin(span->end, origin->end));
    *span = (struct span){fmax(fmin(a, b), 0), fmin(fmax(a, b), carrying->length)};
    return span->begin < span->end || (a == b && a >= 0 && a < carrying->length);
}

/* Whether the result has the whole of one recording, sample for sample. */
static bool is_unmoved(const struct carrying *carrying)
{
    const struct origin *origin = carrying->writer->metadata.origins;
    return origin && !origin->next && origin->located && origin->first == 0 && origin->step == 1 &&
           origin->begin <= 0 && origin->end >= carrying->length &&
           carrying->length == (double)origin->reader->file_length;
}

static void add_placed(struct carrying *carrying, const struct origin *origin, json_t *item,
                       struct span span)
{
    carrying->placed[carrying->count] = (struct placed){origin, item, span, carrying->count};
    carrying->count++;
}

static int compare_starts(const void *left, const void *right)
{
    const struct placed *a = left, *b = right;
    if (a->span.begin != b->span.begin)
        return a->span.begin < b->span.begin ? -1 : 1;
    return (a->order > b->order) - (a->order < b->order);
}

static void set_count(json_t *object, const char *key, double count)
{
    json_object_set_new(object, key, json_integer((json_int_t)fmin(fmax(count, 0), 0x1p62)));
}

static void set_real(json_t *object, const char *key, double value)
{
    if (!json_is_number(json_object_get(object, key)) || number_of(object, key) != value)
        json_object_set_new(object, key, json_real(value));
}

/* ---- Frequencies ---- */

/* The centre frequency of a capture's samples in the result. 0 if it is not known. */
static double new_frequency(const struct writer *writer, const struct origin *origin,
                            const json_t *capture)
{
    if (writer->location->frequency || !origin->keeps_frequency)
        return writer->location->frequency;
    double given = origin->reader->location->frequency;
    return given ? given : number_of(capture, FREQUENCY);
}

static void retune_capture(const struct writer *writer, const struct origin *origin,
                           json_t *capture)
{
    double frequency = new_frequency(writer, origin, capture);
    if (frequency)
        set_real(capture, FREQUENCY, frequency);
    else if (!origin->keeps_frequency)
        json_object_del(capture, FREQUENCY);
}

/* Edges are radio frequencies, which stay true whatever the program mixes. They move only if the
 * centre is relabelled, or the spectrum is mirrored about it. */
static void retune_annotation(const struct writer *writer, const struct origin *origin,
                              json_t *annotation)
{
    const json_t *capture = capture_at(origin, start_of(origin, annotation));
    double old = number_of(capture, FREQUENCY), new = new_frequency(writer, origin, capture);
    double lower = number_of(annotation, LOWER_EDGE) - old;
    double upper = number_of(annotation, UPPER_EDGE) - old;
    if (!origin->keeps_frequency || (old == new && !origin->mirrored) ||
        !json_is_number(json_object_get(annotation, LOWER_EDGE)) ||
        !json_is_number(json_object_get(annotation, UPPER_EDGE)))
        return;
    set_real(annotation, LOWER_EDGE, origin->mirrored ? new - upper : new + lower);
    set_real(annotation, UPPER_EDGE, origin->mirrored ? new - lower : new + upper);
}

/* ---- Captures ---- */

/* A copy of the capture, with its timestamp moved to another position in the recording. */
static json_t *copy_capture(const struct writer *writer, const struct origin *origin, json_t *old,
                            double position)
{
    json_t *capture = json_is_object(old) ? json_copy(old) : json_pack("{si}", START, 0);
    json_object_del(capture, "core:header_bytes");
    retune_capture(writer, origin, capture);
    double samples = position - start_of(origin, old), rate = origin->reader->metadata.sample_rate;
    const char *time = json_string_value(json_object_get(old, "core:datetime"));
    struct datetime shifted;
    if (!time || !samples)
        return capture;
    if (rate && datetime_shift(time, samples / rate, &shifted)) {
        json_object_set_new(capture, "core:datetime", json_string(shifted.text));
    } else {
        location_say(writer->location, "warning: left out the time %s: to move it %g samples, %s",
                     time, samples, rate ? "it must be as in RFC 3339" : "the source needs rate=");
        json_object_del(capture, "core:datetime");
    }
    return capture;
}

/* Captures cannot overlap, so where recordings do, the earlier source wins. */
static bool is_covered(const struct carrying *carrying, const struct origin *later, double sample)
{
    const struct origin *origin = carrying->writer->metadata.origins;
    for (; origin != later; origin = origin->next) {
        struct span all = {-INFINITY, INFINITY};
        if (origin->located && move_span(carrying, origin, &all) && all.begin <= sample &&
            sample < all.end)
            return true;
    }
    return false;
}

static void place_captures(struct carrying *carrying, const struct origin *origin)
{
    const json_t *captures = part_of(origin, "captures");
    for (size_t i = 0; i == 0 || i < json_array_size(captures); i++) {
        json_t *capture = json_array_get(captures, i);
        struct span span = {i ? start_of(origin, capture) : -INFINITY, capture_end(origin, i)};
        if (move_span(carrying, origin, &span) && span.begin < span.end &&
            !is_covered(carrying, origin, span.begin))
            add_placed(carrying, origin, capture, span);
    }
}

static bool counts_globally(const struct origin *origin)
{
    const json_t *captures = part_of(origin, "captures");
    return json_object_get(json_array_get(captures, 0), GLOBAL_INDEX) ||
           json_object_get(json_array_get(captures, json_array_size(captures) - 1), GLOBAL_INDEX);
}

static json_t *move_capture(const struct writer *writer, const struct placed *placed, double sample)
{
    const struct origin *origin = placed->origin;
    double position = origin->first + sample * origin->step;
    json_t *capture = copy_capture(writer, origin, placed->item, position);
    const json_t *index = json_object_get(capture, GLOBAL_INDEX);
    double global = index ? json_number_value(index) : number_of(capture, START);
    global += position - start_of(origin, placed->item);
    /* It counts at the new rate, so that the gaps between captures keep their durations. */
    if (origin->step > 0 && (index || counts_globally(origin)))
        set_count(capture, GLOBAL_INDEX, rint(global / origin->step));
    else
        json_object_del(capture, GLOBAL_INDEX);
    set_count(capture, START, sample);
    return capture;
}

/* A result whose samples have no positions still gets the time of the first sample that went
 * into it. */
static json_t *only_capture(const struct writer *writer)
{
    const struct origin *origin = writer->metadata.origins;
    double frequency = writer->metadata.frequency;
    if (!origin)
        return json_pack("{si, so*}", START, 0, FREQUENCY, frequency ? json_real(frequency) : NULL);
    json_t *capture =
        copy_capture(writer, origin, capture_at(origin, origin->begin), origin->begin);
    json_object_del(capture, GLOBAL_INDEX);
    set_count(capture, START, 0);
    return capture;
}

static void move_captures(struct carrying *carrying, json_t *captures)
{
    const struct writer *writer = carrying->writer;
    carrying->count = 0;
    for (const struct origin *origin = writer->metadata.origins; origin; origin = origin->next)
        if (origin->located)
            place_captures(carrying, origin);
    qsort(carrying->placed, carrying->count, sizeof *carrying->placed, compare_starts);
    /* The first also covers any padding, or the start of a filter's output. */
    for (size_t i = 0; i < carrying->count; i++)
        json_array_append_new(captures, move_capture(writer, &carrying->placed[i],
                                                     i ? carrying->placed[i].span.begin : 0));
    if (!carrying->count)
        json_array_append_new(captures, only_capture(writer));
}

/* ---- Annotations ---- */

static void place_annotations(struct carrying *carrying, const struct origin *origin)
{
    const json_t *annotations = part_of(origin, "annotations");
    for (size_t i = 0; i < json_array_size(annotations); i++) {
        json_t *annotation = json_array_get(annotations, i);
        double start = start_of(origin, annotation);
        struct span span = {start, json_object_get(annotation, COUNT)
                                       ? start + number_of(annotation, COUNT)
                                       : capture_end(origin, capture_index(origin, start))};
        if (json_is_object(annotation) && move_span(carrying, origin, &span))
            add_placed(carrying, origin, annotation, span);
    }
}

/* Whether `seen` has the annotation already, as when one recording is bound to two names. */
static bool is_repeat(json_t *seen, const json_t *annotation)
{
    char *key = json_dumps(annotation, JSON_SORT_KEYS);
    bool repeat = key && json_object_get(seen, key);
    json_object_set_new(seen, key, json_true());
    free(key);
    return repeat;
}

static void move_annotations(struct carrying *carrying, json_t *annotations)
{
    const struct origin *origins = carrying->writer->metadata.origins;
    carrying->count = 0;
    for (const struct origin *origin = origins; origin; origin = origin->next)
        if (origin->located)
            place_annotations(carrying, origin);
    qsort(carrying->placed, carrying->count, sizeof *carrying->placed, compare_starts);
    json_t *seen = json_object();
    for (size_t i = 0; i < carrying->count; i++) {
        const struct placed *placed = &carrying->placed[i];
        json_t *annotation = json_copy(placed->item);
        retune_annotation(carrying->writer, placed->origin, annotation);
        set_count(annotation, START, placed->span.begin);
        if (number_of(annotation, COUNT) > 0)
            set_count(annotation, COUNT, fmax(placed->span.end - placed->span.begin, 1));
        if (!origins->next || !is_repeat(seen, annotation))
            json_array_append(annotations, annotation);
        json_decref(annotation);
    }
    json_decref(seen);
}

/* ---- Assembling the metadata ---- */

static void copy_unmoved(const struct writer *writer, json_t *captures, json_t *annotations)
{
    const struct origin *origin = writer->metadata.origins;
    const json_t *old = part_of(origin, "captures");
    for (size_t i = 0; i == 0 || i < json_array_size(old); i++) {
        json_t *capture = json_array_get(old, i);
        json_array_append_new(captures,
                              copy_capture(writer, origin, capture, start_of(origin, capture)));
    }
    old = part_of(origin, "annotations");
    for (size_t i = 0; i < json_array_size(old); i++) {
        json_t *annotation = json_copy(json_array_get(old, i));
        retune_annotation(writer, origin, annotation);
        json_array_append_new(annotations, annotation);
    }
}

/* The object's list under that key, which is made if need be. */
static json_t *list_under(json_t *object, const char *key)
{
    if (!json_object_get(object, key))
        json_object_set_new(object, key, json_array());
    return json_object_get(object, key);
}

static void declare_extension(json_t *global, json_t *extension)
{
    json_t *declared = list_under(global, "core:extensions");
    for (size_t i = 0; i < json_array_size(declared); i++)
        if (json_equal(json_object_get(json_array_get(declared, i), "name"),
                       json_object_get(extension, "name")))
            return;
    json_array_append(declared, extension);
}

/* If captures and annotations cannot be mapped to the result, they are kept under another key,
 * so that none is lost. */
static void keep_unplaced(const struct writer *writer, const struct origin *origin, json_t *global)
{
    if (!json_array_size(part_of(origin, "annotations")) &&
        json_array_size(part_of(origin, "captures")) < 2)
        return;
    json_t *extension = json_pack("{ss, ss, sb}", "name", "c32", "version", "1.0.0", "optional", 1);
    declare_extension(global, extension);
    json_decref(extension);
    json_array_append_new(list_under(global, UNPLACED),
                          json_pack("{sO*, sO*, sO*}", "core:sample_rate",
                                    json_object_get(part_of(origin, "global"), "core:sample_rate"),
                                    "captures", part_of(origin, "captures"), "annotations",
                                    part_of(origin, "annotations")));
    location_say(writer->location,
                 "warning: the program does not say where the samples of %s go, so its annotations "
                 "and captures are kept under the global field " UNPLACED,
                 origin->reader->location->path);
}

static void carry_globals(const struct carrying *carrying, json_t *global)
{
    const struct origin *origins = carrying->writer->metadata.origins;
    for (const struct origin *origin = origins; origin; origin = origin->next) {
        json_t *own = json_deep_copy(part_of(origin, "global"));
        const json_t *extensions = json_object_get(own, "core:extensions");
        json_object_update_missing(global, own);
        for (size_t i = 0; origin != origins && i < json_array_size(extensions); i++)
            declare_extension(global, json_array_get(extensions, i));
        json_decref(own);
        if (!origin->located)
            keep_unplaced(carrying->writer, origin, global);
    }
    static const char *const of_old_dataset[] = {"core:sample_rate", "core:sha512", "core:dataset",
                                                 "core:trailing_bytes", "core:metadata_only"};
    for (size_t i = 0; i < sizeof of_old_dataset / sizeof *of_old_dataset; i++)
        json_object_del(global, of_old_dataset[i]);
    if (!is_unmoved(carrying))
        json_object_del(global, "core:offset");
}

json_t *origin_carry(const struct writer *writer)
{
    const struct origin *origins = writer->metadata.origins;
    size_t most = 1;
    for (const struct origin *origin = origins; origin; origin = origin->next)
        most += 1 + json_array_size(part_of(origin, "captures")) +
                json_array_size(part_of(origin, "annotations"));
    struct carrying carrying = {writer, writer->type.rank ? (double)writer->type.shape[0] : 1,
                                calloc(most, sizeof *carrying.placed), 0};
    json_t *root =
        carrying.placed ? json_pack("{s{}, s[], s[]}", "global", "captures", "annotations") : NULL;
    json_t *captures = json_object_get(root, "captures");
    json_t *annotations = json_object_get(root, "annotations");
    if (root && is_unmoved(&carrying)) {
        copy_unmoved(writer, captures, annotations);
    } else if (root) {
        move_captures(&carrying, captures);
        move_annotations(&carrying, annotations);
    }
    if (root && origins) {
        carry_globals(&carrying, json_object_get(root, "global"));
        json_object_update_missing(root, origins->reader->sigmf);
    }
    free(carrying.placed);
    return root;
}
