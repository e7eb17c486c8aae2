/* The shared memory through which a local connection passes its frames: one ring buffer for
 * requests and one for replies. docs/reference/protocol.md describes the layout and the wake-ups.
 *
 * Each ring is a stream of bytes with one writer and one reader, so a frame may be larger than the
 * ring. Neither side trusts the other: each keeps its own position privately, checks the other's,
 * and copies bytes out before it looks at them. One thread at a time may use a `struct ring_end`.
 */
#pragma once

#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    RING_BYTES = 256 << 10, /* a power of two, and about what a Unix socket buffers */
    RING_HEADER_BYTES = 12, /* before each frame: its id (8 bytes) and its size (4) */
    RING_CACHE_LINE = 64,
};

struct ring {
    /* Counts of bytes since the start, modulo 2^32. */
    alignas(RING_CACHE_LINE) _Atomic uint32_t written;
    alignas(RING_CACHE_LINE) _Atomic uint32_t read;
    /* The writer waits for room. The reader clears this, and rings the doorbell. */
    alignas(RING_CACHE_LINE) _Atomic uint32_t full;
    /* Not 0 if the reader must be woken for a new frame. */
    alignas(RING_CACHE_LINE) _Atomic uint32_t sleeping;
    alignas(RING_CACHE_LINE) uint8_t bytes[RING_BYTES];
};

struct ring_memory {
    struct ring requests, replies;
    /* Set by the server: how long a client may poll for a reply without taking a needed core. */
    alignas(RING_CACHE_LINE) _Atomic uint32_t poll_microseconds;
};

struct ring_frame {
    uint64_t id; /* the client's choice, which the reply repeats */
    size_t size;
    uint8_t *bytes; /* from malloc */
};

/* One side's private view of a ring. Start it zeroed, but for the first two fields. */
struct ring_end {
    struct ring *ring;
    int doorbell;      /* a Unix stream socket, on which a byte wakes the other side */
    uint32_t position; /* the true value of ring->written or ring->read */
    bool in_frame;     /* a header has passed, and `done` bytes of its frame */
    size_t done;
    struct ring_frame partial; /* the frame that a reader is collecting */
};

enum ring_result {
    RING_DONE,
    RING_AGAIN,  /* the ring is full or empty, so call again later */
    RING_BROKEN, /* the other side has written an impossible position or header */
};

/* Writes as much of the frame as fits. After RING_AGAIN, pass the same frame when the doorbell
 * rings. The caller wakes a sleeping reader. */
enum ring_result ring_write(struct ring_end *writer, const struct ring_frame *frame);
/* Copies out what has come of the next frame. On RING_DONE the caller frees frame->bytes, which is
 * NULL if there was no memory for the frame and it was skipped. */
enum ring_result ring_read(struct ring_end *reader, struct ring_frame *frame);
/* Frees a frame that has been read in part. */
void ring_end_free(struct ring_end *reader);

/* Whether ring_read has something to do. */
static inline bool ring_has_news(const struct ring_end *reader)
{
    return reader->ring->written != reader->position || reader->ring->full;
}

/* These two never block. */
void doorbell_ring(int doorbell);
/* Discards the bytes that have come. False if the other side has hung up. */
bool doorbell_clear(int doorbell);
