// The loop over time of a plain, gated (GRU) or LSTM cell, with ONNX's equations and order of
// gates. The inputs' products and the biases are already summed. A task takes one direction for a
// few sequences. The weights are read where they lie, so a single step costs no packing. Build:
// 32-byte vectors, no scheduling
#include "nn/activate.h"
#include "simd/real_lanes.h"

// SUMS is (steps, sequences, directions, gates), STATES (directions, sequences, 1 or 2, width), and
// EXTRA has an LSTM's peepholes or the bias inside a GRU's reset.
enum { SUMS, WEIGHTS, STATES, LENGTHS, EXTRA };
enum { OUTPUTS, LAST_STATES };
enum { PLAIN_GATES = 1, GRU_GATES = 3, LSTM_GATES = 4 };
enum {
  MOST_SEQUENCES = 24,      // of a task
  FUNCTIONS = 3,            // for each direction
  CACHED_BYTES = 128 << 10, // of weights; more are fetched ahead
  THRESHOLDED_RELU = -1,
};

typedef struct {
  int64_t functions[2 * FUNCTIONS];
  double alphas[2 * FUNCTIONS], betas[2 * FUNCTIONS], clip;
  int64_t reverse, couples_gates, resets_after;
} recurrent_params;

typedef struct {
  const recurrent_params *params;
  int64_t direction, width, sequences;
  const float *extra; // or NULL
  bool is_odd_step;
} cell;

static void apply(const cell *c, int which, float *x, int64_t count) {
  const int k = c->direction * FUNCTIONS + which;
  const float alpha = c->params->alphas[k];
  if (c->params->functions[k] != THRESHOLDED_RELU)
    return activate_row((activation){c->params->functions[k], alpha, c->params->betas[k]}, x, x,
                        count);
  for (int64_t i = 0; i < count; i++)
    x[i] = x[i] < alpha ? 0 : x[i];
}

static void open_gates(const cell *c, int which, float *x, int64_t count) {
  if (c->params->clip < __builtin_inf())
    activate_row((activation){CLIP, -c->params->clip, c->params->clip}, x, x, count);
  apply(c, which, x, count);
}

// out = a * b + addend, where the addend may be NULL.
static void multiply_rows(float *out, const float *a, const float *b, const float *addend,
                          int64_t count) {
  for (int64_t i = 0, left = count; left > 0; i += F32_LANES, left -= F32_LANES) {
    const vf32 term = f32_mul(load_up_to(a + i, left), load_up_to(b + i, left));
    store_up_to(out + i, addend ? f32_add(term, load_up_to(addend + i, left)) : term, left);
  }
}

static void complement(float *out, const float *x, int64_t count) {
  activate_row((activation){LINEAR, -1, 1}, x, out, count);
}

PC_FUNCTION(finish_lstm, const cell *c, float *gates, float *hidden) {
  const int64_t n = c->width;
  float *input = gates, *output = gates + n, *forget = gates + 2 * n, *news = gates + 3 * n;
  float *memory = hidden + n;
  if (c->extra) {
    multiply_rows(input, c->extra, memory, input, n);
    multiply_rows(forget, c->extra + 2 * n, memory, forget, n);
    open_gates(c, 0, input, n);
    open_gates(c, 0, forget, n);
  } else {
    open_gates(c, 0, gates, 3 * n);
  }
  if (c->params->couples_gates)
    complement(forget, input, n);
  open_gates(c, 1, news, n);
  multiply_rows(news, input, news, NULL, n);
  multiply_rows(memory, forget, memory, news, n);
  if (c->extra) {
    multiply_rows(output, c->extra + n, memory, output, n);
    open_gates(c, 0, output, n);
  }
  memcpy(hidden, memory, n * sizeof *hidden);
  apply(c, 2, hidden, n);
  multiply_rows(hidden, output, hidden, NULL, n);
}

PC_FUNCTION(finish_gru, const cell *c, float *gates, const float *sums, float *hidden) {
  const int64_t n = c->width;
  float *update = gates, *reset = gates + n, *news = gates + 2 * n;
  if (c->params->resets_after)
    multiply_rows(news, reset, news, sums + 2 * n, n);
  open_gates(c, 1, news, n);
  multiply_rows(hidden, update, hidden, NULL, n);
  complement(update, update, n);
  multiply_rows(hidden, update, news, hidden, n);
}

// Rows of floats, one for each sequence of a task.
typedef struct {
  float *data;
  int64_t step;
} rows;

PC_INLINE float *row_of(rows all, int64_t row) { return all.data + row * all.step; }

static rows from_column(rows all, int64_t column) { return (rows){all.data + column, all.step}; }

// The dot products of x with a vector's worth of rows of weights. The rows at `next` are fetched.
PC_INLINE vf32 dots(const float *x, const float *weights, int64_t n, const float *next) {
  vf32 sums[F32_LANES];
  for (int k = 0; k < F32_LANES; k++)
    sums[k] = VZERO;
  int64_t i = 0;
  for (; i + F32_LANES <= n; i += F32_LANES) {
    const vf32 factor = f32_load(x + i);
    for (int k = 0; k < F32_LANES; k++)
      sums[k] = f32_fma(f32_load(weights + k * n + i), factor, sums[k]);
    for (int k = 0; next && k < F32_LANES * F32_LANES; k += PC_ALIGNMENT / sizeof(float))
      __builtin_prefetch(next + i * F32_LANES + k);
  }
  if (i < n)
    for (int k = 0; k < F32_LANES; k++)
      sums[k] = f32_fma(load_part(weights + k * n + i, n - i), load_part(x + i, n - i), sums[k]);
  transpose(sums);
  for (int half = F32_LANES / 2; half; half /= 2)
    for (int k = 0; k < half; k++)
      sums[k] = f32_add(sums[k], sums[k + half]);
  return sums[0];
}

// out = addend + x @ weights^T, for `gates` rows of weights. Every other step takes them backwards,
// and so starts with those that are still in the cache.
PC_FUNCTION(multiply, const cell *c, rows out, rows addend, rows x, const float *weights,
            int64_t gates) {
  const int64_t n = c->width, blocks = gates / F32_LANES, way = c->is_odd_step ? -1 : 1;
  const bool is_large = gates * n * sizeof(float) > CACHED_BYTES;
  for (int64_t done = 0; done < blocks; done++) {
    const int64_t gate = (c->is_odd_step ? blocks - 1 - done : done) * F32_LANES;
    const float *block = weights + gate * n;
    for (int64_t row = 0; row < c->sequences; row++) {
      const vf32 sums = is_large && !row && done + 1 < blocks
                            ? dots(x.data, block, n, block + way * F32_LANES * n)
                            : dots(row_of(x, row), block, n, NULL);
      f32_store(row_of(out, row) + gate, f32_add(sums, f32_load(row_of(addend, row) + gate)));
    }
  }
  for (int64_t gate = blocks * F32_LANES; gate < gates; gate++)
    for (int64_t row = 0; row < c->sequences; row++) {
      vf32 sums = VZERO;
      for (int64_t i = 0; i < n; i += F32_LANES)
        sums = f32_fma(load_up_to(weights + gate * n + i, n - i),
                       load_up_to(row_of(x, row) + i, n - i), sums);
      row_of(out, row)[gate] = lane_sum(sums) + row_of(addend, row)[gate];
    }
}

// A GRU's last gate depends on its reset gate.
static void multiply_gru(const cell *c, rows gates, rows sums, rows hidden, const float *weights) {
  const int64_t n = c->width;
  const bool resets_after = c->params->resets_after;
  multiply(c, gates, sums, hidden, weights, 2 * n);
  for (int64_t row = 0; row < c->sequences; row++) {
    float *reset = row_of(gates, row) + n;
    open_gates(c, 0, row_of(gates, row), 2 * n);
    if (!resets_after)
      multiply_rows(reset, reset, row_of(hidden, row), NULL, n);
  }
  multiply(c, from_column(gates, 2 * n),
           resets_after ? (rows){(float *)c->extra, 0} : from_column(sums, 2 * n),
           resets_after ? hidden : from_column(gates, n), weights + 2 * n * n, n);
}

static int64_t count_groups(const pc_job *job) {
  const int64_t sequences = job->in[SUMS]->shape[1], directions = job->in[SUMS]->shape[2];
  const int64_t shares = pc_divide_up(job->threads, directions);
  return pc_min(pc_round_up(pc_divide_up(sequences, MOST_SEQUENCES), shares), sequences);
}

PC_FUNCTION(run_sequences, void *context, int64_t task, void *scratch) {
  const pc_job *job = context;
  const int64_t *shape = job->in[SUMS]->shape, steps = shape[0], sequences = shape[1];
  const int64_t directions = shape[2], columns = shape[3], n = job->in[WEIGHTS]->shape[2];
  const int64_t direction = task % directions, kind = columns / n;
  const int64_t first = pc_share(sequences, task / directions, count_groups(job));
  const int64_t count = pc_share(sequences, task / directions + 1, count_groups(job)) - first;
  cell c = {job->params, direction, n, count,
            job->inputs > EXTRA ? pc_row(job->in[EXTRA], direction) : NULL};
  const float *weights = pc_row(job->in[WEIGHTS], direction);
  const int64_t *lengths = (const int64_t *)job->in[LENGTHS]->data + first;
  const int64_t state_size = job->in[STATES]->shape[2] * n;
  const int64_t start = (direction * sequences + first) * state_size;
  const rows gates = {scratch, columns},
             hidden = {(float *)job->out[LAST_STATES]->data + start, state_size};

  memcpy(hidden.data, (const float *)job->in[STATES]->data + start,
         count * state_size * sizeof(float));
  for (int64_t row = 0; row < count; row++)
    if (lengths[row] <= 0)
      memset(row_of(hidden, row), 0, state_size * sizeof(float));

  for (int64_t step = 0; step < steps; step++, c.is_odd_step ^= true) {
    const int64_t time = c.params->reverse || direction ? steps - 1 - step : step;
    const int64_t at = (time * sequences + first) * directions + direction;
    const rows sums = {(float *)job->in[SUMS]->data + at * columns, directions * columns};
    const rows outputs = {(float *)job->out[OUTPUTS]->data + at * n, directions * n};
    if (kind == GRU_GATES)
      multiply_gru(&c, gates, sums, hidden, weights);
    else
      multiply(&c, gates, sums, hidden, weights, columns);
    for (int64_t row = 0; row < count; row++) {
      float *own = row_of(gates, row), *state = row_of(hidden, row);
      if (time >= lengths[row]) {
        memset(row_of(outputs, row), 0, n * sizeof *state);
        continue;
      }
      if (kind == LSTM_GATES)
        finish_lstm(&c, own, state);
      else if (kind == GRU_GATES)
        finish_gru(&c, own, row_of(sums, row), state);
      else
        open_gates(&c, 0, memcpy(state, own, n * sizeof *state), n);
      memcpy(row_of(outputs, row), state, n * sizeof *state);
    }
  }
}

static void recurrent(const pc_job *job, const pc_window *window) {
  (void)window;
  pc_fork(job, job->in[SUMS]->shape[2] * count_groups(job), run_sequences, (void *)job);
}

static void prepare(const pc_job *job, pc_needs *needs) {
  const int64_t *shape = job->in[SUMS]->shape;
  needs->task_scratch = pc_min(shape[1], MOST_SEQUENCES) * shape[3] * sizeof(float);
}

static const pc_field FIELDS[] = {
    PC_FIELD(recurrent_params, functions),    PC_FIELD(recurrent_params, alphas),
    PC_FIELD(recurrent_params, betas),        PC_FIELD(recurrent_params, clip),
    PC_FIELD(recurrent_params, reverse),      PC_FIELD(recurrent_params, couples_gates),
    PC_FIELD(recurrent_params, resets_after), {0}};

PC_KERNELS({"recurrent_f32", recurrent, NULL, FIELDS, sizeof(recurrent_params), prepare});
