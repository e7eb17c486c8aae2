/* Loads and stores of up to 16 bytes. */
#pragma once

#include "kernels/loops/index.cuh"
#include "kernels/storage.h"

/* Neighbouring elements that one vector instruction loads or stores. */
template <class Stored, int WIDTH>
struct alignas(WIDTH * sizeof(Stored)) Pack {
    Stored lane[WIDTH];
};

template <class To, class From>
DEVICE To same_bits(const From &from)
{
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

/* A load through the read-only cache, for memory that no thread writes. The compiler may move it
 * past stores and barriers. */
template <class T>
DEVICE T load(const T *from)
{
    unsigned word[4];
    if constexpr (sizeof(T) == 16)
        asm("ld.global.nc.v4.b32 {%0, %1, %2, %3}, [%4];"
            : "=r"(word[0]), "=r"(word[1]), "=r"(word[2]), "=r"(word[3])
            : "l"(from));
    else if constexpr (sizeof(T) == 8)
        asm("ld.global.nc.v2.b32 {%0, %1}, [%2];" : "=r"(word[0]), "=r"(word[1]) : "l"(from));
    else if constexpr (sizeof(T) == 4)
        asm("ld.global.nc.b32 %0, [%1];" : "=r"(word[0]) : "l"(from));
    else if constexpr (sizeof(T) == 2)
        asm("ld.global.nc.u16 %0, [%1];" : "=r"(word[0]) : "l"(from));
    else
        asm("ld.global.nc.u8 %0, [%1];" : "=r"(word[0]) : "l"(from));
    return same_bits<T>(word);
}

/* The pack may end in the padding of its array. */
template <int WIDTH, class Stored>
DEVICE Pack<Stored, WIDTH> load_pack(const Stored *from)
{
    Pack<Stored, WIDTH> pack = load(reinterpret_cast<const Pack<Stored, WIDTH> *>(from));
    /* Under register pressure, CUDA 13.0's ptxas rematerialises a load. If it sees the word as two
     * 16-bit numbers, it then takes the upper one from the wrong register. PRMT hides that. */
    if constexpr (sizeof(Stored) == 2 && WIDTH > 1) {
        auto words = same_bits<Pack<unsigned, WIDTH / 2>>(pack);
#pragma unroll
        for (int i = 0; i < WIDTH / 2; i++) {
            unsigned upper;
            asm("prmt.b32 %0, %1, 0, 0x4432;" : "=r"(upper) : "r"(words.lane[i]));
            pack.lane[2 * i + 1] = Stored(upper);
        }
    }
    return pack;
}

/* Loads of what this block has stored, before a barrier. */
template <class T>
DEVICE T load_written(const T *from)
{
    return *from;
}

template <int WIDTH, class Stored>
DEVICE Pack<Stored, WIDTH> load_written_pack(const Stored *from)
{
    return *reinterpret_cast<const Pack<Stored, WIDTH> *>(from);
}

/* Stores the first `live` lanes, which are at least one. */
template <int WIDTH, class Stored>
DEVICE void store_pack(Stored *to, const Pack<Stored, WIDTH> &pack, int live)
{
    if (WIDTH == 1 || live == WIDTH) {
        /* The compiler would split a plain assignment into scalar stores, to share code with the
         * loop below. */
        if constexpr (sizeof pack == 16)
            __stwb(reinterpret_cast<uint4 *>(to), same_bits<uint4>(pack));
        else if constexpr (sizeof pack == 8)
            __stwb(reinterpret_cast<uint2 *>(to), same_bits<uint2>(pack));
        else
            *reinterpret_cast<Pack<Stored, WIDTH> *>(to) = pack;
        return;
    }
#pragma unroll
    for (int lane = 0; lane < WIDTH - 1; lane++)
        if (lane < live)
            to[lane] = pack.lane[lane];
}
