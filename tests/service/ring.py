"""The protocol through a ring, written from the manual's layout, with no checks of its own."""

import mmap
import socket
import struct

from .test_shared_memory import memfd, offer
from .wire import Client, eventually

RING_BYTES, MEMORY_BYTES = 256 << 10, 524864
REQUESTS, REPLIES = 0, 262400
WRITTEN, READ, FULL, SLEEPING, BYTES = 0, 64, 128, 192, 256
HEADER = struct.Struct("<QI")


def offer_ring(client, memory, doorbell):
    """Sends both descriptors, closes them, and gives the command."""
    offer(client, memory, key=1)
    offer(client, doorbell, key=2)
    return {"ring": {"memory_key": 1, "doorbell_key": 2}}


class RingClient(Client):
    """Its requests go through the ring, unless `through_ring` is False."""

    through_ring = False

    def __init__(self, url, **fields):
        super().__init__(url, **fields)
        fd = memfd(MEMORY_BYTES)
        self.memory = mmap.mmap(fd, 0)
        self._words = memoryview(self.memory).cast("I")
        self.doorbell, theirs = socket.socketpair()
        self._arrived = bytearray()
        self(offer_ring(self, fd, theirs.detach()))
        self.through_ring = True

    def __exit__(self, *_):
        self.socket.close()
        self.doorbell.close()

    def __getitem__(self, offset):
        return self._words[offset // 4]

    def __setitem__(self, offset, value):
        self._words[offset // 4] = value % 2**32

    def wake(self):
        """Python has no memory fence, so it rings whether or not the server sleeps."""
        self.doorbell.send(b"\0")

    def is_cut_off(self):
        try:
            return not self.doorbell.recv(4096, socket.MSG_DONTWAIT)
        except BlockingIOError:
            return False
        except ConnectionResetError:
            return True

    def _room(self):
        room = RING_BYTES - (self[REQUESTS + WRITTEN] - self[REQUESTS + READ]) % 2**32
        if room < HEADER.size and self.is_cut_off():
            raise ConnectionResetError("the server hung up")
        return room

    def write(self, data):
        while data:
            eventually(lambda: self._room() >= HEADER.size)
            written, room = self[REQUESTS + WRITTEN], self._room()
            piece, data = data[:room], data[room:]
            at, start = written % RING_BYTES, REQUESTS + BYTES
            first, second = piece[: RING_BYTES - at], piece[RING_BYTES - at :]
            self.memory[start + at : start + at + len(first)] = first
            self.memory[start : start + len(second)] = second
            self[REQUESTS + WRITTEN] = written + len(piece)
            self.wake()

    def send_frame(self, data):
        if not self.through_ring:
            return super().send_frame(data)
        number = next(self._ids)
        self.write(HEADER.pack(number, len(data)) + data)
        return number

    def _read_replies(self):
        cut_off = self.is_cut_off()
        while available := (self[REPLIES + WRITTEN] - self[REPLIES + READ]) % 2**32:
            at = self[REPLIES + READ] % RING_BYTES
            start, size = REPLIES + BYTES + at, min(available, RING_BYTES - at)
            self._arrived += self.memory[start : start + size]
            self[REPLIES + READ] += size
        if self[REPLIES + FULL] and not cut_off:
            self[REPLIES + FULL] = 0
            self.wake()
        while len(self._arrived) >= HEADER.size:
            number, size = HEADER.unpack_from(self._arrived)
            if len(self._arrived) < HEADER.size + size:
                break
            self._replies[number] = bytes(self._arrived[HEADER.size : HEADER.size + size])
            del self._arrived[: HEADER.size + size]
        return cut_off

    def _has_reply(self, number):
        if self._read_replies() and number not in self._replies:
            raise ConnectionResetError("the server hung up")
        return number in self._replies

    def receive(self, number):
        if self.through_ring:
            eventually(lambda: self._has_reply(number))
        return super().receive(number)
