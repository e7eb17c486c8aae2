#include "client/cli/formats/binary/column_major.h"

#include <string.h>

enum { TILE_ROWS = 32 }; /* moved together, to use whole cache lines */

struct tile {
    char *rows;
    size_t stride;
    int64_t width, height;
    bool writing;
};

/* Copies one tile: `width` elements of each of `height` rows, starting at the current position. */
static void move_tile(const struct column_major *columns, struct tile tile)
{
    const c32_type *type = &columns->type;
    int64_t index[C32_MAX_RANK] = {0}, step[C32_MAX_RANK] = {0}, at = 0, first = columns->position;
    for (int axis = 0; axis < type->rank; axis++)
        step[axis] = axis ? step[axis - 1] * type->shape[axis - 1] : 1;
    for (int axis = type->rank; axis-- > 0; first /= type->shape[axis]) {
        index[axis] = first % type->shape[axis];
        at += index[axis] * step[axis];
    }
    for (int64_t i = 0; i < tile.width; i++) {
        for (int64_t row = 0; row < tile.height; row++) {
            char *in_row = tile.rows + (row * tile.width + i) * tile.stride;
            char *in_column = columns->data + (at + row) * columns->size;
            memcpy(tile.writing ? in_column : in_row, tile.writing ? in_row : in_column,
                   columns->size);
        }
        for (int axis = type->rank - 1; axis > 0; axis--) {
            at += step[axis];
            if (++index[axis] < type->shape[axis])
                break;
            at -= index[axis] * step[axis];
            index[axis] = 0;
        }
    }
}

static size_t move(struct column_major *columns, struct tile tile, size_t count)
{
    int64_t row = row_samples(&columns->type),
            left = total_samples(&columns->type) - columns->position;
    size_t moved = (uint64_t)left < count ? (size_t)left : count;
    for (left = (int64_t)moved; left > 0; left -= tile.height * tile.width) {
        int64_t rest_of_row = row - columns->position % row;
        tile.width = left < rest_of_row ? left : rest_of_row;
        tile.height = tile.width < row ? 1 : left / row < TILE_ROWS ? left / row : TILE_ROWS;
        move_tile(columns, tile);
        tile.rows += tile.height * tile.width * tile.stride;
        columns->position += tile.height * tile.width;
    }
    return moved;
}

size_t column_major_read(struct column_major *columns, void *rows, size_t stride, size_t count)
{
    return move(columns, (struct tile){rows, stride, .writing = false}, count);
}

void column_major_write(struct column_major *columns, const void *rows, size_t stride, size_t count)
{
    move(columns, (struct tile){(char *)rows, stride, .writing = true}, count);
}
