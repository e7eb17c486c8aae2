/* Contiguous elements are converted straight from or to the buffer. All others pass through
 * vm.staging, so that the conversions need not handle strides, nor the copies dtypes. */
#include "server/backend/cpu/interpreter/access.h"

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

static void locate(const struct vm *vm, const struct vm_operation *operation,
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
    decode_loop *decode = vm->isa->decode[operation->access.dtype];
    struct vreg *result = &values[operation->value].reg;
    struct block_address at;
    locate(vm, operation, values, &at);
    if (!at.strided) {
        index_expand(vm, &operation->index, values, &at.affine, vm->offsets);
        gather_elements(at.size, vm->staging, at.buffer, vm->offsets, vm->count);
    } else if (affine_is_uniform(&at.affine, extents)) {
        gather_elements(at.size, vm->staging, first_element(&at), (int64_t[VECTOR_LANES]){0},
                        VECTOR_LANES);
        result->uniform = true;
    } else if (extents_are_dense(extents, at.affine.stride)) {
        load_dense(vm, operation, &at, result);
        return;
    } else {
        int64_t dense[MAX_RANK];
        extents_dense_strides(extents, dense);
        strided_copy(extents, &(struct strided_copy){
                                  at.size, vm->staging, dense, first_element(&at), at.affine.stride,
                                  .prefetch_bytes = operation->access.prefetch_bytes});
    }
    decode(result, vm->staging, result->uniform ? VECTOR_LANES : whole_vectors(vm->count), 0);
}

static void write_elements(const struct vm *vm, const struct vm_operation *operation,
                           const struct vm_value *values, const int32_t *guard)
{
    const struct extents *extents = &vm->block.extents;
    encode_loop *encode = vm->isa->encode[operation->access.dtype][operation->type];
    struct vreg value = values[operation->value].reg;
    struct block_address at;
    locate(vm, operation, values, &at);
    bool nontemporal = operation->access.nontemporal;
    if (at.strided && !guard && !nontemporal && extents_are_dense(extents, at.affine.stride)) {
        int whole = vm->count & -VECTOR_LANES;
        encode(first_element(&at), &value, whole);
        if (whole < vm->count) {
            struct vreg rest = vreg_from(&value, operation->type, whole);
            encode(vm->staging, &rest, VECTOR_LANES);
            memcpy(first_element(&at) + whole * at.size, vm->staging,
                   (size_t)(vm->count - whole) * at.size);
        }
        return;
    }
    encode(vm->staging, &value, whole_vectors(vm->count));
    if (at.strided && !guard) {
        int64_t dense[MAX_RANK];
        extents_dense_strides(extents, dense);
        strided_copy(extents, &(struct strided_copy){
                                  at.size, first_element(&at), at.affine.stride, vm->staging, dense,
                                  .copy_row = nontemporal ? vm->isa->copy_nontemporal : NULL});
    } else {
        index_expand(vm, &operation->index, values, &at.affine, vm->offsets);
        scatter_elements(at.size, at.buffer, vm->staging, vm->offsets, guard, vm->count);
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
        guard = flags->uniform ? NULL : (const int32_t *)flags->part[0];
    }
    write_elements(vm, operation, values, guard);
    if (operation->access.report != NONE)
        report_store(vm, operation, &values[operation->value].reg, guard);
}
