/* How the routines of routines.def become launches and library calls. Each has a file under this
 * folder, which defines routine_write_NAME. Its device code is in kernels/routines/, or for
 * matrices in kernels/linalg/. All of this runs inside the arena_guard of recipe_write, on that
 * thread, and the arena owns what it makes. */
#pragma once

#include "kernels/routines/sizes.h"
#include "server/backend/cuda/codegen/launch.h"

/* One call, while it is written into a recipe. */
struct routine_writer {
    struct arena *arena;
    struct recipe *recipe;
    const struct target *target;
    const struct routine_call *call;
    const union routine_attributes *attributes;
    enum dtype dtype;       /* of the first operand */
    size_t workspace_bytes; /* that this call has taken */
};

/* Appends the actions of a call to the recipe, and raises its workspace_bytes. */
void routine_write(struct arena *arena, struct recipe *recipe, const struct target *target,
                   const struct routine_call *call);

#define ROUTINE(name, ...) void routine_write_##name(struct routine_writer *writer);
#include "server/compiler/program/routines.def"
#undef ROUTINE

/* ---- For the routines' files ---- */

static inline struct address routine_operand(const struct routine_writer *writer, int which)
{
    return plan_address(writer->call->operands.items[which]);
}

static inline struct address routine_result(const struct routine_writer *writer, int which)
{
    return plan_address(writer->call->results.items[which]);
}

static inline const int64_t *routine_extents(const struct routine_writer *writer, int operand)
{
    return writer->call->shapes.items[operand]->extent;
}

/* Room for `count` elements of `size` bytes, uninitialised, until the call's last action. */
struct address routine_workspace(struct routine_writer *writer, int64_t count, size_t size);

struct pointer_argument {
    const char *type; /* that it points to */
    struct address address;
};

/* A launch of name<template_arguments>, from kernels/routines/HEADER.cuh, in blocks of
 * ROUTINE_THREADS. It takes pointers, then integers, and then maybe a struct of more integers. */
struct kernel_call {
    const char *header, *name, *template_arguments;
    int64_t blocks;
    const struct pointer_argument *pointers;
    int pointer_count;
    const int64_t *integers;
    int integer_count;
    const char *layout_type;
    const int64_t *layout;
    int layout_count;
    int threads; /* in a block, if not ROUTINE_THREADS */
};

#define COUNTED(field, count, Type, ...)                                                           \
    .field = (const Type[]){__VA_ARGS__}, .count = sizeof(const Type[]){__VA_ARGS__} / sizeof(Type)
#define POINTERS(...) COUNTED(pointers, pointer_count, struct pointer_argument, __VA_ARGS__)
#define INTEGERS(...) COUNTED(integers, integer_count, int64_t, __VA_ARGS__)
#define LAYOUT(type, ...) .layout_type = (type), COUNTED(layout, layout_count, int64_t, __VA_ARGS__)

void routine_launch(const struct routine_writer *writer, const struct kernel_call *call);

/* Sets `words` 64-bit words to zero. */
void routine_clear(const struct routine_writer *writer, struct address address, int64_t words);

/* Among how many blocks to split each row, so that they fill the GPU. A piece is short enough to be
 * counted in 32 bits. */
int64_t routine_pieces(const struct routine_writer *writer, int64_t rows, int64_t length);

/* The names of device types: the first operand's Element (kernels/routines/element.cuh), its Sum,
 * and the unsigned integer of 4 or 8 bytes. */
const char *routine_element_type(const struct routine_writer *writer);
const char *routine_sum_type(const struct routine_writer *writer);
const char *routine_unsigned_type(size_t size);

enum { SUM_BYTES = 16 }; /* the size of the largest Sum */
