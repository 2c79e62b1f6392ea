// The innermost loops of 8-bit products. Each 32-bit lane holds a group of four neighbouring terms.
// No sum saturates.
#pragma once

#include "nn/quantized/lowp_lanes.h"

enum {
  GROUP_TERMS = 4,
  PANEL_COLUMNS = 2 * I32_LANES,
  GROUP_BYTES = PANEL_COLUMNS * GROUP_TERMS, // of a panel
  TILE_ROWS = VECTOR_BYTES == 64 ? 8 : 6,
  BLOCK_ROWS = 96,
  BLOCK_TERMS = 640,
  BLOCK_COLUMNS = 512,
  ROW_BYTES = BLOCK_TERMS + 64,       // the odd cache line spreads packed rows over the sets
  SUMS_STEP = BLOCK_COLUMNS + 16 * 5, // likewise, and room to read whole vectors
};

typedef uint8_t packed_line[ROW_BYTES];

// The same terms of one panel, and the sums that their products with the packed rows go to.
typedef struct {
  const uint8_t *b, *notes; // the notes are those of the whole panel
  int64_t first_chunk, all_chunks;
  const uint8_t *next; // the part that will be needed after this one
  int32_t *sums;
  bool adds; // to the sums, instead of setting them
} panel_part;

PC_INLINE vint splat_group(const uint8_t *p) {
  int32_t group;
  memcpy(&group, p, 4);
  return i32_splat(group);
}

#if VECTOR_BYTES < 64 && !defined(PC_NEON)
// Stores a group of a panel, from PANEL_COLUMNS bytes of each of its rows.
PC_INLINE void store_group(uint8_t *to, const uint8_t *const *rows, uint8_t flip) {
  for (int half = 0; half < 2; half++) {
    vint terms = u8_splat(flip);
    for (int k = 0; k < GROUP_TERMS; k++)
      terms = v_xor(terms, i32_shl(i32_load_u8(rows[k] + half * I32_LANES), 8 * k));
    v_store(to + half * VECTOR_BYTES, terms);
  }
}
#endif

// Either header gives these:
//
//   B_OFFSET        A packed b is so much less than its unsigned levels.
//   CHUNK_TERMS     Rows and panels are padded with zeros to a multiple of this.
//   NOTE_BYTES      What `note_panel` writes about each chunk of a panel.
//   centre_for      What the products take off each term of a, given its zero point.
//   packed_rows     A block of a, on which `note_rows` is called once its lines are filled.
//   multiply_panel  The products of such a block with a part of a panel.
#if defined(X86) && VECTOR_BYTES < 64
#include "nn/quantized/lowp_tile_x86.h"
#else
#include "nn/quantized/lowp_tile_dot.h"
#endif
