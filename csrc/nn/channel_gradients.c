// Gradients of layers with a parameter for each channel, which are sums over all rows.
#include "nn/curves.h"
#include "nn/slopes.h"
#include "nn/walk.h"

typedef struct {
  ACTIVATION_MEMBERS;
  double number; // alpha, or epsilon
} gradient_params;

static const pc_field fields[] = {
    ACTIVATION_FIELDS(gradient_params), PC_FIELD(gradient_params, number), {0}};

enum {
  TILE = 1024,     // columns of a task
  BLOCK = 64,      // rows that are added in float32
  MOST_BANDS = 32, // of rows, each with float64 sums of its own
};

typedef float tile_sums[2][TILE];
typedef struct sweep sweep;
// The run starts at `column`.
typedef void tile_step(const sweep *s, row_run run, int64_t column, tile_sums sums);

struct sweep {
  const pc_job *job;
  int64_t rows, channels, pitch, bands;
  row_walk walk;
  tile_step *step;
  double *sums;   // [bands][2][pitch]
  float *factors; // [3][pitch]
};

// Bands follow from the shape alone, so sums do not depend on threads or strides.
static sweep sweep_of(const pc_job *job) {
  const pc_view *x = job->in[1];
  sweep s = {.job = job, .channels = x->shape[x->ndim - 1]};
  s.rows = pc_size(x) / pc_max(s.channels, 1);
  s.pitch = pc_round_up(s.channels, F32_LANES);
  s.bands = pc_clamp(s.rows / BLOCK, 1, MOST_BANDS);
  return s;
}

static void prepare(const pc_job *job, pc_needs *needs) {
  const sweep s = sweep_of(job);
  needs->scratch = s.pitch * (2 * s.bands * sizeof(double) + 3 * sizeof(float));
}

static void sweep_tile(void *context, int64_t index, void *scratch) {
  (void)scratch;
  const sweep *s = context;
  const int64_t band = index % s->bands, column = index / s->bands * TILE;
  const int64_t width = pc_min(TILE, s->channels - column), padded = pc_round_up(width, F32_LANES);
  const int64_t stop = pc_share(s->rows, band + 1, s->bands), run_rows = s->walk.first.rows;
  double *totals = s->sums + 2 * band * s->pitch + column;
  _Alignas(PC_ALIGNMENT) tile_sums sums;
  for (int k = 0; k < 2; k++)
    memset(totals + k * s->pitch, 0, padded * sizeof *totals);
  for (int64_t y = pc_share(s->rows, band, s->bands); y < stop;) {
    for (int k = 0; k < 2; k++)
      memset(sums[k], 0, padded * sizeof(float));
    for (const int64_t end = pc_min(y + BLOCK, stop); y < end;) {
      row_run run = run_at(&s->walk, y / run_rows);
      for (int k = 0; k < WALKED; k++)
        run.at[k] = (char *)(row_of(&run, k, y % run_rows) + column);
      run.rows = pc_min(end - y, run_rows - y % run_rows), run.width = width;
      s->step(s, run, column, sums);
      y += run.rows;
    }
    for (int k = 0; k < 2; k++)
      for (int64_t c = 0; c < width; c += F32_LANES) {
        double *low = totals + k * s->pitch + c, *high = low + F64_LANES;
        f64_store(low, f64_add(f64_load(low), f64_from_f32_low(f32_load(sums[k] + c))));
        f64_store(high, f64_add(f64_load(high), f64_from_f32_high(f32_load(sums[k] + c))));
      }
  }
}

static sweep start_sweeps(const pc_job *job, const pc_window *window) {
  sweep s = sweep_of(job);
  s.walk = walk_rows(job, 1, window, -1);
  s.sums = job->scratch;
  s.factors = (float *)(s.sums + 2 * s.bands * s.pitch);
  return s;
}

static void sweep_all(sweep *s, tile_step *step) {
  s->step = step;
  pc_fork(s->job, s->bands * pc_divide_up(s->channels, TILE), sweep_tile, s);
}

static vf32 total_of(const sweep *s, int which, int64_t column) {
  vf64 low = f64_splat(0), high = low;
  for (int64_t band = 0; band < s->bands; band++) {
    const double *sums = s->sums + (2 * band + which) * s->pitch + column;
    low = f64_add(low, f64_load(sums)), high = f64_add(high, f64_load(sums + F64_LANES));
  }
  return f32_from_f64(low, high);
}

// Runs a statement for each vector, with `left` as a constant for the whole ones.
#define EACH_VECTOR_OF(run, ...)                                                                   \
  for (int64_t y = 0; y < (run).rows; y++) {                                                       \
    int64_t c = 0;                                                                                 \
    for (const int64_t left = F32_LANES; c + left <= (run).width; c += left)                       \
      __VA_ARGS__                                                                                  \
    const int64_t left = (run).width - c;                                                          \
    if (left)                                                                                      \
      __VA_ARGS__                                                                                  \
  }
#define LOAD(operand) load_up_to(row_of(&run, operand, y) + c, left)

PC_INLINE void add_to(float *sums, vf32 x) { f32_store(sums, f32_add(f32_load(sums), x)); }

PC_INLINE void chain(activation_kind kind, float a, float b, float alpha, const float *bias,
                     row_run run, float *sums) {
  EACH_VECTOR_OF(run, {
    const vf32 z = f32_fma(LOAD(1), f32_splat(alpha), f32_load(bias + c));
    const vf32 slope = slope_of(kind, z, f32_splat(a), f32_splat(b));
    const vf32 inner = f32_mul(LOAD(0), f32_from_bits(v_or(f32_bits(slope), v_not(f32_eq(z, z)))));
    add_to(sums + c, inner);
    store_up_to(row_of(&run, 2, y) + c, f32_times(inner, alpha), left);
  })
}

static void chain_tile(const sweep *s, row_run run, int64_t column, tile_sums sums) {
  const gradient_params *p = s->job->params;
  const activation f = ACTIVATION_OF(p);
  const float *bias = s->factors + column;
  switch (f.kind) {
#define CASE(kind)                                                                                 \
  case kind:                                                                                       \
    chain(kind, f.a, f.b, p->number, bias, run, sums[0]);                                          \
    break;
    EACH_CURVE(CASE)
  default:
    chain(CLIP, bounds_of(f).low, bounds_of(f).high, p->number, bias, run, sums[0]);
  }
}

PC_FUNCTION(activation_gradient, const pc_job *job, const pc_window *window) {
  sweep s = start_sweeps(job, window);
  if (!s.channels)
    return;
  memset(s.factors, 0, s.pitch * sizeof(float));
  if (job->inputs > 2)
    memcpy(s.factors, pc_row(job->in[2], 0), s.channels * sizeof(float));
  sweep_all(&s, chain_tile);
  for (int64_t c = 0; c < s.channels; c += F32_LANES)
    store_up_to((float *)pc_row(job->out[1], 0) + c, total_of(&s, 0, c), s.channels - c);
}

static void sum_moments(const sweep *s, row_run run, int64_t column, tile_sums sums) {
  const float *mean = (const float *)pc_row(s->job->in[2], 0) + column;
  EACH_VECTOR_OF(run, {
    const vf32 gradient = LOAD(0);
    add_to(sums[0] + c, gradient);
    add_to(sums[1] + c, f32_mul(gradient, f32_sub(LOAD(1), load_up_to(mean + c, left))));
  })
}

static void remove_moments(const sweep *s, row_run run, int64_t column, tile_sums sums) {
  (void)sums;
  const float *mean = (const float *)pc_row(s->job->in[2], 0) + column;
  const float *scale = s->factors + column, *level = scale + s->pitch, *tilt = level + s->pitch;
  EACH_VECTOR_OF(run, {
    const vf32 centred = f32_sub(LOAD(1), load_up_to(mean + c, left));
    const vf32 rest = f32_sub(LOAD(0), f32_fma(centred, f32_load(tilt + c), f32_load(level + c)));
    store_up_to(row_of(&run, 2, y) + c, f32_mul(rest, f32_load(scale + c)), left);
  })
}

PC_FUNCTION(batch_norm_gradient, const pc_job *job, const pc_window *window) {
  const gradient_params *p = job->params;
  const float *variance = pc_row(job->in[3], 0);
  const float *gamma = job->inputs > 4 ? pc_row(job->in[4], 0) : NULL;
  sweep s = start_sweeps(job, window);
  if (!s.channels)
    return;
  sweep_all(&s, sum_moments);
  for (int64_t c = 0; c < s.channels; c += F32_LANES) {
    const int64_t left = s.channels - c;
    const vf32 deviation = f32_sqrt(f32_plus(load_up_to(variance + c, left), p->number));
    const vf32 of_beta = total_of(&s, 0, c), of_gamma = f32_div(total_of(&s, 1, c), deviation);
    store_up_to((float *)pc_row(job->out[1], 0) + c, of_gamma, left);
    store_up_to((float *)pc_row(job->out[2], 0) + c, of_beta, left);
    f32_store(s.factors + c,
              f32_div(gamma ? load_up_to(gamma + c, left) : f32_splat(1), deviation));
    f32_store(s.factors + s.pitch + c, f32_div(of_beta, f32_splat(s.rows)));
    f32_store(s.factors + 2 * s.pitch + c, f32_div(of_gamma, f32_times(deviation, s.rows)));
  }
  sweep_all(&s, remove_moments);
}

PC_KERNELS({"activation_gradient", activation_gradient, NULL, fields, sizeof(gradient_params),
            prepare},
           {"batch_norm_gradient", batch_norm_gradient, NULL, fields, sizeof(gradient_params),
            prepare});
