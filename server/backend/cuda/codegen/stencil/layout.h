/* How a stencil kernel is laid out on a GPU: the box that a block takes, the tiles in its shared
 * memory, and the patch that a thread takes of each. kernels/stencil/stencil.cuh explains these
 * terms. A layout is a plain value that points into its kernel, and any thread may choose one. */
#pragma once

#include "server/compiler/plan/plan.h"

enum { BOX_Z, BOX_Y, BOX_X, BOX_AXES };
enum { MAX_STENCIL_STAGES = 12, STENCIL_THREADS = 128 };

struct stencil_stage {
    const struct kernel *kernel;
    int64_t extent[BOX_AXES]; /* the points that a block computes */
    int patch_rows, patch_width;
    int64_t shared_offset;
};

struct stencil_layout {
    int loop[BOX_AXES]; /* may be NONE, except along X */
    /* In the order that they run: a tile follows its own tiles, and the last stage stores. */
    struct stencil_stage stages[MAX_STENCIL_STAGES];
    int stage_count;
    int64_t shared_bytes, blocks;
    int resident;      /* blocks on a multiprocessor */
    double redundancy; /* as target.tile_redundancy gives */
};

/* `width` is that of the last stage's vectors. Returns false if no layout fits. */
bool stencil_choose_layout(const struct target *target, const struct kernel *kernel, int width,
                           struct stencil_layout *layout);

/* For target.tile_redundancy. */
double stencil_redundancy(const struct target *target, const struct kernel *kernel);

/* The rows and columns of a window's plane that are unrolled. */
struct window_chunk {
    int64_t rows, columns;
};
struct window_chunk stencil_window_chunk(const struct stencil_layout *layout,
                                         const struct tile_window *window);

/* The entry of a list that has one for each loop, along an axis of the box. */
static inline int64_t along_box(const struct stencil_layout *layout, const int64_t *list, int axis,
                                int64_t otherwise)
{
    return layout->loop[axis] == NONE ? otherwise : list[layout->loop[axis]];
}
