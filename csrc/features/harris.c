// The Harris response. Gradients are exact, and every rounded sum has one order, which the device
// follows too: the last bits of the scores decide which corners are listed.
#include "image.h"
#include "simd/simd.h"

typedef struct {
  int64_t block, size;
  double k, scale;
} harris_params;

enum {
  TILE = 512,      // columns, so that the rows of a small block stay in the first cache
  MAX_SIZE = 7,    // of Sobel's taps
  SHORT_BLOCK = 9, // longer ones keep exact running sums down the columns, and add fours across
  MARGIN = 16,     // floats on each side of a line, for borders and whole vectors
  PRODUCTS = 3,    // gx * gx, gx * gy and gy * gy
  ROWS_AHEAD = 2,  // to prefetch, since a tile's rows are too short for the hardware to follow
  CACHE_LINE = 64,
};

// From the centre outwards, for the sizes 3, 5 and 7.
static const float SMOOTHING[][4] = {{2, 1}, {6, 4, 1}, {20, 15, 6, 1}};
static const float SLOPE[][4] = {{0, 1}, {0, 2, 1}, {0, 5, 4, 1}};

typedef struct {
  int64_t start, stop;
} range;

// Working lines, `pitch` apart.
typedef struct {
  int64_t pitch;
  float *smooth, *slope; // of the source, down its columns
  float *sums;           // PRODUCTS lines, down the block's columns
  float *ring;           // gx and gy of the last `block + 1` rows
  float *fours;          // PRODUCTS lines
  double *running;       // PRODUCTS lines
} lines;

static int64_t pitch_of(int64_t block) { return pc_round_up(TILE + block, MARGIN) + 2 * MARGIN; }
static int64_t lines_of(int64_t block) { return 2 + 4 * PRODUCTS + 2 * (block + 1); }

PC_INLINE range widened(range r, int64_t by) { return (range){r.start - by, r.stop + by}; }
PC_INLINE range inside(range r, int64_t length) {
  return (range){pc_max(r.start, 0), pc_min(r.stop, length)};
}

// Fills what lies beyond the image of a line that starts at the first of the `columns`.
PC_INLINE void reflect(float *line, range columns, int64_t width) {
  for (int64_t x = columns.start; x < 0; x++)
    line[x - columns.start] = line[pc_border_index(x, width, PC_REFLECT101) - columns.start];
  for (int64_t x = width; x < columns.stop; x++)
    line[x - columns.start] = line[pc_border_index(x, width, PC_REFLECT101) - columns.start];
}

// Exact, so it may be fused.
PC_INLINE vf32 weigh(vf32 value, float weight, vf32 sum) {
  return weight == 1 ? f32_add(value, sum) : f32_fma(value, f32_splat(weight), sum);
}

PC_INLINE void taps_down(const uint8_t *const *rows, int64_t x, int radius, float *smooth,
                         float *slope) {
  vf32 even = {0}, odd = {0};
  for (int i = radius; i > 0; i--) {
    const vf32 above = f32_from_i32(i32_load_u8(rows[radius - i] + x));
    const vf32 below = f32_from_i32(i32_load_u8(rows[radius + i] + x));
    const vf32 sum = f32_add(below, above), rise = f32_sub(below, above);
    even = i == radius ? sum : weigh(sum, SMOOTHING[radius - 1][i], even);
    odd = i == radius ? rise : weigh(rise, SLOPE[radius - 1][i], odd);
  }
  const vf32 centre = f32_from_i32(i32_load_u8(rows[radius] + x));
  f32_store(smooth + x, weigh(centre, SMOOTHING[radius - 1][0], even));
  f32_store(slope + x, odd);
}

PC_INLINE void sobel_row(const pc_view *src, int64_t y, range columns, lines work, float *gradients,
                         int radius) {
  const range wanted = widened(columns, radius), read = inside(wanted, src->shape[1]);
  const int64_t count = read.stop - read.start, skipped = read.start - wanted.start;
  const uint8_t *rows[MAX_SIZE];
  uint8_t narrow[MAX_SIZE][F32_LANES];
  for (int i = 0; i <= 2 * radius; i++) {
    const int64_t row = pc_border_index(y + i - radius, src->shape[0], PC_REFLECT101);
    rows[i] = (const uint8_t *)pc_row(src, row) + read.start;
    if (count < F32_LANES) {
      copy_short(memset(narrow[i], 0, F32_LANES), rows[i], count);
      rows[i] = narrow[i];
    }
  }
  for (int64_t x = 0; x < count + CACHE_LINE; x += CACHE_LINE)
    __builtin_prefetch((void *)((uintptr_t)rows[2 * radius] + ROWS_AHEAD * src->stride[0] + x));
  for (int64_t x = 0; x < count - F32_LANES; x += F32_LANES)
    taps_down(rows, x, radius, work.smooth + skipped, work.slope + skipped);
  taps_down(rows, pc_max(count - F32_LANES, 0), radius, work.smooth + skipped,
            work.slope + skipped);
  reflect(work.smooth, wanted, src->shape[1]);
  reflect(work.slope, wanted, src->shape[1]);

  for (int64_t x = 0; x < columns.stop - columns.start; x += F32_LANES) {
    const float *smooth = work.smooth + radius + x, *slope = work.slope + radius + x;
    vf32 gx = {0}, gy = {0};
    for (int i = radius; i > 0; i--) {
      const vf32 rise = f32_sub(f32_load(smooth + i), f32_load(smooth - i));
      const vf32 sum = f32_add(f32_load(slope + i), f32_load(slope - i));
      gx = i == radius ? rise : weigh(rise, SLOPE[radius - 1][i], gx);
      gy = i == radius ? sum : weigh(sum, SMOOTHING[radius - 1][i], gy);
    }
    f32_store(gradients + x, gx);
    f32_store(gradients + work.pitch + x, weigh(f32_load(slope), SMOOTHING[radius - 1][0], gy));
  }
}

PC_FUNCTION(harris_gradients, const pc_view *src, int64_t y, range columns, const lines *work,
            float *gradients, int size) {
  if (size == 3)
    sobel_row(src, y, columns, *work, gradients, 1);
  else if (size == 5)
    sobel_row(src, y, columns, *work, gradients, 2);
  else
    sobel_row(src, y, columns, *work, gradients, 3);
}

PC_INLINE float *ring_row(lines work, int64_t slot) { return work.ring + 2 * work.pitch * slot; }

// The slot after the newest holds the row that has just left the block.
PC_INLINE void sum_down(lines work, int64_t newest, int64_t count, float *sums, int block) {
  const float *rows[SHORT_BLOCK] = {0};
  for (int i = 0; i < block; i++)
    rows[i] = ring_row(work, newest + 2 + i - (newest + 2 + i > block ? block + 1 : 0));
  for (int64_t x = 0; x < count; x += F32_LANES) {
    vf32 gx = f32_load(rows[0] + x), gy = f32_load(rows[0] + work.pitch + x);
    vf32 xx = f32_mul(gx, gx), xy = f32_mul(gx, gy), yy = f32_mul(gy, gy);
    for (int i = 1; i < block; i++) {
      gx = f32_load(rows[i] + x), gy = f32_load(rows[i] + work.pitch + x);
      xx = f32_add(xx, f32_mul(gx, gx));
      xy = f32_add(xy, f32_mul(gx, gy));
      yy = f32_add(yy, f32_mul(gy, gy));
    }
    f32_store(sums + x, xx);
    f32_store(sums + work.pitch + x, xy);
    f32_store(sums + 2 * work.pitch + x, yy);
  }
}

PC_INLINE vf64 half_of(const float *floats, int half) {
  return half ? f64_from_f32_high(f32_load(floats)) : f64_from_f32_low(f32_load(floats));
}

PC_INLINE void slide_down(lines work, const float *entering, const float *leaving, int64_t count,
                          float *sums) {
  for (int64_t x = 0; x < count; x += F32_LANES) {
    vf64 totals[PRODUCTS][2];
    for (int half = 0; half < 2; half++) {
      const vf64 in[] = {half_of(entering + x, half), half_of(entering + work.pitch + x, half)};
      const vf64 out[] = {half_of(leaving + x, half), half_of(leaving + work.pitch + x, half)};
      for (int p = 0; p < PRODUCTS; p++) {
        double *running = work.running + p * work.pitch + x + half * F64_LANES;
        const vf64 grown = f64_fma(in[p / 2], in[p > 0], f64_load(running));
        totals[p][half] = f64_sub(grown, f64_mul(out[p / 2], out[p > 0]));
        f64_store(running, totals[p][half]);
      }
    }
    for (int p = 0; p < PRODUCTS; p++)
      f32_store(sums + p * work.pitch + x, f32_from_f64(totals[p][0], totals[p][1]));
  }
}

PC_INLINE void add_fours(lines work, int64_t count) {
  for (int p = 0; p < PRODUCTS; p++)
    for (int64_t x = p * work.pitch; x < p * work.pitch + count; x += F32_LANES) {
      const vf32 first = f32_add(f32_load(work.sums + x), f32_load(work.sums + x + 1));
      const vf32 second = f32_add(f32_load(work.sums + x + 2), f32_load(work.sums + x + 3));
      f32_store(work.fours + x, f32_add(first, second));
    }
}

// The first `grouped` columns of the block are taken in fours.
PC_INLINE vf32 response(lines work, int64_t x, vf32 k, vf32 scale, int block, int grouped) {
  vf32 m[PRODUCTS];
  for (int p = 0; p < PRODUCTS; p++)
    m[p] = f32_load((grouped ? work.fours : work.sums) + p * work.pitch + x);
  for (int i = 4; i < grouped; i += 4)
    for (int p = 0; p < PRODUCTS; p++)
      m[p] = f32_add(m[p], f32_load(work.fours + p * work.pitch + x + i));
  for (int i = grouped ? grouped : 1; i < block; i++)
    for (int p = 0; p < PRODUCTS; p++)
      m[p] = f32_add(m[p], f32_load(work.sums + p * work.pitch + x + i));
  const vf32 trace = f32_add(m[0], m[2]);
  const vf32 determinant = f32_sub(f32_mul(m[0], m[2]), f32_mul(m[1], m[1]));
  return f32_mul(f32_sub(determinant, f32_mul(f32_mul(k, trace), trace)), scale);
}

PC_INLINE void score_tile(const pc_job *job, range rows, range columns, lines work, int block,
                          bool slides) {
  const harris_params *params = job->params;
  const pc_view *src = job->in[0], *dst = job->out[0];
  const range wanted = widened(columns, block / 2), made = inside(wanted, src->shape[1]);
  const int64_t count = columns.stop - columns.start, made_count = made.stop - made.start;
  const vf32 k = f32_splat(params->k), scale = f32_splat(params->scale);
  const int grouped = slides ? block / 4 * 4 : 0, after = (block - 1) / 2;
  float *sums = work.sums + made.start - wanted.start;
  if (slides) {
    memset(work.ring, 0, 2 * (block + 1) * work.pitch * sizeof(float));
    memset(work.running, 0, PRODUCTS * work.pitch * sizeof(double));
  }
  for (int64_t y = rows.start - (block - 1), slot = 0, next; y < rows.stop; y++, slot = next) {
    next = slot == block ? 0 : slot + 1;
    harris_gradients(src, pc_border_index(y + after, src->shape[0], PC_REFLECT101), made, &work,
                     ring_row(work, slot), params->size);
    if (slides)
      slide_down(work, ring_row(work, slot), ring_row(work, next), made_count, sums);
    if (y < rows.start)
      continue;
    if (!slides)
      sum_down(work, slot, made_count, sums, block);
    for (int p = 0; p < PRODUCTS; p++)
      reflect(work.sums + p * work.pitch, wanted, src->shape[1]);
    if (slides)
      add_fours(work, count + grouped - 4);
    float *out = (float *)pc_row(dst, y) + columns.start, tail[F32_LANES];
    int64_t x = 0;
    for (; x + F32_LANES <= count; x += F32_LANES) {
      __builtin_prefetch((void *)((uintptr_t)(out + x) + dst->stride[0]), 1);
      f32_store(out + x, response(work, x, k, scale, block, grouped));
    }
    if (x < count) {
      f32_store(tail, response(work, x, k, scale, block, grouped));
      copy_short(out + x, tail, (count - x) * sizeof(float));
    }
  }
}

PC_FUNCTION(harris_score, const pc_job *job, const pc_window *window) {
  const int block = ((const harris_params *)job->params)->block;
  const int64_t pitch = pitch_of(block);
  lines work = {pitch, job->scratch};
  work.slope = work.smooth + pitch;
  work.sums = work.slope + pitch;
  work.ring = work.sums + PRODUCTS * pitch;
  work.fours = ring_row(work, block + 1);
  work.running = (double *)(work.fours + PRODUCTS * pitch);
  // Spare lanes must not hold subnormal numbers, which are slow.
  memset(work.smooth, 0, (2 + PRODUCTS) * pitch * sizeof(float));
  const range rows = {window->start[0], window->stop[0]};
  for (int64_t x = window->start[1]; x < window->stop[1] && rows.start < rows.stop; x += TILE) {
    const range columns = {x, pc_min(x + TILE, window->stop[1])};
    if (block == 2)
      score_tile(job, rows, columns, work, 2, false);
    else if (block == 3)
      score_tile(job, rows, columns, work, 3, false);
    else if (block == 5)
      score_tile(job, rows, columns, work, 5, false);
    else if (block <= SHORT_BLOCK)
      score_tile(job, rows, columns, work, block, false);
    else
      score_tile(job, rows, columns, work, block, true);
  }
}

static void prepare(const pc_job *job, pc_needs *needs) {
  const int64_t block = ((const harris_params *)job->params)->block;
  needs->scratch = lines_of(block) * pitch_of(block) * sizeof(float);
}

static const pc_field fields[] = {PC_FIELD(harris_params, block),
                                  PC_FIELD(harris_params, size),
                                  PC_FIELD(harris_params, k),
                                  PC_FIELD(harris_params, scale),
                                  {0}};

PC_KERNELS({"harris_score", harris_score, .fields = fields, .params_size = sizeof(harris_params),
            .prepare = prepare});
