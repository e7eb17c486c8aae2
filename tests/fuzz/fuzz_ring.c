/* Whatever the other side does to a ring's memory, the reader and the writer stay inside it. And
 * until it does something, frames come out whole and in order.
 *
 * The input is a list of steps of 4 bytes: an action, and a 24-bit number. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "proto/frame.h"
#include "proto/ring.h"

enum action { SEND, WRITE, READ, MOVE_WRITTEN, MOVE_READ, SPOIL_BYTE, SPOIL_SIZE, ACTIONS };
enum { STEP_BYTES = 4, MAX_STEPS = 64, LARGEST_FRAME = 2 * RING_BYTES };

struct trial {
    struct ring_end writer, reader;
    size_t sizes[MAX_STEPS]; /* by id */
    uint64_t sent, written, received;
    bool spoiled;
};

/* The frame with id i has the bytes from pattern[i] on. */
static uint8_t pattern[LARGEST_FRAME + MAX_STEPS];

static bool write_frame(struct trial *trial)
{
    uint64_t id = trial->written;
    if (id == trial->sent)
        return true;
    enum ring_result result =
        ring_write(&trial->writer, &(struct ring_frame){id, trial->sizes[id], pattern + id});
    trial->written += result == RING_DONE;
    return result != RING_BROKEN;
}

static bool read_frame(struct trial *trial)
{
    struct ring_frame frame;
    uint32_t before = trial->reader.position;
    enum ring_result result = ring_read(&trial->reader, &frame);
    assert(trial->reader.position - before <= RING_BYTES);
    if (result != RING_DONE)
        return result == RING_AGAIN;
    assert(frame.size <= FRAME_MAX_BYTES && frame.bytes);
    if (!trial->spoiled) {
        assert(frame.id == trial->received && frame.size == trial->sizes[frame.id]);
        assert(memcmp(frame.bytes, pattern + frame.id, frame.size) == 0);
    }
    trial->received++;
    free(frame.bytes);
    return true;
}

/* False if the ring was found broken. */
static bool take_step(struct trial *trial, enum action action, uint32_t number)
{
    struct ring *ring = trial->reader.ring;
    uint32_t next = trial->reader.position, change = number - (number >> 23 << 24); /* signed */
    trial->spoiled |= action > READ;
    if (action == SEND)
        trial->sizes[trial->sent++] = number % LARGEST_FRAME;
    else if (action == MOVE_WRITTEN)
        ring->written += change;
    else if (action == MOVE_READ)
        ring->read += change;
    else if (action == SPOIL_BYTE)
        ring->bytes[(next + (number >> 8)) % RING_BYTES] = (uint8_t)number;
    for (int i = 0; action == SPOIL_SIZE && i < 4; i++)
        ring->bytes[(next + sizeof(uint64_t) + i) % RING_BYTES] = (uint8_t)(number >> 8 * i);
    return action == READ ? read_frame(trial) : action > READ || write_frame(trial);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!pattern[1])
        for (size_t i = 0; i < sizeof pattern; i++)
            pattern[i] = (uint8_t)(i % 251);
    static struct ring ring;
    /* Just before both the buffer and the counts wrap around. */
    uint32_t start = UINT32_MAX - (uint32_t)size % 16;
    memset(&ring, 0, sizeof ring);
    ring.written = ring.read = start;
    struct trial trial = {.writer = {&ring, -1, .position = start},
                          .reader = {&ring, -1, .position = start}};
    bool sound = true;
    for (size_t i = 0; sound && i < MAX_STEPS && (i + 1) * STEP_BYTES <= size; i++) {
        const uint8_t *step = data + i * STEP_BYTES;
        sound = take_step(&trial, step[0] % ACTIONS, step[1] | step[2] << 8 | step[3] << 16);
    }
    while (!trial.spoiled && sound && trial.received < trial.sent)
        sound = write_frame(&trial) && read_frame(&trial);
    assert(sound || trial.spoiled);
    ring_end_free(&trial.reader);
    return 0;
}
