// The median of bytes in a time that does not grow with the square (Perreault and Hebert). Each
// column has a histogram, which moves down a row at a time, and the square's is a running sum of
// those. A coarse histogram counts the high halves of the bytes, and a fine one for each of its
// bins the low halves. All are cumulative, so that one comparison finds a bin.
//
// Build: 32-byte vectors
#include "image/filters/walk.h"
#include "image/rank/median.h"

enum {
  BINS = 16,
  // Wider tiles have less halo, but their histograms must stay in the cache.
  TILE_PIXELS = 512,
  TILE_SIDES = 4,
  LARGEST_IN_16_BITS = 255,
  COLUMN_VECTORS = BINS / I16_LANES,
};

typedef uint16_t histogram[BINS]; // of a column

typedef struct {
  histogram *coarse, *fine; // for each column, and for each coarse bin and column
  int64_t stride;           // from one bin's fine histograms to the next's
  int64_t side, pixels;     // of the square, and of the tile without its halo
} columns;

// What one value adds to a cumulative histogram.
PC_INLINE vint ones_from(unsigned bin, int v) {
  _Alignas(64) static const uint16_t STEP[2 * BINS] = {[BINS... 2 * BINS - 1] = 1};
  return v_load(STEP + BINS - bin + v * I16_LANES);
}

// Counts `entering` in column x, and `leaving` no longer if `moves`.
PC_INLINE void update_column(columns c, int64_t x, unsigned entering, unsigned leaving,
                             bool moves) {
  UNROLLED (v, COLUMN_VECTORS) {
    uint16_t *coarse = c.coarse[x] + v * I16_LANES;
    uint16_t *gains = c.fine[entering / BINS * c.stride + x] + v * I16_LANES;
    uint16_t *loses = c.fine[leaving / BINS * c.stride + x] + v * I16_LANES;
    const vint counts = i16_add(v_load(coarse), ones_from(entering / BINS, v));
    v_store(coarse, moves ? i16_sub(counts, ones_from(leaving / BINS, v)) : counts);
    if (moves)
      v_store(loses, i16_sub(v_load(loses), ones_from(leaving % BINS, v)));
    v_store(gains, i16_add(v_load(gains), ones_from(entering % BINS, v)));
  }
}

// The tile's first column is at `left` of the rows, which have `width` pixels.
PC_INLINE void update_columns(columns c, const uint8_t *entering, const uint8_t *leaving,
                              bool moves, int64_t left, int64_t width, int64_t channels) {
  for (int64_t x = 0; x < c.pixels + c.side - 1; x++) {
    const int64_t at = pc_clamp(left + x, 0, width - 1) * channels;
    update_column(c, x, entering[at], leaving[at], moves);
  }
}

// A square's histogram. Its lanes have 32 bits if `wide`, and otherwise 16.
typedef struct {
  vint parts[2 * COLUMN_VECTORS];
} sums;

PC_INLINE sums all_bins(bool wide, int32_t count) {
  sums all = {0};
  UNROLLED (v, COLUMN_VECTORS << wide)
    all.parts[v] = wide ? i32_splat(count) : i16_splat(count);
  return all;
}

PC_INLINE sums with_column(bool wide, sums total, const histogram counts, int sign) {
  UNROLLED (v, COLUMN_VECTORS << wide) {
    const vint a = total.parts[v];
    const vint b = wide ? i32_load_u16(counts + v * I32_LANES) : v_load(counts + v * I16_LANES);
    total.parts[v] = wide ? (sign > 0 ? i32_add(a, b) : i32_sub(a, b))
                          : (sign > 0 ? i16_add(a, b) : i16_sub(a, b));
  }
  return total;
}

PC_INLINE sums with_columns(bool wide, sums total, histogram *first, int64_t count) {
  for (int64_t x = 0; x < count; x++)
    total = with_column(wide, total, first[x], 1);
  return total;
}

// From the square that starts at column x - 1 to the one at x.
PC_INLINE sums moved_to(bool wide, sums total, histogram *each, int64_t x, int64_t side) {
  return with_column(wide, with_column(wide, total, each[x + side - 1], 1), each[x - 1], -1);
}

// How many bins are negative once `offset` is added. They come first, and the last is not one.
PC_INLINE int64_t negative_bins(bool wide, sums total, int32_t offset) {
  const sums offsets = all_bins(wide, offset);
  vint signs[COLUMN_VECTORS];
  UNROLLED (v, COLUMN_VECTORS)
    signs[v] = wide ? i16_from_i32(i32_add(total.parts[2 * v], offsets.parts[0]),
                                   i32_add(total.parts[2 * v + 1], offsets.parts[0]))
                    : i16_add(total.parts[v], offsets.parts[0]);
#if defined(PC_NEON)
  return vaddvq_u16((uint16x8_t)i16_add(u16_shr(signs[0], 15), u16_shr(signs[1], 15)));
#elif defined(PC_SCALAR)
  int64_t count = 0;
  for (int bin = 0; bin < BINS; bin++)
    count += signs[bin / I16_LANES].i16[bin % I16_LANES] < 0;
  return count;
#elif VECTOR_BYTES == 32
  return (unsigned)__builtin_popcount(X86(movemask_epi8)(signs[0]) & 0xAAAAAAAA);
#else
  return (unsigned)__builtin_ctz(~X86(movemask_epi8)(u8_pack_masks(signs[0], signs[1])));
#endif
}

// A fine histogram is brought up to date only when the median lies in it.
PC_INLINE void find_medians(bool wide, columns c, uint8_t *out, int64_t channels) {
  const int32_t needed = c.side * c.side / 2 + 1;
  sums coarse = with_columns(wide, all_bins(wide, -needed), c.coarse, c.side - 1);
  sums fine = all_bins(wide, 0), set_aside[BINS + 1];
  int64_t current = BINS, set_aside_at[BINS + 1];
  for (int bin = 0; bin < BINS; bin++)
    set_aside_at[bin] = -c.side;
  // For each coarse bin, how many values the bins before it lack for the median, negated.
  union {
    int32_t wide[2 * BINS];
    int16_t narrow[2 * BINS];
  } lacking __attribute__((aligned(64)));
  if (wide)
    lacking.wide[BINS - 1] = -needed;
  else
    lacking.narrow[BINS - 1] = -needed;
  for (int64_t x = 0; x < c.pixels; x++) {
    coarse = with_column(wide, coarse, c.coarse[x + c.side - 1], 1);
    const int64_t bin = negative_bins(wide, coarse, 0);
    UNROLLED (v, COLUMN_VECTORS << wide)
      v_store((char *)&lacking + (2 * BINS << wide) + v * VECTOR_BYTES, coarse.parts[v]);
    coarse = with_column(wide, coarse, c.coarse[x], -1);
    histogram *each = c.fine + bin * c.stride;
    if (__builtin_expect(bin != current, 0)) {
      UNROLLED (v, COLUMN_VECTORS << wide)
        set_aside[current].parts[v] = fine.parts[v];
      set_aside_at[current] = x - 1, current = bin;
      if (2 * (x - set_aside_at[bin]) > c.side) {
        fine = with_columns(wide, all_bins(wide, 0), each + x, c.side);
      } else {
        fine = set_aside[bin];
        for (int64_t k = set_aside_at[bin] + 1; k <= x; k++)
          fine = moved_to(wide, fine, each, k, c.side);
      }
    } else {
      fine = moved_to(wide, fine, each, x, c.side);
    }
    const int32_t offset = wide ? lacking.wide[BINS - 1 + bin] : lacking.narrow[BINS - 1 + bin];
    out[x * channels] = bin * BINS + negative_bins(wide, fine, offset);
  }
}

static int64_t tile_pixels(const pc_job *job) {
  const int64_t width = pc_max(job->in[0]->shape[1], 1);
  return pc_divide_up(width, pc_divide_up(width, pc_max(TILE_PIXELS, TILE_SIDES * side_of(job))));
}

// An odd number of cache lines keeps the bins out of each other's cache sets.
static int64_t stride_for(int64_t pixels, int64_t side) {
  return pc_round_up(pixels + side - 1, 2) | 2;
}

int64_t histogram_median_scratch(const pc_job *job) {
  return (BINS + 1) * stride_for(tile_pixels(job), side_of(job)) * sizeof(histogram);
}

PC_INLINE const uint8_t *nearest_row(const pc_view *image, int64_t y) {
  return pc_row(image, pc_clamp(y, 0, image->shape[0] - 1));
}

PC_FUNCTION(median_u8_histogram, const pc_job *job, const pc_window *window, int64_t left,
            int64_t pixels, int64_t channel) {
  const pc_view *image = job->in[0];
  const int64_t side = side_of(job), reach = side / 2, top = window->start[0];
  const int64_t width = image->shape[1], channels = pc_channels(image);
  const int64_t stride = stride_for(pixels, side);
  const columns c = {job->scratch, (histogram *)job->scratch + stride, stride, side, pixels};
  memset(c.coarse, 0, (BINS + 1) * stride * sizeof(histogram));
  for (int64_t y = top - reach; y <= top + reach; y++) {
    const uint8_t *entering = nearest_row(image, y) + channel;
    update_columns(c, entering, entering, false, left - reach, width, channels);
  }
  for (int64_t y = top; y < window->stop[0]; y++) {
    if (y > top)
      update_columns(c, nearest_row(image, y + reach) + channel,
                     nearest_row(image, y - reach - 1) + channel, true, left - reach, width,
                     channels);
    uint8_t *out = (uint8_t *)pc_row(job->out[0], y) + left * channels + channel;
    if (side > LARGEST_IN_16_BITS)
      find_medians(true, c, out, channels);
    else
      find_medians(false, c, out, channels);
  }
}

void histogram_median(const pc_job *job, const pc_window *window) {
  const int64_t tile = tile_pixels(job);
  for (int64_t x = window->start[1]; x < window->stop[1]; x += tile)
    for (int64_t channel = 0; channel < pc_channels(job->in[0]); channel++)
      median_u8_histogram(job, window, x, pc_min(tile, window->stop[1] - x), channel);
}
