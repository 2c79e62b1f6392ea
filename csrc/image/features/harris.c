// The Harris response. Gradients are exact, and every rounded sum has one order, which the device
// follows too: the last bits of the scores decide which corners are listed.
#include "image/features/harris_gradients.h"

typedef struct {
  int64_t block, size;
  double k, scale;
} harris_params;

enum {
  TILE = 1024,     // columns, so that the working lines stay in the cache
  SHORT_BLOCK = 9, // longer ones keep exact running sums down the columns, and add fours across
  EXACT_ROWS = 16, // float32 holds this many products of size 3 exactly
  MARGIN = 16,     // floats on each side of a line, for borders and whole vectors
  PRODUCTS = 3,    // gx * gx, gx * gy and gy * gy
};

// Working lines, `pitch` elements apart.
typedef struct {
  int64_t pitch;
  int16_t *smooth, *slope; // of the source, down its columns
  float *sums;             // PRODUCTS lines, down the block's columns
  float *ring;             // gx and gy of the last `block + 1` rows
  float *fours;            // PRODUCTS lines
  double *running;         // PRODUCTS lines
} lines;

static int64_t pitch_of(const pc_job *job, int64_t block) {
  return pc_round_up(pc_min(job->in[0]->shape[1], TILE) + block, MARGIN) + 2 * MARGIN;
}
static int64_t lines_of(int64_t block) { return 1 + 4 * PRODUCTS + 2 * (block + 1); }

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

// Products of size 3 are exact, and their sums fit 32 bits, so they slide without doubles.
PC_INLINE void slide_small(lines work, const float *entering, const float *leaving, int64_t count,
                           float *sums, bool exact) {
  for (int64_t x = 0; x < count; x += F32_LANES) {
    const vf32 in[] = {f32_load(entering + x), f32_load(entering + work.pitch + x)};
    const vf32 out[] = {f32_load(leaving + x), f32_load(leaving + work.pitch + x)};
    const vf32 negated[] = {f32_sub(f32_splat(0), out[0]), f32_sub(f32_splat(0), out[1])};
    for (int p = 0; p < PRODUCTS; p++) {
      const int64_t at = p * work.pitch + x;
      if (exact) {
        const vf32 kept = f32_fma(negated[p / 2], out[p > 0], f32_load(sums + at));
        f32_store(sums + at, f32_fma(in[p / 2], in[p > 0], kept));
      } else {
        const vf32 change = f32_fma(in[p / 2], in[p > 0], f32_mul(negated[p / 2], out[p > 0]));
        const vint total = i32_add(v_load((int32_t *)work.running + at), i32_round_f32(change));
        v_store((int32_t *)work.running + at, total);
        f32_store(sums + at, f32_from_i32(total));
      }
    }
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

PC_INLINE void respond(const pc_job *job, lines work, float *out, int64_t count, int block,
                       int grouped) {
  const harris_params *params = job->params;
  const vf32 k = f32_splat(params->k), scale = f32_splat(params->scale);
  const uintptr_t next_row = (uintptr_t)out + job->out[0]->stride[0];
  int64_t x = 0;
  for (; x + F32_LANES <= count; x += F32_LANES) {
    __builtin_prefetch((float *)next_row + x, 1);
    f32_store(out + x, response(work, x, k, scale, block, grouped));
  }
  if (x < count) {
    float tail[F32_LANES];
    f32_store(tail, response(work, x, k, scale, block, grouped));
    copy_short(out + x, tail, (count - x) * sizeof(float));
  }
}

PC_INLINE void score_tile(const pc_job *job, range rows, range columns, lines work, int block,
                          bool is_long) {
  const pc_view *src = job->in[0];
  const range wanted = widened(columns, block / 2), made = inside(wanted, src->shape[1]);
  const int64_t count = columns.stop - columns.start, made_count = made.stop - made.start;
  const int size = ((const harris_params *)job->params)->size;
  const int grouped = is_long ? block / 4 * 4 : 0;
  const bool slides = is_long || (size == 3 && block > 2);
  float *sums = work.sums + made.start - wanted.start;
  // Clearing also keeps subnormal numbers, which are slow, out of spare lanes.
  const int64_t cleared = slides ? lines_of(block) : 1 + PRODUCTS;
  memset(job->scratch, 0, cleared * work.pitch * sizeof(float));
  for (int64_t y = rows.start - (block - 1), slot = 0, next; y < rows.stop; y++, slot = next) {
    next = slot == block ? 0 : slot + 1;
    float *entering = ring_row(work, slot), *leaving = ring_row(work, next);
    harris_gradients(src, pc_border_index(y + (block - 1) / 2, src->shape[0], PC_REFLECT101), made,
                     &(sobel_lines){work.smooth, work.slope, entering, entering + work.pitch},
                     size);
    if (slides && size > 3)
      slide_down(work, entering, leaving, made_count, sums);
    else if (slides && block > EXACT_ROWS)
      slide_small(work, entering, leaving, made_count, sums, false);
    else if (slides)
      slide_small(work, entering, leaving, made_count, sums, true);
    else if (y >= rows.start)
      sum_down(work, slot, made_count, sums, block);
    if (y < rows.start)
      continue;
    for (int p = 0; p < PRODUCTS; p++)
      reflect(work.sums + p * work.pitch, sizeof(float), wanted, src->shape[1]);
    if (is_long)
      add_fours(work, count + grouped - 4);
    respond(job, work, (float *)pc_row(job->out[0], y) + columns.start, count, block, grouped);
  }
}

PC_FUNCTION(harris_score, const pc_job *job, const pc_window *window) {
  const int block = ((const harris_params *)job->params)->block;
  const int64_t pitch = pitch_of(job, block);
  lines work = {pitch, job->scratch};
  work.slope = work.smooth + pitch;
  work.sums = (float *)(work.slope + pitch);
  work.ring = work.sums + PRODUCTS * pitch;
  work.fours = ring_row(work, block + 1);
  work.running = (double *)(work.fours + PRODUCTS * pitch);
  const range rows = {window->start[0], window->stop[0]};
  for (int64_t x = window->start[1]; x < window->stop[1] && rows.start < rows.stop; x += TILE) {
    const range columns = {x, pc_min(x + TILE, window->stop[1])};
    if (block == 2)
      score_tile(job, rows, columns, work, 2, false);
    else if (block == 3)
      score_tile(job, rows, columns, work, 3, false);
    else if (block == 5)
      score_tile(job, rows, columns, work, 5, false);
    else if (block == 7)
      score_tile(job, rows, columns, work, 7, false);
    else if (block == 9)
      score_tile(job, rows, columns, work, 9, false);
    else if (block <= SHORT_BLOCK)
      score_tile(job, rows, columns, work, block, false);
    else
      score_tile(job, rows, columns, work, block, true);
  }
}

static void prepare(const pc_job *job, pc_needs *needs) {
  const int64_t block = ((const harris_params *)job->params)->block;
  needs->scratch = lines_of(block) * pitch_of(job, block) * sizeof(float);
}

static const pc_field fields[] = {PC_FIELD(harris_params, block),
                                  PC_FIELD(harris_params, size),
                                  PC_VARYING_FIELD(harris_params, k),
                                  PC_FIELD(harris_params, scale),
                                  {0}};

PC_KERNELS({"harris_score", harris_score, .fields = fields, .params_size = sizeof(harris_params),
            .prepare = prepare});
