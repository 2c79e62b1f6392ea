// Gradients of layers with a parameter for each channel, which are sums over all rows.
#include "nn/curves.h"
#include "nn/norm/slopes.h"
#include "nn/norm/walk.h"

typedef struct {
  ACTIVATION_MEMBERS;
  double number;                            // alpha, or epsilon
  int64_t has_gamma, has_shift, has_slopes; // the last inputs, in this order
} gradient_params;

static const pc_field fields[] = {
    ACTIVATION_FIELDS(gradient_params),    PC_VARYING_FIELD(gradient_params, number),
    PC_FIELD(gradient_params, has_gamma),  PC_FIELD(gradient_params, has_shift),
    PC_FIELD(gradient_params, has_slopes), {0}};

enum {
  TILE = 1024,     // columns of a task
  BLOCK = 64,      // rows that are added in float32
  MOST_BANDS = 32, // of rows, each with float64 sums of its own
};

typedef float tile_sums[2][TILE];
typedef struct sweep sweep;
// The run starts at `column`, and its terms are multiplied by `shrink` for the sums.
typedef void tile_step(const sweep *s, row_run run, int64_t column, float shrink, tile_sums sums);

// The tables of a number for each channel. The activation's argument is (x - mean)·scale + shift,
// and `a` is its first parameter.
enum { MEAN, SCALE, SHIFT, A, INVERSE, LEVEL, TILT, TABLES };

struct sweep {
  const pc_job *job;
  int64_t rows, channels, pitch, bands;
  row_walk walk;
  tile_step *step;
  double *sums;  // [bands][2][pitch]
  float *tables; // [TABLES][pitch]
};

// Bands follow from the shape alone, so sums do not depend on threads or strides.
static sweep sweep_of(const pc_job *job) {
  const pc_view *x = job->in[1];
  sweep s = {.job = job, .channels = x->shape[x->ndim - 1]};
  s.rows = pc_size(x) / pc_max(s.channels, 1);
  s.pitch = pc_round_up(s.channels, 32) + 16; // an odd count of lines spreads them over the cache
  s.bands = pc_clamp(s.rows / BLOCK, 1, MOST_BANDS);
  return s;
}

static void prepare(const pc_job *job, pc_needs *needs) {
  const sweep s = sweep_of(job);
  needs->scratch = s.pitch * (2 * s.bands * sizeof(double) + TABLES * sizeof(float));
}

static float *table_of(const sweep *s, int which) { return s->tables + which * s->pitch; }

static void step_rows(const sweep *s, int64_t y, int64_t stop, int64_t column, float shrink,
                      tile_sums sums) {
  const int64_t width = pc_min(TILE, s->channels - column), run_rows = s->walk.first.rows;
  for (int k = 0; k < 2; k++)
    memset(sums[k], 0, pc_round_up(width, F32_LANES) * sizeof(float));
  while (y < stop) {
    row_run run = run_at(&s->walk, y / run_rows);
    for (int k = 0; k < WALKED; k++)
      run.at[k] = (char *)(row_of(&run, k, y % run_rows) + column);
    run.rows = pc_min(stop - y, run_rows - y % run_rows), run.width = width;
    s->step(s, run, column, shrink, sums);
    y += run.rows;
  }
}

PC_INLINE vint is_finite(vf32 x) { return f32_gt(f32_splat(INFINITE), f32_abs(x)); }

PC_INLINE void add_wide(double *totals, vf32 x, double factor) {
  f64_store(totals, f64_fma(f64_from_f32_low(x), f64_splat(factor), f64_load(totals)));
  totals += F64_LANES;
  f64_store(totals, f64_fma(f64_from_f32_high(x), f64_splat(factor), f64_load(totals)));
}

// A block whose sums overflow is made again with smaller terms.
static void sweep_tile(void *context, int64_t index, void *scratch) {
  (void)scratch;
  const sweep *s = context;
  const int64_t band = index % s->bands, column = index / s->bands * TILE;
  const int64_t width = pc_min(TILE, s->channels - column),
                stop = pc_share(s->rows, band + 1, s->bands);
  double *totals = s->sums + 2 * band * s->pitch + column;
  _Alignas(PC_ALIGNMENT) tile_sums sums, shrunk;
  for (int k = 0; k < 2; k++)
    memset(totals + k * s->pitch, 0, pc_round_up(width, F32_LANES) * sizeof *totals);
  for (int64_t y = pc_share(s->rows, band, s->bands); y < stop; y += BLOCK) {
    step_rows(s, y, pc_min(y + BLOCK, stop), column, 1, sums);
    bool is_shrunk = false;
    for (int k = 0; k < 2; k++)
      for (int64_t c = 0; c < width; c += F32_LANES) {
        const vint fits = is_finite(f32_load(sums[k] + c));
        add_wide(totals + k * s->pitch + c, f32_where(fits, f32_load(sums[k] + c)), 1);
        if (!v_any(v_not(fits)))
          continue;
        if (!is_shrunk)
          step_rows(s, y, pc_min(y + BLOCK, stop), column, 0x1p-32f, shrunk), is_shrunk = true;
        add_wide(totals + k * s->pitch + c, f32_where(v_not(fits), f32_load(shrunk[k] + c)),
                 0x1p32);
      }
  }
}

// Copies an input if there is one, and else repeats a value.
static void fill_table(const sweep *s, int which, bool is_given, int input, float value) {
  const float *given = is_given ? pc_row(s->job->in[input], 0) : NULL;
  for (int64_t c = 0; c < s->channels; c += F32_LANES)
    f32_store(table_of(s, which) + c,
              given ? load_up_to(given + c, s->channels - c) : f32_splat(value));
}

static sweep start_sweeps(const pc_job *job, const pc_window *window) {
  const gradient_params *p = job->params;
  const activation f = ACTIVATION_OF(p);
  sweep s = sweep_of(job);
  s.walk = walk_rows(job, 1, window, -1);
  s.sums = job->scratch;
  s.tables = (float *)(s.sums + 2 * s.bands * s.pitch);
  fill_table(&s, SHIFT, p->has_shift, job->inputs - 1 - p->has_slopes, 0);
  fill_table(&s, A, p->has_slopes, job->inputs - 1, only_clamps(f) ? bounds_of(f).low : f.a);
  return s;
}

static void sweep_all(sweep *s, tile_step *step) {
  s->step = step;
  pc_fork(s->job, s->bands * pc_divide_up(s->channels, TILE), sweep_tile, s);
}

static vf32 total_of(const sweep *s, int which, int64_t column, double factor) {
  vf64 low = f64_splat(0), high = low;
  for (int64_t band = 0; band < s->bands; band++) {
    const double *sums = s->sums + (2 * band + which) * s->pitch + column;
    low = f64_add(low, f64_load(sums)), high = f64_add(high, f64_load(sums + F64_LANES));
  }
  return f32_from_f64(f64_mul(low, f64_splat(factor)), f64_mul(high, f64_splat(factor)));
}

// The vector at column `c` of row `y` of a run, with `left` elements in use. The tables start at
// the run's first column.
typedef struct {
  row_run run;
  const float *tables;
  int64_t pitch, y, c, left;
} place;

PC_INLINE vf32 load_at(const place *at, int operand) {
  return load_up_to(row_of(&at->run, operand, at->y) + at->c, at->left);
}

PC_INLINE void store_at(const place *at, vf32 value) {
  store_up_to(row_of(&at->run, 2, at->y) + at->c, value, at->left);
}

PC_INLINE vf32 table_at(const place *at, int which) {
  return f32_load(at->tables + which * at->pitch + at->c);
}

// Calls an inlined `step` for each vector of a run, with `left` as a constant for the whole ones.
PC_INLINE void each_vector(const sweep *s, row_run run, int64_t column,
                           void step(const place *at, const void *context), const void *context) {
  place at = {run, s->tables + column, s->pitch};
  for (at.y = 0; at.y < run.rows; at.y++) {
    at.left = F32_LANES;
    for (at.c = 0; at.c + F32_LANES <= run.width; at.c += F32_LANES)
      step(&at, context);
    at.left = run.width - at.c;
    if (at.left)
      step(&at, context);
  }
}

PC_INLINE void add_to(float *sums, vf32 x, vf32 factor) {
  f32_store(sums, f32_fma(x, factor, f32_load(sums)));
}

typedef struct {
  activation_kind kind;
  bool normalises;
  float shrink;
  vf32 b, alpha;
  float (*sums)[TILE];
} chain_rule;

// Takes the gradient back through the activation, which is left in the output, and sums it. For a
// batch norm it also sums its products with the normalised x.
PC_INLINE void chain_step(const place *at, const void *context) {
  const chain_rule *rule = context;
  const bool normalises = rule->normalises;
  const vf32 x = normalises ? f32_sub(load_at(at, 1), table_at(at, MEAN)) : load_at(at, 1);
  vf32 inner = load_at(at, 0);
  if (rule->kind != NO_ACTIVATION) {
    const vf32 z = f32_fma(x, normalises ? table_at(at, SCALE) : rule->alpha, table_at(at, SHIFT));
    const vf32 slope = slope_of(rule->kind, z, table_at(at, A), rule->b);
    inner = f32_mul(inner, f32_from_bits(v_or(f32_bits(slope), v_not(f32_eq(z, z)))));
    store_at(at, normalises ? inner : f32_mul(inner, rule->alpha));
  }
  add_to(rule->sums[0] + at->c, inner, f32_splat(rule->shrink));
  if (normalises)
    add_to(rule->sums[1] + at->c, f32_times(inner, rule->shrink),
           f32_mul(x, table_at(at, INVERSE)));
}

PC_INLINE void chain(activation_kind kind, bool normalises, const sweep *s, row_run run,
                     int64_t column, float shrink, tile_sums sums) {
  const gradient_params *p = s->job->params;
  const activation f = ACTIVATION_OF(p);
  const vf32 b = f32_splat(kind == CLIP ? bounds_of(f).high : f.b), alpha = f32_splat(p->number);
  each_vector(s, run, column, chain_step, &(chain_rule){kind, normalises, shrink, b, alpha, sums});
}

#define CHAIN_TILE(name, normalises)                                                               \
  static void name(const sweep *s, row_run run, int64_t column, float shrink, tile_sums sums) {    \
    const bool is_norm = normalises;                                                               \
    switch (((const gradient_params *)s->job->params)->activation) {                               \
      EACH_CURVE(CHAIN_CASE)                                                                       \
      CHAIN_CASE(NO_ACTIVATION)                                                                    \
    default:                                                                                       \
      chain(CLIP, is_norm, s, run, column, shrink, sums);                                          \
    }                                                                                              \
  }
#define CHAIN_CASE(kind)                                                                           \
  case kind:                                                                                       \
    chain(kind, is_norm, s, run, column, shrink, sums);                                            \
    break;

CHAIN_TILE(chain_tile, false)
CHAIN_TILE(sum_moments, true)

PC_FUNCTION(activation_gradient, const pc_job *job, const pc_window *window) {
  sweep s = start_sweeps(job, window);
  if (!s.channels)
    return;
  sweep_all(&s, chain_tile);
  for (int64_t c = 0; c < s.channels; c += F32_LANES)
    store_up_to((float *)pc_row(job->out[1], 0) + c, total_of(&s, 0, c, 1), s.channels - c);
}

// It works with halves, whose differences do not overflow.
PC_INLINE void remove_step(const place *at, const void *context) {
  (void)context;
  const vf32 unit = f32_mul(f32_sub(load_at(at, 1), table_at(at, MEAN)), table_at(at, INVERSE));
  const vf32 rest = f32_fma(load_at(at, 0), f32_splat(0.5f),
                            f32_fma(unit, table_at(at, TILT), table_at(at, LEVEL)));
  store_at(at, f32_times(f32_mul(rest, table_at(at, SCALE)), 2));
}

static void remove_moments(const sweep *s, row_run run, int64_t column, float shrink,
                           tile_sums sums) {
  (void)shrink, (void)sums;
  if (((const gradient_params *)s->job->params)->activation)
    run.at[0] = run.at[2], run.step[0] = run.step[2];
  each_vector(s, run, column, remove_step, NULL);
}

PC_FUNCTION(batch_norm_gradient, const pc_job *job, const pc_window *window) {
  const gradient_params *p = job->params;
  const float *variance = pc_row(job->in[3], 0);
  sweep s = start_sweeps(job, window);
  if (!s.channels)
    return;
  fill_table(&s, MEAN, true, 2, 0);
  fill_table(&s, SCALE, p->has_gamma, 4, 1);
  for (int64_t c = 0; c < s.channels; c += F32_LANES) {
    const vint is_used = i32_gt(i32_splat(pc_min(s.channels - c, F32_LANES)), lane_numbers());
    const vf32 spread = f32_plus(load_up_to(variance + c, s.channels - c), p->number);
    const vf32 deviation = f32_select(is_used, f32_sqrt(spread), f32_splat(1));
    f32_store(table_of(&s, INVERSE) + c, f32_div(f32_splat(1), deviation));
    f32_store(table_of(&s, SCALE) + c, f32_div(f32_load(table_of(&s, SCALE) + c), deviation));
  }
  sweep_all(&s, sum_moments);
  for (int64_t c = 0; c < s.channels; c += F32_LANES) {
    store_up_to((float *)pc_row(job->out[1], 0) + c, total_of(&s, 1, c, 1), s.channels - c);
    store_up_to((float *)pc_row(job->out[2], 0) + c, total_of(&s, 0, c, 1), s.channels - c);
    f32_store(table_of(&s, LEVEL) + c, total_of(&s, 0, c, -0.5 / s.rows));
    f32_store(table_of(&s, TILT) + c, total_of(&s, 1, c, -0.5 / s.rows));
  }
  sweep_all(&s, remove_moments);
}

PC_KERNELS({"activation_gradient", activation_gradient, NULL, fields, sizeof(gradient_params),
            prepare},
           {"batch_norm_gradient", batch_norm_gradient, NULL, fields, sizeof(gradient_params),
            prepare});
