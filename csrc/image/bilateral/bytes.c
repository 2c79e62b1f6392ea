// bilateral_filter for uint8 pixels of up to four channels, in small windows.
//
// The two pixels of a pair weigh the same for each other, so each weight is made once, in 16-bit
// lanes, and kept until the lower pixel has used it. The sums are exact. With `*` for a rounded
// product of Q15 numbers, a pair whose channels differ by s in all weighs
//
//   (u * u + BASE)^32,  where  u = max(start - x * x, 0)  and  x = (min(s, limit) gain) * trim.
//
// That is exp(-z) to 0.1% if u is CENTRE - 693.75 z. `start` has the distance's share taken off.
//
// Build: VBMI and VNNI, no scheduling
#include "image/bilateral/window.h"
#include "image/color/interleave.h"

enum { CENTRE = 24125, BASE = 15005, SQUARINGS = 5, FALLOFF_BITS = 8, ONE = INT16_MAX };

enum {
  MAX_RADIUS = 7,
  MAX_PAIRS = 74,              // in half of its window
  MANY = 8,                    // vectors of weights at a time
  FEW = 2,                     // at the end of a row
  SPAN = 256,                  // of a tile's weights, so that its rings about fit the first cache
  PLANE = SPAN + 3 * I16_LANES // lanes of a row, with room for its borders and for whole vectors
};

typedef struct {
  int64_t radius, limit, gain, trim, falloff;
} bilateral_params;

static const pc_field FIELDS[] = {
    PC_FIELD(bilateral_params, radius),          PC_VARYING_FIELD(bilateral_params, limit),
    PC_VARYING_FIELD(bilateral_params, gain),    PC_VARYING_FIELD(bilateral_params, trim),
    PC_VARYING_FIELD(bilateral_params, falloff), {0}};

// The way from a pixel to a neighbour below it, or to its right.
typedef struct {
  int dx, dy, start;
  int turn;         // which of the rows is the newest
  int16_t *weights; // a ring of dy + 1 rows
} pair;

// A neighbour and the opposite one, for the pixels of one row.
typedef struct {
  const int16_t *pixels[2], *weights[2];
} opposites;

typedef struct {
  const bilateral_params *params;
  int channels, pair_count;
  pair pairs[MAX_PAIRS];
  int16_t *rows[2 * MAX_RADIUS + 1]; // from the top; each is a plane for each channel
  uint8_t *staged;                   // one row of interleaved bytes
} tile;

// Returns how many rows of weights they keep.
static int list_pairs(tile *t, int radius) {
  int rows = t->pair_count = 0;
  for (int dy = 0; dy <= radius; dy++)
    for (int reach = half_width(radius, dy), dx = dy ? -reach : 1; dx <= reach; dx++) {
      t->pairs[t->pair_count++] = (pair){.dx = dx, .dy = dy};
      rows += dy + 1;
    }
  return rows;
}

PC_INLINE void split_row(int channels, int16_t *planes, const uint8_t *bytes, int count) {
  for (int x = 0; x < count; x += U8_LANES) {
    vint v[4] = {v_load(bytes + x)};
    if (channels > 1)
      load_channels(v, bytes + x * channels, channels, 1);
    UNROLLED (c, channels) {
      v_store(planes + c * PLANE + x, u8_widen0(v_spread(v[c])));
      v_store(planes + c * PLANE + x + I16_LANES, u8_widen1(v_spread(v[c])));
    }
  }
}

// Keeps GCC from taking chains one after the other, and from loading a vector once for each use.
PC_INLINE vint in_register(vint a) {
#ifdef X86
  __asm__ volatile("" : "+v"(a));
#endif
  return a;
}

typedef struct {
  vint limit, gain, trim, start;
} weighing;

// A weight is a long chain of steps. Several vectors take them together, which hides the waits.
PC_INLINE void weigh(int channels, int vectors, weighing by, int16_t *weights, const int16_t *upper,
                     const int16_t *lower) {
  vint v[MANY];
  UNROLLED (k, vectors) {
    vint distance = v_zero();
    UNROLLED (c, channels) {
      const int at = c * PLANE + k * I16_LANES;
      distance = i16_add(distance, i16_abs(i16_sub(v_load(upper + at), v_load(lower + at))));
    }
    v[k] = in_register(i16_mul(i16_min(distance, by.limit), by.gain));
  }
  UNROLLED (k, vectors)
    v[k] = in_register(i16_mul_q15(v[k], by.trim));
  UNROLLED (k, vectors)
    v[k] = in_register(u16_sub_sat(by.start, i16_mul_q15(v[k], v[k])));
  UNROLLED (k, vectors)
    v[k] = in_register(i16_add(i16_mul_q15(v[k], v[k]), i16_splat(BASE)));
  UNROLLED (squared, SQUARINGS)
    UNROLLED (k, vectors)
      v[k] = in_register(i16_mul_q15(v[k], v[k]));
  UNROLLED (k, vectors)
    v_store(weights + k * I16_LANES, v[k]);
}

PC_INLINE void weigh_row(int channels, weighing by, int16_t *weights, const int16_t *upper,
                         const int16_t *lower, int count) {
  int x = 0;
  for (; count - x > (MANY - FEW) * I16_LANES; x += MANY * I16_LANES)
    weigh(channels, MANY, by, weights + x, upper + x, lower + x);
  for (; x < count; x += FEW * I16_LANES)
    weigh(channels, FEW, by, weights + x, upper + x, lower + x);
}

PC_INLINE vint zip_half(vint a, vint b, int half) { return half ? i16_zip1(a, b) : i16_zip0(a, b); }

// GCC would keep a running `vint` in two registers, one for each way of seeing its lanes.
typedef union {
  vint any;
  uint32_t __attribute__((vector_size(VECTOR_BYTES))) lanes;
} running_sum;

PC_INLINE void accumulate(running_sum *sum, vint term) { sum->lanes += (running_sum){term}.lanes; }

// The weighted means of I16_LANES pixels.
PC_INLINE void average(int channels, vint *means, const int16_t *centre, const opposites *taps,
                       int tap_count, int64_t x) {
  const vint one = i32_splat(ONE);
  running_sum sums[4][2], totals[2] = {{one}, {one}};
  UNROLLED (c, channels)
    UNROLLED (half, 2)
      sums[c][half].any = i16_dot(zip_half(v_load(centre + c * PLANE + x), v_zero(), half), one);
  for (const opposites *tap = taps; tap < taps + tap_count; tap++) {
    const vint first = in_register(v_load(tap->weights[0] + x)),
               second = in_register(v_load(tap->weights[1] + x));
    const vint weights[2] = {i16_zip0(first, second), i16_zip1(first, second)};
    UNROLLED (half, 2)
      accumulate(&totals[half], i16_sum_pairs(weights[half]));
    UNROLLED (c, channels) {
      const vint a = in_register(v_load(tap->pixels[0] + c * PLANE + x));
      const vint b = in_register(v_load(tap->pixels[1] + c * PLANE + x));
      UNROLLED (half, 2)
        accumulate(&sums[c][half], i16_dot(zip_half(a, b, half), weights[half]));
    }
  }
  vint rounded[4][2];
  UNROLLED (half, 2) {
    const vf32 share = f32_div(f32_splat(1), f32_from_i32(totals[half].any));
    UNROLLED (c, channels)
      rounded[c][half] = i32_round_f32(f32_mul(f32_from_i32(sums[c][half].any), share));
  }
  UNROLLED (c, channels)
    means[c] = i16_pack_i32(rounded[c][0], rounded[c][1]);
}

PC_INLINE void average_row(int channels, uint8_t *out, const int16_t *centre, const opposites *taps,
                           int tap_count, int count) {
  for (int x = 0; x < count; x += U8_LANES) {
    vint means[2][4], bytes[4];
    UNROLLED (half, 2)
      average(channels, means[half], centre, taps, tap_count, x + half * I16_LANES);
    UNROLLED (c, channels)
      bytes[c] = u8_from_i16(means[0][c], means[1][c]);
    if (channels > 1)
      store_channels(out + x * channels, bytes, channels, 1, false);
    else
      v_store(out + x, bytes[0]);
  }
}

// Takes in the source row in `staged`, and leaves there the row of results that it completes.
// `made` counts the rows of results before this one, and is negative while the rings fill.
PC_INLINE void push_row(int channels, tile *t, int count, int64_t made) {
  const int radius = t->params->radius;
  int16_t *const oldest = t->rows[0];
  for (int k = 0; k < 2 * radius; k++)
    t->rows[k] = t->rows[k + 1];
  t->rows[2 * radius] = oldest;
  split_row(channels, oldest, t->staged, count + 2 * radius);

  const int16_t *centre = t->rows[radius] + radius;
  opposites taps[MAX_PAIRS];
  weighing by = {i16_splat(t->params->limit), i16_splat(t->params->gain),
                 i16_splat(t->params->trim)};
  for (int k = 0; k < t->pair_count; k++) {
    pair *p = &t->pairs[k];
    if (made + p->dy < 0)
      continue;
    // A row of weights starts early enough for the pixels below to find theirs.
    const int early = pc_max(p->dx, 0);
    int16_t *newest = p->weights + p->turn * SPAN;
    p->turn = p->turn == p->dy ? 0 : p->turn + 1;
    const int16_t *below = t->rows[radius + p->dy] + radius + p->dx;
    by.start = i16_splat(p->start);
    weigh_row(channels, by, newest, centre - early, below - early, count + radius);
    taps[k] = (opposites){{below, t->rows[radius - p->dy] + radius - p->dx},
                          {newest + early, p->weights + p->turn * SPAN + early - p->dx}};
  }
  if (made >= 0)
    average_row(channels, t->staged, centre, taps, t->pair_count, count);
}

PC_FUNCTION(bilateral_row, tile *t, int count, int64_t made) {
  if (t->channels == 1)
    push_row(1, t, count, made);
  else if (t->channels == 2)
    push_row(2, t, count, made);
  else if (t->channels == 3)
    push_row(3, t, count, made);
  else
    push_row(4, t, count, made);
}

static void prepare(const pc_job *job, pc_needs *needs) {
  const int radius = ((const bilateral_params *)job->params)->radius;
  tile t;
  const int planes = (2 * radius + 2) * pc_channels(job->in[0]); // with a row for `staged`
  needs->scratch = (list_pairs(&t, radius) * SPAN + planes * PLANE) * sizeof(int16_t);
}

static void lay_out(tile *t, int16_t *scratch) {
  const int radius = t->params->radius;
  list_pairs(t, radius);
  for (pair *p = t->pairs; p < t->pairs + t->pair_count; p++) {
    const int64_t drop = (p->dx * p->dx + p->dy * p->dy) * t->params->falloff;
    p->start = pc_max(CENTRE - ((drop + (1 << (FALLOFF_BITS - 1))) >> FALLOFF_BITS), 0);
    p->weights = scratch;
    scratch += (p->dy + 1) * SPAN;
  }
  for (int k = 0; k <= 2 * radius; k++, scratch += t->channels * PLANE)
    t->rows[k] = scratch + I16_LANES - radius; // aligns the first pixel after the border
  t->staged = (uint8_t *)scratch;
}

// A tile's rows are too short for the processor's own prefetcher.
PC_INLINE void prefetch_row(const pc_view *image, int64_t y, int64_t first_byte, int64_t bytes) {
  const uintptr_t row = (uintptr_t)image->data + (y - image->first_row) * image->stride[0];
  for (int64_t at = 0; at < bytes + 64; at += 64)
    __builtin_prefetch((const void *)(row + first_byte + at), 0, 2);
}

static void run(const pc_job *job, const pc_window *window) {
  const pc_view *in = job->in[0], *out = job->out[0];
  tile t;
  t.params = job->params;
  t.channels = pc_channels(in);
  lay_out(&t, job->scratch);
  const int radius = t.params->radius, channels = t.channels;
  for (int64_t left = window->start[1]; left < window->stop[1]; left += SPAN - radius) {
    const int count = pc_min(SPAN - radius, window->stop[1] - left);
    for (int64_t y = window->start[0] - 2 * radius; y < window->stop[0]; y++) {
      gather_row((char *)t.staged, in, y + radius, left - radius, left + count + radius);
      prefetch_row(in, y + radius + 1, left * channels, count * channels);
      prefetch_row(out, y, left * channels, count * channels);
      bilateral_row(&t, count, y - window->start[0]);
      if (y >= window->start[0])
        memcpy((char *)pc_row(out, y) + left * channels, t.staged, count * channels);
    }
  }
}

PC_KERNELS({"bilateral_u8", run, NULL, FIELDS, sizeof(bilateral_params), prepare});
