#include "proto/ring.h"

#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "proto/frame.h"

/* A position is published after each piece, so that both sides copy a large frame at once. */
enum { PIECE_BYTES = RING_BYTES / 8 };

struct __attribute__((packed)) header {
    uint64_t id;
    uint32_t size;
};

_Static_assert(sizeof(struct header) == RING_HEADER_BYTES, "the protocol fixes the header");
_Static_assert(sizeof(struct ring_memory) == 524864, "the protocol fixes the layout");

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* ---- The doorbell ---- */

/* If the socket is full, the other side has wake-ups enough. */
void doorbell_ring(int doorbell)
{
    send(doorbell, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

bool doorbell_clear(int doorbell)
{
    char ignored[256];
    ssize_t size = recv(doorbell, ignored, sizeof ignored, MSG_DONTWAIT);
    return size > 0 || (size < 0 && (errno == EAGAIN || errno == EINTR));
}

/* ---- Writing ---- */

static void copy_in(struct ring_end *writer, const void *from, size_t size)
{
    size_t at = writer->position % RING_BYTES, first = smaller(size, RING_BYTES - at);
    memcpy(writer->ring->bytes + at, from, first);
    memcpy(writer->ring->bytes, (const uint8_t *)from + first, size - first);
    writer->position += (uint32_t)size;
}

/* Writes the header, if that is still to do, and one piece. False if there is no room. */
static bool write_piece(struct ring_end *writer, const struct ring_frame *frame, size_t room)
{
    if (room < (writer->in_frame ? 1 : RING_HEADER_BYTES))
        return false;
    if (!writer->in_frame) {
        struct header header = {htole64(frame->id), htole32((uint32_t)frame->size)};
        copy_in(writer, &header, sizeof header);
        room -= sizeof header;
        writer->done = 0;
    }
    size_t size = smaller(smaller(room, PIECE_BYTES), frame->size - writer->done);
    copy_in(writer, frame->bytes + writer->done, size);
    writer->done += size;
    writer->in_frame = writer->done < frame->size;
    writer->ring->written = writer->position;
    return true;
}

enum ring_result ring_write(struct ring_end *writer, const struct ring_frame *frame)
{
    do {
        uint32_t used = writer->position - writer->ring->read;
        if (used > RING_BYTES)
            return RING_BROKEN;
        if (!write_piece(writer, frame, RING_BYTES - used)) {
            if (!atomic_exchange(&writer->ring->full, 1))
                doorbell_ring(writer->doorbell);
            return RING_AGAIN;
        }
    } while (writer->in_frame);
    return RING_DONE;
}

/* ---- Reading ---- */

static void copy_out(const struct ring_end *reader, void *to, size_t size)
{
    size_t at = reader->position % RING_BYTES, first = smaller(size, RING_BYTES - at);
    memcpy(to, reader->ring->bytes + at, first);
    memcpy((uint8_t *)to + first, reader->ring->bytes, size - first);
}

static bool read_header(struct ring_end *reader)
{
    struct header header;
    copy_out(reader, &header, sizeof header);
    /* The compiler must not read the shared bytes again in place of the checked copy. */
    __asm__ volatile("" : "+m"(header));
    size_t size = le32toh(header.size);
    if (size > FRAME_MAX_BYTES)
        return false;
    reader->position += sizeof header;
    reader->partial = (struct ring_frame){le64toh(header.id), size, malloc(size ? size : 1)};
    reader->in_frame = true;
    reader->done = 0;
    return true;
}

static void read_pieces(struct ring_end *reader, size_t available)
{
    size_t left = smaller(available, reader->partial.size - reader->done);
    do {
        size_t size = smaller(left, PIECE_BYTES);
        if (reader->partial.bytes)
            copy_out(reader, reader->partial.bytes + reader->done, size);
        reader->done += size;
        reader->position += (uint32_t)size;
        atomic_store_explicit(&reader->ring->read, reader->position, memory_order_release);
        left -= size;
    } while (left);
}

enum ring_result ring_read(struct ring_end *reader, struct ring_frame *frame)
{
    uint32_t written = reader->ring->written, available = written - reader->position;
    if (available > RING_BYTES)
        return RING_BROKEN;
    if (available && !reader->in_frame && (available < RING_HEADER_BYTES || !read_header(reader)))
        return RING_BROKEN;
    if (available)
        read_pieces(reader, written - reader->position);
    if (reader->ring->full && atomic_exchange(&reader->ring->full, 0))
        doorbell_ring(reader->doorbell);
    if (!reader->in_frame || reader->done < reader->partial.size)
        return RING_AGAIN;
    *frame = reader->partial;
    reader->partial = (struct ring_frame){0};
    reader->in_frame = false;
    return RING_DONE;
}

void ring_end_free(struct ring_end *reader)
{
    free(reader->partial.bytes);
    reader->partial = (struct ring_frame){0};
}
