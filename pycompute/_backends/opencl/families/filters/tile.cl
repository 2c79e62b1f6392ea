// Bringing the source of a group's outputs into local memory, borders and all. Whatever the
// alignment of the image, the tile's rows are aligned.
#include "filters/image.cl"
#include "packs.cl"

#define ITEMS (ACROSS * DOWN)
#define CHUNK (16 / PIXEL_SIZE) // the elements of one load
#define BEFORE (WIDTH / 2 * CHANNELS)
#define AFTER ((WIDTH - 1) / 2 * CHANNELS)
#define APRON ((BEFORE + CHUNK - 1) / CHUNK * CHUNK)
#define TILE_CHUNKS ((APRON + ACROSS * LANES * STEP + AFTER + CHUNK - 1) / CHUNK)
#define TILE_ROWS ((DOWN * ROWS - 1) * STEP + HEIGHT)
#define ROUNDS ((TILE_ROWS * TILE_CHUNKS + ITEMS - 1) / ITEMS)

// UNROLL is 0 for a device that is slow to build long kernels.
#define PRAGMA(text) _Pragma(#text)
#define UNROLL_BY(count) PRAGMA(unroll count)
#if UNROLL
#define UNROLL_WHOLE PRAGMA(unroll)
#define UNROLL_ROWS UNROLL_BY(UNROLL)
#else
#define UNROLL_WHOLE UNROLL_BY(1)
#define UNROLL_ROWS UNROLL_BY(1)
#endif

typedef union {
  uint4 whole;
  uint words[4];
  PIXEL lanes[CHUNK];
} chunk;

// All loads are issued before the first is waited for.
INLINE void stage_chunks(local uint4 *tile, image src, local const long *rows, long x, int first,
                         int stop, uint item) {
  chunk held[ROUNDS];
  UNROLL_WHOLE
  for (int round = 0; round < ROUNDS; round++) {
    const uint at = round * ITEMS + item;
    const int row = at / TILE_CHUNKS, column = at % TILE_CHUNKS * CHUNK;
    UNROLLED_FOR (int k = 0; k < CHUNK; k++)
      held[round].lanes[k] = src.outside;
    if (row < TILE_ROWS && column >= first && column < stop && rows[row] >= 0)
      load_words(held[round].words, row_of(src, rows[row]) + x + column, 16);
  }
  UNROLL_WHOLE
  for (int round = 0; round < ROUNDS; round++) {
    const uint at = round * ITEMS + item;
    const int column = at % TILE_CHUNKS * CHUNK;
    UNROLLED_FOR (int k = 0; k < CHUNK; k++)
      held[round].lanes[k] = encoded(held[round].lanes[k]);
    if (at < TILE_ROWS * TILE_CHUNKS && column >= first && column < stop)
      tile[at] = held[round].whole;
  }
}

// The tile's corner is at (y, x) of the image. Only its first `columns` are needed.
// Chunks keep `margin` elements from the ends of a row, for the whole words that load_words reads.
INLINE void stage(local uint4 *tile, local long *rows, image src, long y, long x, int columns,
                  int margin, uint item) {
  for (int row = item; row < TILE_ROWS; row += ITEMS)
    rows[row] = source_row(src, y + row);
  barrier(CLK_LOCAL_MEM_FENCE);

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

// An item reads its part of a tile row in the widest words that divide the distance between items.
#define ITEM_BYTES (LANES * STEP * PIXEL_SIZE)
#define READ_BYTES (ITEM_BYTES % 16 == 0 ? 16 : ITEM_BYTES % 8 == 0 ? 8 : 4)
#define READ_LANES (READ_BYTES / PIXEL_SIZE)
#define SKIPPED ((APRON - BEFORE) / READ_LANES * READ_LANES)
#define READS ((APRON - SKIPPED + LANES * STEP + AFTER + READ_LANES - 1) / READ_LANES)

typedef struct {
  uint words[READS * READ_BYTES / 4];
} segment;

INLINE void read_segment(segment *to, local const uint4 *tile_row, int across) {
  local const PIXEL *start = (local const PIXEL *)tile_row + across * LANES * STEP + SKIPPED;
  uint *words = to->words;
  UNROLLED_FOR (int k = 0; k < READS; k++) {
#if READ_BYTES == 16
    const uint4 v = ((local const uint4 *)start)[k];
    words[4 * k] = v.x, words[4 * k + 1] = v.y, words[4 * k + 2] = v.z, words[4 * k + 3] = v.w;
#elif READ_BYTES == 8
    const uint2 v = ((local const uint2 *)start)[k];
    words[2 * k] = v.x, words[2 * k + 1] = v.y;
#else
    words[k] = ((local const uint *)start)[k];
#endif
  }
}

// What tap k of a row weighs for one lane.
INLINE VALUE under_tap(const segment *from, int lane, int k) {
  const int at =
      APRON - BEFORE - SKIPPED + (lane / CHANNELS * STEP + k) * CHANNELS + lane % CHANNELS;
#if PIXEL_SIZE == 4
  return PASTE(as_, PIXEL)(from->words[at]);
#elif NVIDIA
  // One instruction takes the byte out. Under the exponent of 2^23 it is nearly a float already.
  uint bits;
  __asm__("prmt.b32 %0, %1, %2, %3;"
          : "=r"(bits)
          : "r"(from->words[at / 4]), "r"(VALUE_FLOAT ? 0x4B000000 : 0), "r"(0x7650 + at % 4));
  return VALUE_FLOAT ? (VALUE)(as_float(bits) - 0x1p23f) : (VALUE)bits;
#else
  return from->words[at / 4] >> at % 4 * 8 & 255;
#endif
}
