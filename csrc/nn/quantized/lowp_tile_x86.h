// The 8-bit tiles on SSE4 and AVX2.
//
// `pmaddubsw` makes twice as many products as `pmaddwd`, but saturates the sum of each pair to 16
// bits, and widening that sum takes a second multiplication. So the narrow tile adds up a whole
// chunk of terms in 16 bits, which wrap, and widens once. That is exact if no pair saturates and
// the chunk's true sum fits. The first follows from the largest level and the largest pair of
// weights. The second follows from the lengths of the two vectors, once the zero point is taken
// off, since |a.b| <= |a||b|. Networks' values nearly always pass both tests, and the wide tile
// takes the chunks that do not.
#pragma once

enum {
  B_OFFSET = 128,
  CHUNK_GROUPS = 8,
  CHUNK_TERMS = CHUNK_GROUPS * GROUP_TERMS,
  CHUNK_BYTES = CHUNK_GROUPS * GROUP_BYTES, // of a panel
  BLOCK_CHUNKS = BLOCK_TERMS / CHUNK_TERMS,
};

// What a chunk of a tile's rows reaches, or the most that a chunk of a panel allows. An energy is
// at least a quarter of the sum of the squares that share a 16-bit lane; the largest means any
// more.
typedef struct {
  uint16_t energy, level;
} reach;

// A panel's notes are what each chunk allows, and then what it allows if the centre is 0.
enum { NOTE_BYTES = 2 * sizeof(reach) };

typedef struct {
  packed_line lines[BLOCK_ROWS];
  packed_line widened[BLOCK_ROWS][2]; // the even and the odd terms less the centre, once needed
  reach reaches[BLOCK_ROWS / TILE_ROWS][BLOCK_CHUNKS + I32_LANES];
  bool is_widened[BLOCK_ROWS / TILE_ROWS];
  int64_t count, chunks;
  uint8_t centre;
} packed_rows;

static uint8_t centre_for(int64_t zero) { return pc_clamp(zero, 0, 255); }

PC_INLINE vint pair_products(vint levels, vint weights) {
  return X86(maddubs_epi16)(levels, weights);
}

PC_INLINE vint energies_of(vint sizes) {
  return pair_products(sizes, X86(avg_epu8)(X86(avg_epu8)(sizes, v_zero()), v_zero()));
}

PC_INLINE vint combined(vint a, vint b, bool adds) {
  return adds ? u16_add_sat(a, b) : u8_max(a, b);
}

// Combines the 32-bit lanes of each of four vectors, by 16-bit sums or by the largest bytes.
PC_INLINE vint across_lanes(const vint *v, bool adds) {
  const vint low = combined(i32_evens(v[0], v[1]), i32_odds(v[0], v[1]), adds),
             high = combined(i32_evens(v[2], v[3]), i32_odds(v[2], v[3]), adds),
             all = combined(i32_evens(low, high), i32_odds(low, high), adds);
#if VECTOR_BYTES == 32
  return combined(all, _mm256_permute2x128_si256(all, all, 1), adds);
#else
  return all;
#endif
}

PC_INLINE int largest_u16(vint a) {
#if VECTOR_BYTES == 32
  const __m128i block = _mm_max_epu16(_mm256_castsi256_si128(a), _mm256_extracti128_si256(a, 1));
#else
  const __m128i block = a;
#endif
  return ~_mm_cvtsi128_si32(_mm_minpos_epu16(~block)) & UINT16_MAX;
}

PC_INLINE uint16_t allowed_energy(const vint *energies) {
  const int own = pc_max(largest_u16(u16_max(energies[0], energies[1])), 1);
  return pc_min(INT16_MAX * INT16_MAX / 16 / own, UINT16_MAX - 1);
}

static void note_panel(const uint8_t *b, int64_t chunks, uint8_t *notes) {
  reach *allowed = (reach *)notes;
  for (int64_t chunk = 0; chunk < chunks; chunk++, b += CHUNK_BYTES) {
    vint both[2] = {0}, positive[2] = {0}, pairs = i16_splat(1);
    UNROLLED_FOR (int i = 0; i < 2 * CHUNK_GROUPS; i++) {
      const vint weights = v_load(b + i * VECTOR_BYTES);
      both[i % 2] = u16_add_sat(both[i % 2], energies_of(X86(abs_epi8)(weights)));
      positive[i % 2] = i16_add(positive[i % 2], energies_of(X86(max_epi8)(weights, v_zero())));
      pairs = u16_max(pairs, i16_abs(pair_products(u8_splat(1), weights)));
    }
    // Weights of opposite signs cannot saturate, so only the size of a pair's sum matters.
    allowed[chunk] = (reach){allowed_energy(both), INT16_MAX / largest_u16(pairs)};
    // If no term is negative, the weights of one sign bound the sum, and each pair in it too.
    for (int i = 0; i < 2; i++)
      both[i] = u16_max(positive[i], i16_sub(both[i], positive[i]));
    allowed[chunks + chunk] = (reach){allowed_energy(both), UINT8_MAX};
  }
}

PC_FUNCTION(note_rows, packed_rows *a) {
  const vint centre = u8_splat(a->centre);
  for (int64_t tile = 0, top = 0; top < a->count; tile++, top += TILE_ROWS) {
    a->is_widened[tile] = false;
    for (int64_t chunk = 0; chunk < a->chunks; chunk += 4) {
      vint energy = v_zero(), levels[4] = {0};
      for (int64_t r = top; r < pc_min(top + TILE_ROWS, a->count); r++) {
        vint energies[4] = {0};
        UNROLLED_FOR (int k = 0; k < 4 * CHUNK_TERMS; k += U8_LANES) {
          const int i = k / CHUNK_TERMS;
          const vint terms = v_load(a->lines[r] + chunk * CHUNK_TERMS + k),
                     own = energies_of(u8_absdiff(terms, centre));
          energies[i] = k % CHUNK_TERMS ? u16_add_sat(energies[i], own) : own;
          levels[i] = u8_max(levels[i], terms);
        }
        energy = u16_max(energy, across_lanes(energies, true));
      }
      vint level = across_lanes(levels, false);
      level = u8_max(level, i32_shl(level, 16));
      level = u16_shr(u8_max(level, i16_shl(level, 8)), 8);
      v_store_block(a->reaches[tile] + chunk,
                    X86(blend_epi16)(u16_max(energy, u32_shr(energy, 16)), level, 0xAA));
    }
  }
}

static void widen_rows(packed_rows *a, int64_t top, int64_t rows) {
  const vint centre = i16_splat(a->centre);
  for (int64_t r = top; r < top + rows; r++)
    for (int64_t k = 0; k < a->chunks * CHUNK_TERMS; k += U8_LANES) {
      const vint terms = v_load(a->lines[r] + k);
      v_store(a->widened[r][0] + k, i16_sub(v_and(terms, i16_splat(255)), centre));
      v_store(a->widened[r][1] + k, i16_sub(u16_shr(terms, 8), centre));
    }
}

// Left to itself, the compiler makes all the products first, and spills them.
PC_INLINE vint products_in_turn(vint levels, vint weights) {
#if VECTOR_BYTES == 32
  __asm__ volatile("vpmaddubsw %2, %1, %0" : "=x"(levels) : "x"(levels), "x"(weights));
#else
  __asm__ volatile("pmaddubsw %1, %0" : "+x"(levels) : "x"(weights));
#endif
  return levels;
}

PC_INLINE vint add_in_turn(vint sum, vint products) {
#if VECTOR_BYTES == 32
  __asm__ volatile("vpaddw %1, %0, %0" : "+x"(sum) : "x"(products));
#else
  __asm__ volatile("paddw %1, %0" : "+x"(sum) : "x"(products));
#endif
  return sum;
}

// One tile's work on a part of a panel.
typedef struct {
  const uint8_t *a, *widened, *b;
  int32_t *sums;
  bool adds;
  uint32_t narrow, wide; // a bit for each chunk
  const vint *starts;    // of the 16-bit sums of each chunk, which take the centre off; or NULL
  const uint8_t *ahead;  // from where `ahead_bytes` are fetched along with each chunk
  int64_t ahead_bytes;
} tile_work;

PC_INLINE const uint8_t *fetch_ahead(const uint8_t *from, int64_t bytes) {
  for (const uint8_t *stop = from + bytes; from < stop; from += 64)
    __builtin_prefetch(from, 0, 2);
  return from;
}

PC_INLINE void deliver(int32_t *sums, int i, vint sum, bool adds) {
  int32_t *to = sums + i / 2 * SUMS_STEP + i % 2 * I32_LANES;
  v_store(to, adds ? i32_add(sum, v_load(to)) : sum);
}

PC_INLINE void add_narrow_group(vint *tile, const uint8_t *a, const uint8_t *b, int rows,
                                bool is_first) {
  const vint left = v_load(b), right = v_load(b + VECTOR_BYTES);
  UNROLLED_FOR (int r = 0; r < rows; r++) {
    const vint terms = splat_group(a + r * ROW_BYTES);
    UNROLLED_FOR (int i = 2 * r; i < 2 * r + 2; i++) {
      const vint products = products_in_turn(terms, i % 2 ? right : left);
      tile[i] = is_first ? products : add_in_turn(tile[i], products);
    }
  }
}

PC_INLINE void multiply_tile(const tile_work *work, int rows) {
  const tile_work w = *work;
  const uint8_t *ahead = w.ahead;
  bool adds = w.adds;
  for (uint32_t left = w.narrow; left; left &= left - 1, adds = true) {
    const int64_t chunk = __builtin_ctz(left);
    const uint8_t *a = w.a + chunk * CHUNK_TERMS, *b = w.b + chunk * CHUNK_BYTES;
    ahead = fetch_ahead(ahead, w.ahead_bytes);
    vint tile[2 * TILE_ROWS];
    if (w.starts) {
      OPAQUE(a); // or the branches share loads, which takes more registers than there are
      OPAQUE(b);
      UNROLLED_FOR (int i = 0; i < 2 * rows; i++)
        tile[i] = w.starts[2 * chunk + i % 2];
      add_narrow_group(tile, a, b, rows, false);
    } else {
      OPAQUE(a);
      OPAQUE(b);
      add_narrow_group(tile, a, b, rows, true);
    }
    UNROLLED_FOR (int g = 1; g < CHUNK_GROUPS; g++)
      add_narrow_group(tile, a + g * GROUP_TERMS, b + g * GROUP_BYTES, rows, false);
    static const int32_t pair_of_ones = 0x00010001;
    const uint8_t *source = (const uint8_t *)&pair_of_ones;
    int32_t *sums = w.sums;
    OPAQUE(source); // or they would take a register all along
    OPAQUE(sums);
    const vint ones = splat_group(source);
    if (adds) {
      UNROLLED_FOR (int i = 0; i < 2 * rows; i++)
        deliver(sums, i, i16_dot(tile[i], ones), true);
    } else {
      UNROLLED_FOR (int i = 0; i < 2 * rows; i++)
        deliver(sums, i, i16_dot(tile[i], ones), false);
    }
  }
  if (!w.wide && adds)
    return;
  vint tile[2 * TILE_ROWS] = {0};
  for (uint32_t left = w.wide; left; left &= left - 1) {
    const int64_t chunk = __builtin_ctz(left);
    const uint8_t *a = w.widened + chunk * CHUNK_TERMS, *b = w.b + chunk * CHUNK_BYTES;
    ahead = fetch_ahead(ahead, w.ahead_bytes);
#pragma GCC unroll 1
    for (int g = 0; g < CHUNK_GROUPS; g++, a += GROUP_TERMS, b += GROUP_BYTES)
      UNROLLED_FOR (int odd = 0; odd < 2; odd++) {
        OPAQUE(b);
        vint weights[2];
        UNROLLED_FOR (int i = 0; i < 2; i++) {
          const vint both = v_load(b + i * VECTOR_BYTES);
          weights[i] = i16_shr(odd ? both : i16_shl(both, 8), 8);
        }
        UNROLLED_FOR (int r = 0; r < rows; r++) {
          const vint terms = splat_group(a + (2 * r + odd) * ROW_BYTES);
          tile[2 * r] = add_pairs(tile[2 * r], terms, weights[0]);
          tile[2 * r + 1] = add_pairs(tile[2 * r + 1], terms, weights[1]);
        }
      }
  }
  UNROLLED_FOR (int i = 0; i < 2 * rows; i++)
    deliver(w.sums, i, tile[i], adds);
}

#define TILE_OF(rows)                                                                              \
  PC_FUNCTION(lowp_tile_##rows, const tile_work *work) { multiply_tile(work, rows); }
TILE_OF(1)
TILE_OF(2)
TILE_OF(3)
TILE_OF(4)
TILE_OF(5)
TILE_OF(6)

// A bit for each chunk that stays within what the panel allows. Whole vectors of both are read.
PC_INLINE uint32_t narrow_chunks(const reach *reached, const reach *allowed, int64_t chunks) {
  uint32_t bits = 0;
  for (int64_t chunk = 0; chunk < chunks; chunk += I32_LANES) {
    const vint excess = u16_sub_sat(v_load(reached + chunk), v_load(allowed + chunk));
    bits |= (uint32_t)X86(movemask_ps)(f32_from_bits(i32_eq(excess, v_zero()))) << chunk;
  }
  return bits;
}

static void multiply_panel(packed_rows *a, const panel_part *part) {
  static void (*const tiles[])(const tile_work *) = {lowp_tile_1, lowp_tile_2, lowp_tile_3,
                                                     lowp_tile_4, lowp_tile_5, lowp_tile_6};
  vint starts[2 * BLOCK_CHUNKS];
  for (int64_t i = 0; a->centre && i < 2 * a->chunks; i++) {
    const uint8_t *b = part->b + i / 2 * CHUNK_BYTES + i % 2 * VECTOR_BYTES;
    vint sum = u8_splat(0);
    UNROLLED_FOR (int g = 0; g < CHUNK_GROUPS; g++)
      sum = i16_add(sum, pair_products(u8_splat(1), v_load(b + g * GROUP_BYTES)));
    starts[i] = i16_mul(sum, i16_splat(-a->centre));
  }
  const reach *allowed =
      (const reach *)part->notes + (a->centre ? 0 : part->all_chunks) + part->first_chunk;
  __builtin_prefetch((const uint8_t *)allowed + (part->next - part->b));
  const uint32_t all = (1u << a->chunks) - 1, count = pc_divide_up(a->count, TILE_ROWS);
  tile_work w = {.b = part->b,
                 .adds = part->adds,
                 .starts = a->centre ? starts : NULL,
                 .ahead = part->next,
                 .ahead_bytes = (CHUNK_BYTES / 64 + count - 1) / count * 64};
  for (int64_t tile = 0, top = 0; tile < count; tile++, top += TILE_ROWS) {
    const int64_t rows = pc_min(a->count - top, TILE_ROWS);
    w.a = a->lines[top], w.widened = *a->widened[top], w.sums = part->sums + top * SUMS_STEP;
    w.narrow = narrow_chunks(a->reaches[tile], allowed, a->chunks) & all;
    w.wide = w.narrow ^ all;
    if (w.wide && !a->is_widened[tile])
      widen_rows(a, top, rows), a->is_widened[tile] = true;
    tiles[rows - 1](&w);
    w.ahead += w.ahead_bytes * a->chunks;
    if (w.ahead >= part->next + a->chunks * CHUNK_BYTES)
      w.ahead_bytes = 0;
  }
}
