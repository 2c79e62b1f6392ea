// The Gaussian of bytes with the Q15 fold of folds.cl, in two instructions for each term.
//
// A group walks down a band as in bands.cl. At each step an item folds a run of one row into a ring
// of rows in local memory, and then a block of DEPTH x 4 results out of that ring.
//
// Each term is rounded by itself, which NVIDIA's floating-point unit does as it adds: a whole
// number has the bits of a subnormal float, and those are rounded to whole steps. Only ties need
// care. Along a row the weights are a little too large, which sends ties up. Down a column there
// are no bits to spare for that, so terms are rounded down, and an offset supplies the half.
#include "filters/image.cl"
#include "filters/unrolling.cl"
#include "packs.cl"

enum { BEFORE = WIDTH / 2 * CHANNELS, APRON = (BEFORE + 15) / 16 * 16 };
enum { CHUNKS = (ITEMS + 2 * APRON) / 16, RUN_CHUNKS = (RUN + 2 * APRON) / 16 };
enum { SHARERS = ITEMS / RUN, OWN_CHUNKS = (CHUNKS + SHARERS - 1) / SHARERS };
enum {
  DEPTH = RUN / SHARERS,
  BLOCKS = 2 * RUN / DEPTH,
  BLOCKS_ABOVE = (HEIGHT + DEPTH - 2) / DEPTH
};
// Items read the tile and write the ring down their columns, and odd pitches spread them over the
// banks.
enum { TILE_PITCH = CHUNKS | 1, RING_PITCH = ITEMS / 4 | 1 };

// From the centre outwards, as byte_bands.py makes them.
typedef struct {
  float across[WIDTH / 2 + 1], down[HEIGHT / 2 + 1];
} weight_list;

typedef struct {
  int start, down[HEIGHT / 2 + 1];
} offset_list;

#if NVIDIA
INLINE uint byte_of(uint word, const int at) {
  __asm__("prmt.b32 %0, %0, 0, %1;" : "+r"(word) : "r"(0x7650 + at));
  return word;
}

INLINE uint with_nearest(uint sum, uint value, float weight) {
  return as_uint(fma(as_float(value), weight, as_float(sum)));
}

INLINE uint with_floor(uint sum, uint value, float weight) {
  float result;
  __asm__("fma.rm.f32 %0, %1, %2, %3;"
          : "=f"(result)
          : "f"(as_float(value)), "f"(weight), "f"(as_float(sum)));
  return as_uint(result);
}
#else
INLINE uint byte_of(uint word, const int at) { return word >> 8 * at & 255; }

INLINE uint with_nearest(uint sum, uint value, float weight) {
  return sum + ((mul24(value, (uint)(weight * 0x1p9f)) + (1 << 8)) >> 9);
}

INLINE uint with_floor(uint sum, uint value, float weight) {
  return sum + (mul24(value, (uint)(weight * 0x1p15f)) >> 15);
}
#endif

// The tile's rows start at column x of the image, and their first `columns` are needed. The chunks
// from `first` to `stop` are loaded whole. SHARERS items take each row.
typedef struct {
  long x;
  int columns, first, stop;
} reach;

// Chunks keep `margin` bytes from the ends of a row, for the whole words that are read.
INLINE reach reach_of(image src, long x, int columns, int margin) {
  const long all = (columns + 15) >> 4, first = clamp((margin - x + 15) >> 4, 0L, all);
  return (reach){x, columns, first, clamp((src.width * CHANNELS - margin - x) >> 4, first, all)};
}

INLINE bool is_whole(reach band, int chunk) { return chunk >= band.first && chunk < band.stop; }

INLINE void fetch(fetched_chunk held[OWN_CHUNKS], image src, reach band, long row, int sharer) {
  global const uchar *start = row_of(src, row) + band.x + 16 * sharer;
  const uint outside = src.outside * 0x01010101u;
  UNROLLED_FOR (int k = 0; k < OWN_CHUNKS; k++) {
    held[k] = (fetched_chunk){(uint4)(outside), outside, 0};
    if (row >= 0 && is_whole(band, sharer + k * SHARERS))
      held[k] = fetch_chunk(start + 16 * SHARERS * k, IS_ALIGNED);
  }
}

INLINE void stage(local uint4 *tile_row, const fetched_chunk held[OWN_CHUNKS], image src,
                  reach band, long row, int sharer) {
  UNROLLED_FOR (int k = 0; k < OWN_CHUNKS; k++)
    if (is_whole(band, sharer + k * SHARERS))
      tile_row[sharer + k * SHARERS] = chunk_of(held[k]);
  const int early = max(16 * band.first - (APRON - BEFORE), 0);
  ROLLED_FOR (int k = sharer; k < early + max(band.columns - 16 * band.stop, 0); k += SHARERS) {
    const int column = k < early ? APRON - BEFORE + k : 16 * band.stop + k - early;
    ((local uchar *)tile_row)[column] =
        element_of(src, row, source_column(src, band.x + column, CHANNELS));
  }
}

// The RUN windows whose centres come after APRON bytes of `chunks`. Each sum begins at `start`.
INLINE void fold_row(local uint4 *folds, local const uint4 *chunks, const float *weights,
                     uint start) {
  uint line[16 * RUN_CHUNKS], sums[RUN];
  UNROLL_WHOLE
  for (int k = 0; k < RUN_CHUNKS; k++) {
    const uint4 v = chunks[k];
    const uint words[4] = {v.x, v.y, v.z, v.w};
    UNROLLED_FOR (int i = 0; i < 16; i++)
      line[16 * k + i] = byte_of(words[i / 4], i % 4);
  }
  UNROLL_WHOLE
  for (int i = 0; i < RUN; i++)
    sums[i] = with_nearest(start, line[APRON + i], weights[0]);
  UNROLL_WHOLE
  for (int k = 1; k <= WIDTH / 2; k++) {
    UNROLL_WHOLE
    for (int i = 0; i < RUN; i++) {
      const uint pair = line[APRON + i - k * CHANNELS] + line[APRON + i + k * CHANNELS];
      sums[i] = with_nearest(sums[i], pair, weights[k]);
    }
  }
  UNROLL_WHOLE
  for (int i = 0; i < RUN; i += 4)
    folds[i / 4] = (uint4)(sums[i], sums[i + 1], sums[i + 2], sums[i + 3]);
}

INLINE uint4 with_floors(uint4 sums, uint4 values, float weight) {
  return (uint4)(with_floor(sums.x, values.x, weight), with_floor(sums.y, values.y, weight),
                 with_floor(sums.z, values.z, weight), with_floor(sums.w, values.w, weight));
}

// Bits 6 to 13 of each sum, which has 16. The roundings add too little for a level to pass 255.
INLINE uint levels_of(uint4 sums) {
  const uint2 pairs = sums.xy + (sums.zw << 16);
  return (pairs.x >> 6 & 0x00FF00FF) | (pairs.y << 2 & 0xFF00FF00);
}

INLINE uint4 ring_at(local const uint4 *column, uint first_block, const int row) {
  return (column +
          (first_block + row / DEPTH) % BLOCKS * DEPTH * RING_PITCH)[row % DEPTH * RING_PITCH];
}

// The windows of four columns that end in the rows of one block of the ring.
INLINE void fold_columns(uint levels[DEPTH], local const uint4 *column, uint block,
                         const float *weights, const offset_list *offsets) {
  enum { CENTRE = BLOCKS_ABOVE * DEPTH - HEIGHT / 2 };
  uint4 rows[(BLOCKS_ABOVE + 1) * DEPTH], sums[DEPTH];
  UNROLL_WHOLE
  for (int r = 0; r < DEPTH; r++) {
    rows[CENTRE + r] = ring_at(column, block - BLOCKS_ABOVE, CENTRE + r);
    sums[r] = with_floors((uint4)(offsets->start), rows[CENTRE + r], weights[0]);
  }
  UNROLL_WHOLE
  for (int k = 1; k <= HEIGHT / 2; k++) {
    const int above = CENTRE - k, below = CENTRE + DEPTH - 1 + k;
    rows[above] = ring_at(column, block - BLOCKS_ABOVE, above);
    rows[below] = ring_at(column, block - BLOCKS_ABOVE, below);
    UNROLL_WHOLE
    for (int r = 0; r < DEPTH; r++) {
      const uint4 pairs = rows[CENTRE + r - k] + rows[CENTRE + r + k] + (uint)offsets->down[k];
      sums[r] = with_floors(sums[r], pairs, weights[k]);
    }
  }
  UNROLL_WHOLE
  for (int r = 0; r < DEPTH; r++)
    levels[r] = levels_of(sums[r]);
}

// The columns from `first` to `stop` of a block's first `rows`.
INLINE void write_block(global uchar *result, long stride, const uint levels[DEPTH], int rows,
                        int first, int stop) {
  const bool is_full = rows >= DEPTH && first <= 0 && stop >= 4;
  if (is_full && IS_OUT_ALIGNED) {
    UNROLLED_FOR (int r = 0; r < DEPTH; r++, result += stride)
      *(global uint *)result = levels[r];
  } else if (is_full) {
    UNROLLED_FOR (int r = 0; r < DEPTH; r++, result += stride)
      UNROLLED_FOR (int k = 0; k < 4; k++)
        result[k] = levels[r] >> 8 * k;
  } else {
    ROLLED_FOR (int k = max(first, 0); k < min(stop, 4); k++)
      UNROLLED_FOR (int r = 0; r < DEPTH; r++)
        if (r < rows)
          result[r * stride + k] = levels[r] >> 8 * k;
  }
}

// Each band is `band_rows` tall, a multiple of RUN.
kernel GROUP(ITEMS, 1, 1) void blur_bands(IMAGE(src), TENSOR2(out), weight_list weights,
                                          offset_list offsets, WINDOW, int margin, int band_rows) {
  local uint4 tile[RUN * TILE_PITCH], ring[2 * RUN * RING_PITCH];
  const uint item = get_local_id(0), lane = item % RUN, part = item / RUN;
  const long x = (left & -16) + (long)get_group_id(0) * ITEMS,
             y = top + (long)get_group_id(1) * band_rows;
  const int rows = min(bottom - y, (long)band_rows), columns = min(right - x, (long)ITEMS);
  const int tile_row = item / SHARERS, sharer = item % SHARERS, own_x = 4 * lane;
  const image src = IMAGE_OF(src);
  const reach band = reach_of(src, x - APRON, APRON + columns + BEFORE, margin);

  // The next step's source arrives during the rows' folds. So the first step only fetches, and the
  // second only fills the ring.
  ROLLED_FOR (int done = -2 * RUN; done < rows; done += RUN) {
    const long next = source_row(src, y + (done + RUN + HEIGHT / 2 + tile_row));
    fetched_chunk held[OWN_CHUNKS];
    fetch(held, src, band, next, sharer);
    if (done >= -RUN)
      fold_row(ring + ((done & RUN) + lane) * RING_PITCH + part * (RUN / 4),
               tile + lane * TILE_PITCH + part * (RUN / 16), weights.across, offsets.down[0]);
    barrier(CLK_LOCAL_MEM_FENCE);

    stage(tile + tile_row * TILE_PITCH, held, src, band, next, sharer);
    const int row = done + part * DEPTH;
    if (done >= 0 && row < rows) {
      uint levels[DEPTH];
      fold_columns(levels, ring + lane, row / DEPTH, weights.down, &offsets);
      write_block(ROW(uchar, out, y + row) + x + own_x, out_stride_y, levels, rows - row,
                  max(left - x, 0L) - own_x, columns - own_x);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}
