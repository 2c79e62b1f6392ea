// The 8-bit tiles where a group's products go straight into a 32-bit sum.
#pragma once

enum { CHUNK_TERMS = GROUP_TERMS, NOTE_BYTES = 0 };

// Multiplies packed rows by a panel, and sets the sums or adds to them.
typedef void lowp_tile(const uint8_t *a, const uint8_t *b, int64_t groups, int32_t *sums, bool add);

typedef struct {
  lowp_tile *full, *single; // of TILE_ROWS, and of one
} lowp_tiles;

// Defines a tile whose sums are `type`s, which `step` adds to and `total` turns into a vector.
#define LOWP_TILE(name, rows, type, step, total)                                                   \
  PC_FUNCTION(name, const uint8_t *a, const uint8_t *b, int64_t groups, int32_t *sums, bool add) { \
    type tile[rows][2] = {0};                                                                      \
    _Pragma("GCC unroll 2") for (int64_t g = 0; g < groups; g++, a += 4, b += GROUP_BYTES) {       \
      const vint left = v_load(b), right = v_load(b + VECTOR_BYTES);                               \
      _Pragma("GCC unroll 8") for (int r = 0; r < rows; r++) {                                     \
        const vint terms = splat_group(a + r * ROW_BYTES);                                         \
        tile[r][0] = step(tile[r][0], terms, left);                                                \
        tile[r][1] = step(tile[r][1], terms, right);                                               \
      }                                                                                            \
    }                                                                                              \
    _Pragma("GCC unroll 16") for (int i = 0; i < 2 * rows; i++) {                                  \
      int32_t *to = sums + i / 2 * SUMS_STEP + i % 2 * I32_LANES;                                  \
      const vint sum = total(tile[i / 2][i % 2]);                                                  \
      v_store(to, add ? i32_add(sum, v_load(to)) : sum);                                           \
    }                                                                                              \
  }

#if defined(PC_NEON)
#include "nn/quantized/lowp_tile_neon.h"
#elif VECTOR_BYTES == 64
#include "nn/quantized/lowp_tile_vnni.h"
#else
enum { B_OFFSET = 0 };

static vint add_quads(vint sum, vint a, vint b) {
  for (int k = 0; k < U8_LANES; k++)
    sum.u32[k / GROUP_TERMS] += a.u8[k] * b.u8[k];
  return sum;
}

LOWP_TILE(lowp_tile_full, TILE_ROWS, vint, add_quads, )
LOWP_TILE(lowp_tile_single, 1, vint, add_quads, )

static lowp_tiles choose_tiles(void) { return (lowp_tiles){lowp_tile_full, lowp_tile_single}; }
#endif

typedef struct {
  packed_line lines[BLOCK_ROWS];
  int64_t count, chunks;
  uint8_t centre;
  lowp_tiles tiles;
} packed_rows;

static uint8_t centre_for(int64_t zero) {
  (void)zero;
  return 0;
}

static void note_panel(const uint8_t *b, int64_t chunks, uint8_t *notes) {
  (void)b, (void)chunks, (void)notes;
}

static void note_rows(packed_rows *a) { a->tiles = choose_tiles(); }

static void multiply_panel(const packed_rows *a, const panel_part *part) {
  for (int64_t r = 0; r < a->count;) {
    const bool full = a->count - r >= TILE_ROWS / 2; // whatever lies in the rows beyond
    (full ? a->tiles.full : a->tiles.single)(a->lines[r], part->b, a->chunks,
                                             part->sums + r * SUMS_STEP, part->adds);
    r += full ? TILE_ROWS : 1;
  }
}
