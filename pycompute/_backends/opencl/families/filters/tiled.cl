// The stencil driver for pixels of a few 8-bit or 32-bit channels. A group of ACROSS x DOWN items
// stages a tile. Each item then walks down it, and makes LANES elements of each row.
#define ITEMS (ACROSS * DOWN)
#define TILE_CHUNKS ((APRON + ACROSS * LANES * STEP + AFTER + CHUNK - 1) / CHUNK)
#define TILE_ROWS ((DOWN * ROWS - 1) * STEP + HEIGHT)
#include "filters/tile.cl"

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
  return element_in(from->words, at);
}

#define OUT_BYTES (LANES * OUT_SIZE)
#define OUT_WORDS (OUT_BYTES / 4)

// Writes those of the lanes at `column` of a row that lie from `left` to `right`.
INLINE void write_lanes(global OUT *row, int column, int left, int right, uint *words) {
  if (column >= left && column + LANES <= right) {
#if !IS_ALIGNED
    store_words(row + column, words, OUT_BYTES);
#elif OUT_WORDS == 4
    *(global uint4 *)(row + column) = (uint4)(words[0], words[1], words[2], words[3]);
#elif OUT_WORDS == 2
    *(global uint2 *)(row + column) = (uint2)(words[0], words[1]);
#else
    *(global uint *)(row + column) = words[0];
#endif
    return;
  }
  if (LANES == 1)
    return;
  UNROLL_BY(1)
  for (int x = column; x < min(column + LANES, right); x++) {
    if (x >= left)
      row[x] = OUT_FLOAT ? (OUT)as_float(words[0]) : (OUT)words[0];
    UNROLLED_FOR (int k = 0; k < OUT_WORDS; k++)
      words[k] = funnel(words[k], words[min(k + 1, OUT_WORDS - 1)], 8 * OUT_SIZE);
  }
}

// With REALIGNS, items trade results so that each can write an aligned vector of a row that starts
// anywhere. The first item across only supplies its neighbour. Returns how many lanes they moved.
INLINE int realign(uint *words, local uint *own, global const OUT *row) {
  UNROLLED_FOR (int k = 0; k < OUT_WORDS; k++)
    own[k * ITEMS] = words[k];
  barrier(CLK_LOCAL_MEM_FENCE);
  const uint skew = (size_t)row % OUT_BYTES, from = OUT_BYTES - skew;
  if (get_local_id(0) && skew) {
    uint traded[OUT_WORDS + 1];
    UNROLLED_FOR (int k = 0; k <= OUT_WORDS; k++) {
      const uint word = from / 4 + k;
      traded[k] = (own - 1)[word % OUT_WORDS * ITEMS + word / OUT_WORDS];
    }
    UNROLLED_FOR (int k = 0; k < OUT_WORDS; k++)
      words[k] = funnel(traded[k], traded[k + 1], from % 4 * 8);
  }
  return skew / OUT_SIZE;
}

// The ring holds the partial results of the last HEIGHT rows, oldest first.
INLINE void push_row(partial ring[LANES][HEIGHT], local const uint4 *tile_row, const VALUE *taps) {
  segment source;
  read_segment(&source, tile_row, get_local_id(0));
  UNROLLED_FOR (int lane = 0; lane < LANES; lane++) {
    VALUE values[WIDTH];
    UNROLLED_FOR (int k = 0; k < WIDTH; k++)
      values[k] = under_tap(&source, lane, k);
    UNROLLED_FOR (int k = 0; k < HEIGHT - 1; k++)
      ring[lane][k] = ring[lane][k + 1];
    ring[lane][HEIGHT - 1] = across(values, ring[lane][HEIGHT - 1], taps);
  }
}

#if PIXEL_FLOAT
// Makes a result again if it is not finite. `corner` is its window's first pixel in the tile.
INLINE void repair(global float *result, int output, local const float *corner,
                   local const float *taps, float divisor) {
  if (isfinite(*result))
    return;
  wide_sum sum = {{0}};
  ROLLED_FOR (int i = 0; i < HEIGHT && !isnan(sum.special); i++)
    ROLLED_FOR (int k = 0; k < WIDTH; k++)
      add_wide(&sum, corner[i * TILE_CHUNKS * CHUNK + k * CHANNELS], tap_of(output, i, k, taps));
  *result = wide_quotient(&sum, DIVISOR(divisor), HEIGHT * WIDTH);
}
#endif

kernel GROUP(ACROSS, DOWN, 1) void stencil(STENCIL_ARGUMENTS, int margin, uint tiles_across) {
  local uint4 tile[TILE_ROWS * TILE_CHUNKS];
  local long source_rows[TILE_ROWS];
  local VALUE shared_taps[TAPS + 1];
  local uint trades[REALIGNS ? 2 * OUT_WORDS * ITEMS : 1];
  const uint tile_index = get_group_id(0), item = get_local_id(1) * ACROSS + get_local_id(0);
  const long y = top + (long)(tile_index / tiles_across) * (DOWN * ROWS);
  const long x =
      (left / LANES - REALIGNS + (long)(tile_index % tiles_across) * (ACROSS - REALIGNS)) * LANES;
  const int rows = min(bottom - y, (long)DOWN * ROWS);
  const int start = max(left - x, 0L), stop = min(right - x, (long)ACROSS * LANES);

  const image src = IMAGE_OF(src);
  find_rows(source_rows, src, y * STEP - HEIGHT / 2, item);
  barrier(CLK_LOCAL_MEM_FENCE);
  stage(tile, source_rows, src, x * STEP - APRON, APRON + stop * STEP + AFTER, margin, item);
#ifdef TAPS_ACROSS
  for (int k = item; k < TAPS; k += ITEMS)
    shared_taps[k] = GIVEN_TAP(k);
#else
  if (PIXEL_FLOAT && !item) // for `repair`
    UNROLLED_FOR (int k = 0; k < TAPS; k++)
      shared_taps[k] = GIVEN_TAP(k);
#endif
  barrier(CLK_LOCAL_MEM_FENCE);

  VALUE taps[TAPS + 1];
  UNROLLED_FOR (int k = 0; k < TAPS; k++)
#ifdef TAPS_ACROSS
    taps[k] = shared_taps[k];
#else
    taps[k] = GIVEN_TAP(k);
#endif
  const int column = get_local_id(0) * LANES, own_top = get_local_id(1) * ROWS;
  const int own_rows = declines(taps) || (REALIGNS && !column) ? 0 : rows - own_top;
  if (!REALIGNS && (own_rows <= 0 || column >= stop))
    return;

  partial ring[LANES][HEIGHT];
  UNROLLED_FOR (int lane = 0; lane < LANES; lane++)
    ring[lane][HEIGHT - 1] = (partial){0};
  local const uint4 *own_tile = tile + own_top * STEP * TILE_CHUNKS;
  UNROLL_WHOLE
  for (int row = 0; row < HEIGHT - STEP; row++)
    push_row(ring, own_tile + row * TILE_CHUNKS, taps);
  float spoilt = 0; // NaN once a result is not finite
  UNROLL_ROWS
  for (int made = 0; made < ROWS; made++) {
    UNROLLED_FOR (int k = 0; k < STEP; k++)
      push_row(ring, own_tile + (made * STEP + HEIGHT - STEP + k) * TILE_CHUNKS, taps);
    PACK(OUT, LANES) packs[OUTPUTS];
    UNROLLED_FOR (int lane = 0; lane < LANES; lane++) {
      OUT results[OUTPUTS];
      down(ring[lane], taps, (float2)(divisor, reciprocal), results);
      UNROLLED_FOR (int k = 0; k < OUTPUTS; k++)
        packs[k].lanes[lane] = results[k];
    }
    UNROLLED_FOR (int k = 0; k < OUTPUTS; k++) {
      const long out_y = y + own_top + made;
      global OUT *out = (k ? ROW(OUT, second, out_y) : ROW(OUT, first, out_y)) + x;
      int moved = 0;
#if REALIGNS
      // Two sets of words take turns, so that one barrier is enough.
      local uint *own = trades + (made * OUTPUTS + k) % 2 * OUT_WORDS * ITEMS + item;
      moved = realign(packs[k].words, own, out);
#endif
      UNROLLED_FOR (int word = 0; word < OUT_WORDS * PIXEL_FLOAT; word++)
        spoilt = fma(as_float(packs[k].words[word]), 0.0f, spoilt);
      if (made < own_rows)
        write_lanes(out, column - moved, start, stop, packs[k].words);
    }
  }

#if PIXEL_FLOAT
  if (spoilt == 0)
    return;
  ROLLED_FOR (int made = 0; made < min(own_rows, ROWS); made++)
    ROLLED_FOR (int k = 0; k < OUTPUTS; k++) {
      const long out_y = y + own_top + made;
      global OUT *out = (k ? ROW(OUT, second, out_y) : ROW(OUT, first, out_y)) + x;
      local const float *row =
          (local const float *)(own_tile + made * STEP * TILE_CHUNKS) + APRON - BEFORE;
      const int written = column - (REALIGNS ? (size_t)out % OUT_BYTES / OUT_SIZE : 0);
      ROLLED_FOR (int at = max(written, start); at < min(written + LANES, stop); at++)
        repair(out + at, k, row + at / CHANNELS * STEP * CHANNELS + at % CHANNELS, shared_taps,
               divisor);
    }
#endif
}
