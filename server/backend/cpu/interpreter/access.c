/* Contiguous elements that need no conversion serve as a register where they are. Others are
 * converted straight from or to the buffer if they are contiguous, and otherwise pass through
 * vm.staging, so that the conversions need not handle strides, nor the copies dtypes. */
#include "server/backend/cpu/interpreter/access.h"

#include <stdlib.h>
#include <string.h>

#include "server/backend/cpu/interpreter/index.h"
#include "server/backend/cpu/interpreter/report.h"

/* Where a block's elements are. */
struct block_address {
    char *buffer;
    size_t size; /* of an element */
    bool strided;
    struct affine affine; /* the whole index if `strided`, else its affine part */
};

static inline void locate(const struct vm *vm, const struct vm_operation *operation,
                          const struct vm_value *values, struct block_address *location)
{
    int buffer = operation->access.buffer;
    location->size = dtypes[operation->access.dtype].size;
    location->strided = index_resolve(vm, &operation->index, values, &location->affine);
    if (buffer >= 0) {
        location->buffer = vm->buffers[buffer];
    } else {
        location->buffer = vm_tile(vm, FIRST_TILE_BUFFER - buffer);
        location->affine.base -= vm->tile_start;
    }
}

static char *first_element(const struct block_address *location)
{
    return location->buffer + location->affine.base * (int64_t)location->size;
}

enum { LEAST_ROW = 4 * VECTOR_LANES }; /* shorter rows are better copied to one register */

/* Whether the block has long rows along axis 0 that are evenly spaced, by *pitch elements. */
static inline bool has_rows(const struct extents *extents, const int64_t *stride, int64_t *pitch)
{
    bool even = extents->count[0] >= LEAST_ROW;
    *pitch = extents->count[0];
    for (int64_t a = 1, rows = 1; a < extents->rank; rows *= extents->count[a++]) {
        *pitch = rows == 1 && extents->count[a] > 1 ? stride[a] : *pitch;
        even &= extents->count[a] == 1 || stride[a] == rows * *pitch;
    }
    return even;
}

/* Loops take whole vectors, so a register in a buffer cannot end with a part of one. */
static inline bool is_register(const struct vm *vm, const struct block_address *location)
{
    return vm->count % VECTOR_LANES == 0 &&
           extents_are_dense(&vm->block.extents, location->affine.stride);
}

/* Whether neighbouring points have elements close by. A transpose that went straight from memory to
 * memory would touch too many cache lines at once. */
static bool is_compact(const struct extents *extents, const int64_t *stride)
{
    int a = 0;
    while (a < extents->rank - 1 && extents->count[a] == 1)
        a++;
    return llabs(stride[a]) <= VECTOR_LANES;
}

struct block_rows access_stored_rows(const struct vm *vm, const struct vm_operation *operation,
                                     const struct vm_value *values)
{
    struct block_address at;
    locate(vm, operation, values, &at);
    struct block_rows rows = {first_element(&at), vm->block.extents.count[0]};
    if (!is_register(vm, &at) &&
        !(at.affine.stride[0] == 1 && has_rows(&vm->block.extents, at.affine.stride, &rows.pitch)))
        rows.first = NULL;
    return rows;
}

/* Points the value at a load's elements, if its readers can take them there. */
static bool leave_in_memory(const struct vm *vm, const struct vm_operation *operation,
                            const struct block_address *location, struct vm_value *value)
{
    const struct extents *extents = &vm->block.extents;
    const int64_t *stride = location->affine.stride;
    if (!operation->is_stable)
        return false;
    bool is_dense = operation->access.as_lanes && is_register(vm, location);
    bool is_rows = !is_dense && operation->may_stay == AS_ROWS &&
                   (stride[0] == 0 || stride[0] == 1) && has_rows(extents, stride, &value->pitch);
    value->in_memory =
        is_rows || (!is_dense && operation->may_stay == AS_STRIDED && is_compact(extents, stride));
    if (!is_dense && !value->in_memory)
        return false;
    value->reg.lanes = first_element(location);
    for (int a = 0; value->in_memory && a < extents->rank; a++)
        value->affine.stride[a] = stride[a];
    int64_t run = is_dense ? vm->count : extents->count[0], size = (int64_t)location->size;
    if ((is_dense || (is_rows && stride[0])) && vm->count <= PREFETCHED_BLOCK)
        for (int64_t row = 0; row * run < vm->count; row++)
            prefetch(value->reg.lanes + (is_dense ? 0 : row * value->pitch * size),
                     operation->access.prefetch_bytes, (size_t)(run * size));
    return true;
}

static void load_dense(const struct vm *vm, const struct vm_operation *operation,
                       const struct block_address *location, const struct vreg *result)
{
    decode_loop *decode = vm->isa->decode[operation->access.dtype];
    const char *elements = first_element(location);
    int whole = vm->count & -VECTOR_LANES;
    decode(result, elements, whole, operation->access.prefetch_bytes);
    if (whole < vm->count) {
        struct vreg rest = vreg_from(result, operation->type, whole);
        memcpy(vm->staging, elements + whole * location->size,
               (size_t)(vm->count - whole) * location->size);
        decode(&rest, vm->staging, VECTOR_LANES, 0);
    }
}

void access_load(const struct vm *vm, const struct vm_operation *operation, struct vm_value *values)
{
    const struct extents *extents = &vm->block.extents;
    struct vm_value *value = &values[operation->value];
    struct vreg *result = &value->reg;
    char *elements = operation->access.as_lanes ? result->lanes : vm->staging;
    struct block_address at;
    locate(vm, operation, values, &at);
    if (!at.strided) {
        const int64_t *offsets =
            index_expand(vm, &operation->index, values, &at.affine, vm->offsets);
        gather_elements(at.size, elements, at.buffer, offsets, vm->count);
    } else if (affine_is_uniform(&at.affine, extents)) {
        gather_elements(at.size, elements, first_element(&at), (int64_t[VECTOR_LANES]){0},
                        VECTOR_LANES);
        result->uniform = true;
    } else if (leave_in_memory(vm, operation, &at, value)) {
        return;
    } else if (extents_are_dense(extents, at.affine.stride)) {
        assert(vm_holds_block(vm, operation->type));
        load_dense(vm, operation, &at, result);
        return;
    } else {
        assert(vm_holds_block(vm, operation->type));
        int64_t dense[MAX_RANK];
        extents_dense_strides(extents, dense);
        strided_copy(extents, &(struct strided_copy){
                                  at.size, elements, dense, first_element(&at), at.affine.stride,
                                  .prefetch_bytes = operation->access.prefetch_bytes});
    }
    if (!operation->access.as_lanes)
        vm->isa->decode[operation->access.dtype](
            result, elements, result->uniform ? VECTOR_LANES : whole_vectors(vm->count), 0);
}

static void store_dense(const struct vm *vm, const struct vm_operation *operation,
                        const struct block_address *location, const struct vreg *value)
{
    encode_loop *encode = vm->isa->encode[operation->access.dtype][operation->type];
    int whole = vm->count & -VECTOR_LANES;
    encode(first_element(location), value, whole);
    if (whole < vm->count) {
        struct vreg rest = vreg_from(value, operation->type, whole);
        encode(vm->staging, &rest, VECTOR_LANES);
        memcpy(first_element(location) + whole * location->size, vm->staging,
               (size_t)(vm->count - whole) * location->size);
    }
}

static void write_elements(const struct vm *vm, const struct vm_operation *operation,
                           const struct vm_value *values, const int32_t *guard)
{
    const struct extents *extents = &vm->block.extents;
    const struct vm_value *value = &values[operation->value];
    struct block_address at;
    locate(vm, operation, values, &at);
    bool nontemporal = operation->access.nontemporal, is_strided = at.strided && !guard;
    const char *elements = value->reg.lanes;
    if (!value->in_memory && (!operation->access.as_lanes || value->reg.uniform)) {
        if (is_strided && !nontemporal && extents_are_dense(extents, at.affine.stride)) {
            store_dense(vm, operation, &at, &value->reg);
            return;
        }
        vm->isa->encode[operation->access.dtype][operation->type](vm->staging, &value->reg,
                                                                  whole_vectors(vm->count));
        elements = vm->staging;
    }
    if (!is_strided) {
        const int64_t *offsets =
            index_expand(vm, &operation->index, values, &at.affine, vm->offsets);
        scatter_elements(at.size, at.buffer, elements, offsets, guard, vm->count);
    } else {
        int64_t dense[MAX_RANK];
        extents_dense_strides(extents, dense);
        strided_copy(extents, &(struct strided_copy){
                                  at.size, first_element(&at), at.affine.stride, elements,
                                  value->in_memory ? value->affine.stride : dense,
                                  .copy_row = nontemporal ? vm->isa->copy_nontemporal : NULL});
    }
}

void access_store(const struct vm *vm, const struct vm_operation *operation,
                  const struct vm_value *values)
{
    const int32_t *guard = NULL;
    if (operation->guard != NONE) {
        const struct vreg *flags = &values[operation->guard].reg;
        if (flags->uniform && !vreg_get(flags, SCALAR_BOOL, 0).b)
            return;
        guard = flags->uniform ? NULL : (const int32_t *)flags->lanes;
    }
    write_elements(vm, operation, values, guard);
    if (operation->access.report != NONE)
        report_store(vm, operation, &values[operation->value].reg, guard);
}
