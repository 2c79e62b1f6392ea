// The integral image, for a file that has defined the types `source` and `sum`, the
// SOURCE_TYPE to which rows of other types are converted, and the words `load_as_sums` and
// `add_sums`.
//
// Each row is added to running sums of the columns, and the result is the prefix sum of those.
// Threads take bands of rows, after a cheap pass has found the column sums above each band. It adds
// in the same order, so the bands change no bit. A very wide image is cut into strips instead, by
// its shape alone, after a pass has found what lies to the left of each.
#pragma once

#include "image/image.h"
#include "image/pixel_types.h"
#include "image/statistics/words.h"

enum {
  SUM_LANES = VECTOR_BYTES / sizeof(sum),
  WIDEST_BAND = 16384, // pixels
  STRIP_WIDTH = 2048,
  ROWS_AT_ONCE = 4,
  SLICE_GRANULE = 64, // values
};

typedef struct {
  const pc_view *in, *out;
  int64_t channels;
  int64_t length; // of a row, in values
  int64_t bands, slices, strips;
} layout;

// A task's scratch starts with its column sums, and has a converted row and carries behind them.
PC_INLINE int64_t longest_row(const pc_view *in) {
  const int64_t pixels = in->shape[1] > WIDEST_BAND ? STRIP_WIDTH : in->shape[1];
  return pc_round_up(pixels * pc_channels(in), SLICE_GRANULE);
}

PC_INLINE source *converted_row(const layout *image, sum *columns) {
  return (source *)(columns + longest_row(image->in));
}

PC_INLINE sum *carries_of(const layout *image, sum *columns) {
  return (sum *)(converted_row(image, columns) + longest_row(image->in));
}

PC_INLINE const source *read_source(const layout *image, int64_t y, int64_t x, int64_t length,
                                    sum *columns) {
  const char *values = (const char *)pc_row(image->in, y) + x * image->in->itemsize;
  if (image->in->dtype == SOURCE_TYPE)
    return (const source *)values;
  convert_pixels(converted_row(image, columns), SOURCE_TYPE, values, image->in->dtype, length);
  return converted_row(image, columns);
}

PC_INLINE sum *sum_at(const layout *image, int64_t y, int64_t x) {
  return (sum *)pc_row(image->out, y) + x;
}

// Adds `count` rows, `stride` bytes apart, to the column sums.
PC_INLINE void add_rows(sum *columns, const source *first, int64_t stride, int count,
                        int64_t length) {
  const int64_t pitch = stride / (int64_t)sizeof(source);
  int64_t x = 0;
  for (; x + SUM_LANES <= length; x += SUM_LANES) {
    vint total = v_load(columns + x);
    for (int k = 0; k < count; k++)
      total = add_sums(total, load_as_sums(first + k * pitch + x));
    v_store(columns + x, total);
  }
  for (; x < length; x++) {
    sum total = columns[x];
    for (int k = 0; k < count; k++)
      total += first[k * pitch + x];
    columns[x] = total;
  }
}

PC_FUNCTION(add_many_rows, sum *columns, const source *first, int64_t stride, int64_t count,
            int64_t length) {
  const int64_t pitch = stride / (int64_t)sizeof(source);
  int64_t y = 0;
  for (; y + ROWS_AT_ONCE <= count; y += ROWS_AT_ONCE)
    add_rows(columns, first + y * pitch, stride, ROWS_AT_ONCE, length);
  for (; y < count; y++)
    add_rows(columns, first + y * pitch, stride, 1, length);
}

// Each block's last pixel's worth of lanes, repeated in the order of the next block's channels.
PC_INLINE vint continued(vint a, int pixel_size) {
  static const uint8_t ends[][BLOCK_BYTES] = {
      {12, 13, 14, 15, 12, 13, 14, 15, 12, 13, 14, 15, 12, 13, 14, 15},
      {8, 9, 10, 11, 12, 13, 14, 15, 8, 9, 10, 11, 12, 13, 14, 15},
      {4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 4, 5, 6, 7}};
  return pixel_size == BLOCK_BYTES ? a : u8_lookup(a, v_load_block(ends[pixel_size / 4 - 1]));
}

// Makes a row's whole vectors, for pixels that fit a block. Returns how many values that was.
PC_INLINE int64_t sum_small_pixels(sum *out, sum *columns, const source *in, const sum *left,
                                   int64_t length, int channels) {
  const int pixel_size = channels * sizeof(sum);
  vint carry = v_load(left);
  int64_t x = 0;
#pragma GCC unroll 2
  for (; x + SUM_LANES <= length; x += SUM_LANES) {
    prefetch_ahead(out + x, VECTOR_BYTES);
    prefetch_ahead(in + x, sizeof(source));
    vint sums = add_sums(v_load(columns + x), load_as_sums(in + x));
    v_store(columns + x, sums);
    for (int bytes = pixel_size; bytes < BLOCK_BYTES; bytes *= 2)
      sums = add_sums(sums, v_shift_bytes(sums, bytes));
    if (BLOCKS > 1)
      sums = add_sums(sums, v_previous_block(continued(sums, pixel_size)));
    v_store(out + x, add_sums(sums, carry));

    // Three channels start each block one further on.
    vint gain = v_last_block(continued(sums, pixel_size));
    if (channels == 3) {
      for (int block = 0; block < BLOCKS; block++)
        carry = continued(carry, pixel_size);
      if (BLOCKS > 1)
        gain = v_select(v_previous_block(i32_splat(-1)), continued(gain, pixel_size), gain);
    }
    carry = add_sums(carry, gain);
  }
  return x;
}

// The same for larger pixels, one at a time. The next one overwrites a fourth lane that is spare.
PC_INLINE int64_t sum_large_pixels(sum *out, sum *columns, const source *in, const sum *left,
                                   int64_t length, int channels) {
  enum { VECTORS = (MAX_CHANNELS + SUM_LANES - 1) / SUM_LANES };
  const int64_t done = channels == MAX_CHANNELS ? length : length - channels;
  vint carry[VECTORS];
  for (int k = 0; k < VECTORS; k++)
    carry[k] = v_load(left + k * SUM_LANES);
  add_rows(columns, in, 0, 1, done);
  for (int64_t x = 0; x < done; x += channels)
    for (int k = 0; k < VECTORS; k++) {
      carry[k] = add_sums(carry[k], v_load(columns + x + k * SUM_LANES));
      v_store(out + x + k * SUM_LANES, carry[k]);
    }
  return done;
}

typedef struct {
  int64_t top, bottom, left, length;
} tile;

// Away from the left edge, each row's first pixel comes in holding the sum of all to its left.
PC_INLINE void sum_rows(const layout *image, tile part, sum *columns, int channels) {
  sum left[SUM_LANES + MAX_CHANNELS] = {0};
  for (int64_t y = part.top; y < part.bottom; y++) {
    const source *in = read_source(image, y, part.left, part.length, columns);
    sum *out = sum_at(image, y, part.left);
    for (int i = 0; part.left && i < SUM_LANES + MAX_CHANNELS; i++)
      left[i] = out[i % channels];
    int64_t x = channels * sizeof(sum) <= BLOCK_BYTES
                    ? sum_small_pixels(out, columns, in, left, part.length, channels)
                    : sum_large_pixels(out, columns, in, left, part.length, channels);
    for (; x < part.length; x++) {
      columns[x] += in[x];
      out[x] = (x < channels ? left[x] : out[x - channels]) + columns[x];
    }
  }
}

// For more than MAX_CHANNELS. Each vector's worth of channels has a carry, and moves along a few
// pixels at a time. The last overlaps its neighbour, or a pixel that is written after it.
PC_FUNCTION(sum_many_channels, const layout *image, tile part, sum *columns) {
  enum { PIXELS_AT_ONCE = 8 };
  const int64_t channels = image->channels, last = pc_max(channels - SUM_LANES, 0);
  const int64_t whole = channels < SUM_LANES ? part.length - channels : part.length;
  sum *carries = carries_of(image, columns);
  for (int64_t y = part.top; y < part.bottom; y++) {
    sum *out = sum_at(image, y, part.left);
    add_rows(columns, read_source(image, y, part.left, part.length, columns), 0, 1, part.length);
    for (int64_t k = 0; k < pc_round_up(channels, SUM_LANES); k++) {
      const int64_t c = pc_min(k - k % SUM_LANES, last) + k % SUM_LANES;
      carries[k] = part.left && c < channels ? out[c] : 0;
    }
    for (int64_t start = 0; start < whole; start += PIXELS_AT_ONCE * channels) {
      const int64_t stop = pc_min(start + PIXELS_AT_ONCE * channels, whole);
      for (int64_t first = 0; first < channels; first += SUM_LANES) {
        vint carry = v_load(carries + first);
        for (int64_t x = start + pc_min(first, last); x < stop; x += channels) {
          prefetch_ahead(out + x, VECTOR_BYTES);
          v_store(out + x, carry = add_sums(carry, v_load(columns + x)));
        }
        v_store(carries + first, carry);
      }
    }
    for (int64_t x = whole; x < part.length; x++)
      out[x] = carries[x - whole] + columns[x];
  }
}

// The including file defines it, with `sum_by_columns` or with something faster.
static void sum_tile(const layout *image, tile part, sum *columns);

PC_FUNCTION(sum_by_columns, const layout *image, tile part, sum *columns) {
  if (image->channels == 1)
    sum_rows(image, part, columns, 1);
  else if (image->channels == 2)
    sum_rows(image, part, columns, 2);
  else if (image->channels == 3)
    sum_rows(image, part, columns, 3);
  else if (image->channels == 4)
    sum_rows(image, part, columns, 4);
  else
    sum_many_channels(image, part, columns);
}

PC_INLINE int64_t band_top(const layout *image, int64_t band) {
  return pc_share(image->in->shape[0], band, image->bands);
}

// Leaves the sums of a slice of the columns above each band in that band's first row.
PC_FUNCTION(seed_bands, void *context, int64_t slice, void *columns) {
  const layout *image = context;
  const int64_t granules = pc_divide_up(image->length, SLICE_GRANULE);
  const int64_t left = pc_share(granules, slice, image->slices) * SLICE_GRANULE;
  const int64_t right = pc_share(granules, slice + 1, image->slices) * SLICE_GRANULE;
  const int64_t length = pc_min(right, image->length) - left;
  memset(columns, 0, length * sizeof(sum));
  for (int64_t band = 1; band < image->bands; band++) {
    const int64_t from = band_top(image, band - 1), top = band_top(image, band);
    const int64_t rows = image->in->dtype == SOURCE_TYPE ? top - from : 1;
    for (int64_t y = from; y < top; y += rows)
      add_many_rows(columns, read_source(image, y, left, length, columns), image->in->stride[0],
                    rows, length);
    memcpy(sum_at(image, top, left), columns, length * sizeof(sum));
  }
}

PC_FUNCTION(sum_band, void *context, int64_t band, void *columns) {
  const layout *image = context;
  const tile part = {band_top(image, band), band_top(image, band + 1), 0, image->length};
  if (band == 0)
    memset(columns, 0, part.length * sizeof(sum));
  else
    memcpy(columns, sum_at(image, part.top, 0), part.length * sizeof(sum));
  sum_tile(image, part, columns);
}

// Leaves the sum of a strip, down to each row, in that row's first pixel of the next strip.
PC_FUNCTION(seed_next_strip, void *context, int64_t strip, void *scratch) {
  enum { FOLDED_PIXELS = 32 };
  const layout *image = context;
  const int64_t length = STRIP_WIDTH * image->channels, fold = FOLDED_PIXELS * image->channels;
  sum *folded = memset(scratch, 0, fold * sizeof(sum));
  for (int64_t y = 0; y < image->in->shape[0]; y++) {
    add_many_rows(folded, read_source(image, y, strip * length, length, folded),
                  fold * sizeof(source), STRIP_WIDTH / FOLDED_PIXELS, fold);
    for (int c = 0; c < image->channels; c++) {
      sum total = 0;
      for (int64_t i = c; i < fold; i += image->channels)
        total += folded[i];
      sum_at(image, y, (strip + 1) * length)[c] = total;
    }
  }
}

static void chain_strips(const layout *image) {
  const int64_t length = STRIP_WIDTH * image->channels;
  for (int64_t y = 0; y < image->in->shape[0]; y++)
    for (int64_t x = 2 * length; x < image->length; x += length)
      for (int c = 0; c < image->channels; c++)
        sum_at(image, y, x)[c] += sum_at(image, y, x - length)[c];
}

PC_FUNCTION(sum_strip, void *context, int64_t strip, void *columns) {
  const layout *image = context;
  const int64_t length = STRIP_WIDTH * image->channels, left = strip * length;
  const tile part = {0, image->in->shape[0], left, pc_min(length, image->length - left)};
  sum_tile(image, part, memset(columns, 0, part.length * sizeof(sum)));
}

PC_INLINE void integrate(const pc_job *job) {
  const int64_t height = job->in[0]->shape[0], width = job->in[0]->shape[1];
  const int channels = pc_channels(job->in[0]);
  layout image = {job->in[0], job->out[0], channels, width * channels};
  if (width > WIDEST_BAND) {
    image.strips = pc_divide_up(width, STRIP_WIDTH);
    pc_fork(job, image.strips - 1, seed_next_strip, &image);
    chain_strips(&image);
    pc_fork(job, image.strips, sum_strip, &image);
    return;
  }
  image.bands = pc_min(job->threads, height);
  image.slices = pc_min(job->threads, pc_divide_up(image.length, SLICE_GRANULE));
  if (image.bands > 1)
    pc_fork(job, image.slices, seed_bands, &image);
  pc_fork(job, image.bands, sum_band, &image);
}

static void prepare(const pc_job *job, pc_needs *needs) {
  needs->task_scratch = longest_row(job->in[0]) * (sizeof(sum) + sizeof(source)) +
                        pc_round_up(pc_channels(job->in[0]), SUM_LANES) * sizeof(sum);
}
