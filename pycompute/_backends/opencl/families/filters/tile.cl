// Bringing the source of a group's outputs into local memory, borders and all. Whatever the
// alignment of the image, the tile's rows are aligned. The including file defines ITEMS, TILE_ROWS
// and TILE_CHUNKS.
#include "filters/image.cl"
#include "filters/unrolling.cl"
#include "packs.cl"

#define CHUNK (16 / PIXEL_SIZE) // the elements of one load
#define BEFORE (WIDTH / 2 * CHANNELS)
#define AFTER ((WIDTH - 1) / 2 * CHANNELS)
#define APRON ((BEFORE + CHUNK - 1) / CHUNK * CHUNK)
#define ROUNDS ((TILE_ROWS * TILE_CHUNKS + ITEMS - 1) / ITEMS)

// Chunks are held as words, since NVIDIA's compiler keeps a union with bytes in memory. A byte
// stands for itself.
INLINE uint4 encoded_chunk(const uint *words) {
#if PIXEL_SIZE == 4
#define ENCODED(k) as_uint(encoded(PASTE(as_, PIXEL)(words[k])))
  return (uint4)(ENCODED(0), ENCODED(1), ENCODED(2), ENCODED(3));
#else
  return (uint4)(words[0], words[1], words[2], words[3]);
#endif
}

// All loads are issued before the first is waited for.
INLINE void stage_chunks(local uint4 *tile, image src, local const long *rows, long x, int first,
                         int stop, uint item) {
#if PIXEL_SIZE == 4
  const uint outside = as_uint(src.outside);
#else
  const uint outside = src.outside * 0x01010101u;
#endif
  uint held[ROUNDS][4];
  UNROLL_WHOLE
  for (int round = 0; round < ROUNDS; round++) {
    const uint at = round * ITEMS + item;
    const int row = at / TILE_CHUNKS, column = at % TILE_CHUNKS * CHUNK;
    UNROLLED_FOR (int k = 0; k < 4; k++)
      held[round][k] = outside;
    if (row < TILE_ROWS && column >= first && column < stop && rows[row] >= 0)
      load_words(held[round], row_of(src, rows[row]) + x + column, 16);
  }
  UNROLL_WHOLE
  for (int round = 0; round < ROUNDS; round++) {
    const uint at = round * ITEMS + item;
    const int column = at % TILE_CHUNKS * CHUNK;
    if (at < TILE_ROWS * TILE_CHUNKS && column >= first && column < stop)
      tile[at] = encoded_chunk(held[round]);
  }
}

// The image's row for each of a tile that starts at row y. A barrier must follow.
INLINE void find_rows(local long *rows, image src, long y, uint item) {
  for (int row = item; row < TILE_ROWS; row += ITEMS)
    rows[row] = source_row(src, y + row);
}

// The tile starts at column x of the image. Only its first `columns` are needed.
// Chunks keep `margin` elements from the ends of a row, for the whole words that load_words reads.
INLINE void stage(local uint4 *tile, local const long *rows, image src, long x, int columns,
                  int margin, uint item) {
  const int all = (columns + CHUNK - 1) & -CHUNK;
  const int first = clamp((margin - x + CHUNK - 1) & -CHUNK, 0L, (long)all);
  const int stop = clamp((src.width * CHANNELS - margin - x) & -CHUNK, (long)first, (long)all);
  stage_chunks(tile, src, rows, x, first, stop, item);

  const int early = max(first - (APRON - BEFORE), 0), singles = early + max(columns - stop, 0);
  for (uint at = item; at < singles * TILE_ROWS; at += ITEMS) {
    const int row = at % TILE_ROWS, k = at / TILE_ROWS;
    const int column = k < early ? first - 1 - k : stop + k - early;
    ((local PIXEL *)(tile + row * TILE_CHUNKS))[column] =
        encoded(element_of(src, rows[row], source_column(src, x + column, CHANNELS)));
  }
}

// One element of words that were read from the tile.
INLINE VALUE element_in(const uint *words, int at) {
#if PIXEL_SIZE == 4
  return PASTE(as_, PIXEL)(words[at]);
#elif NVIDIA
  // One instruction takes the byte out. Under the exponent of 2^23 it is nearly a float already.
  uint bits;
  __asm__("prmt.b32 %0, %1, %2, %3;"
          : "=r"(bits)
          : "r"(words[at / 4]), "r"(VALUE_FLOAT ? 0x4B000000 : 0), "r"(0x7650 + at % 4));
  return VALUE_FLOAT ? (VALUE)(as_float(bits) - 0x1p23f) : (VALUE)bits;
#else
  return words[at / 4] >> at % 4 * 8 & 255;
#endif
}
