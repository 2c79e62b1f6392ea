// The loop over time of a plain, gated (GRU) or LSTM cell, with ONNX's equations and order of
// gates. The inputs' products and the biases are already summed. A task takes one direction for a
// few sequences, and each of its steps is a product on the GEMM driver and some arithmetic on rows.
#include "nn/activate.h"
#include "nn/products.h"
#include "simd/real_lanes.h"

// SUMS is (steps, sequences, directions, gates), STATES (directions, sequences, 1 or 2, width), and
// EXTRA has an LSTM's peepholes or the bias inside a GRU's reset.
enum { SUMS, RECURRENCE, STATES, LENGTHS, EXTRA };
enum { OUTPUTS, LAST_STATES };
enum { PLAIN_GATES = 1, GRU_GATES = 3, LSTM_GATES = 4 };
enum {
  MOST_SEQUENCES = 24, // of a task
  FUNCTIONS = 3,       // for each direction
  THRESHOLDED_RELU = -1,
};

typedef struct {
  int64_t functions[2 * FUNCTIONS];
  double alphas[2 * FUNCTIONS], betas[2 * FUNCTIONS], clip;
  int64_t reverse, couples_gates, resets_after;
} recurrent_params;

typedef struct {
  const recurrent_params *params;
  int64_t direction, width;
  const float *extra; // or NULL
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

// Leaves, in place of the reset gate, what the second product takes.
static void start_gru(const cell *c, float *gates, const float *hidden) {
  open_gates(c, 0, gates, 2 * c->width);
  if (!c->params->resets_after)
    multiply_rows(gates + c->width, gates + c->width, hidden, NULL, c->width);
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

static int64_t count_groups(const pc_job *job) {
  return pc_divide_up(job->in[SUMS]->shape[1], MOST_SEQUENCES);
}

// Room for the gates of a task, after the driver's scratch. Packed weights come next.
static int64_t gates_size(const pc_job *job) {
  const int64_t rows = pc_min(job->in[SUMS]->shape[1], MOST_SEQUENCES);
  return pc_round_up(rows * job->in[SUMS]->shape[3], PC_ALIGNMENT);
}

// The weights of all gates, or for a GRU those of its first two gates and those of its last.
static matrix weights_of(const pc_job *job, float *data, int part) {
  const int64_t columns = job->in[RECURRENCE]->shape[1], n = job->in[RECURRENCE]->shape[2];
  const int64_t split = columns == GRU_GATES * n ? 2 * n : columns;
  return (matrix){data && part ? data + split * n : data, n, part ? columns - split : split, 1, n};
}

static product plan_product(matrix a, matrix b, matrix out, matrix addend, float **packed) {
  product p = {.a = a, .b = b, .out = out, .addend = addend, .alpha = 1, .beta = 1};
  gemm_choose(&p);
  if (p.method == GEMM_TILES) {
    gemm_pack(*packed, b);
    p.packed = *packed, *packed += gemm_packed_size(b);
  }
  return p;
}

PC_FUNCTION(run_sequences, void *context, int64_t task, void *scratch) {
  const pc_job *job = context;
  const recurrent_params *params = job->params;
  const int64_t *shape = job->in[SUMS]->shape, steps = shape[0], sequences = shape[1];
  const int64_t directions = shape[2], columns = shape[3], n = job->in[RECURRENCE]->shape[2];
  const int64_t direction = task % directions, kind = columns / n;
  const int64_t first = pc_share(sequences, task / directions, count_groups(job));
  const int64_t rows = pc_share(sequences, task / directions + 1, count_groups(job)) - first;
  const cell c = {params, direction, n,
                  job->inputs > EXTRA ? pc_row(job->in[EXTRA], direction) : NULL};
  const int64_t *lengths = (const int64_t *)job->in[LENGTHS]->data + first;
  const int64_t state_size = job->in[STATES]->shape[2] * n;
  const int64_t state_start = (direction * sequences + first) * state_size;
  const matrix hidden = {(float *)job->out[LAST_STATES]->data + state_start, rows, n, state_size,
                         1};
  const matrix gates = {(float *)((char *)scratch + GEMM_SCRATCH), rows, columns, columns, 1};
  matrix sums = {(float *)job->in[SUMS]->data, rows, columns, directions * columns, 1};
  float *weights = pc_row(job->in[RECURRENCE], direction), *packed = gates.data + gates_size(job);

  const int64_t split = weights_of(job, NULL, 0).columns;
  product early =
              plan_product(hidden, weights_of(job, weights, 0), block_of(gates, 0, 0, rows, split),
                           block_of(sums, 0, 0, rows, split), &packed),
          late = {0};
  if (kind == GRU_GATES)
    late = plan_product(params->resets_after ? hidden : block_of(gates, 0, n, rows, n),
                        weights_of(job, weights, 1), block_of(gates, 0, split, rows, n),
                        params->resets_after ? (matrix){(float *)c.extra, rows, n, 0, 1}
                                             : block_of(sums, 0, split, rows, n),
                        &packed);

  memcpy(hidden.data, (const float *)job->in[STATES]->data + state_start,
         rows * state_size * sizeof(float));
  for (int64_t row = 0; row < rows; row++)
    if (lengths[row] <= 0)
      memset(element(hidden, row, 0), 0, state_size * sizeof(float));

  for (int64_t step = 0; step < steps; step++) {
    const int64_t time = params->reverse || direction ? steps - 1 - step : step;
    const int64_t at = (time * sequences + first) * directions + direction;
    early.addend.data = sums.data = (float *)job->in[SUMS]->data + at * columns;
    gemm_serial(&early, scratch);
    if (kind == GRU_GATES) {
      for (int64_t row = 0; row < rows; row++)
        start_gru(&c, element(gates, row, 0), element(hidden, row, 0));
      if (!params->resets_after)
        late.addend.data = sums.data + split;
      gemm_serial(&late, scratch);
    }
    for (int64_t row = 0; row < rows; row++) {
      float *out = (float *)job->out[OUTPUTS]->data + (at + row * directions) * n;
      float *own = element(gates, row, 0), *state = element(hidden, row, 0);
      if (time >= lengths[row]) {
        memset(out, 0, n * sizeof *out);
        continue;
      }
      if (kind == LSTM_GATES)
        finish_lstm(&c, own, state);
      else if (kind == GRU_GATES)
        finish_gru(&c, own, element(sums, row, 0), state);
      else
        open_gates(&c, 0, memcpy(state, own, n * sizeof *state), n);
      memcpy(out, state, n * sizeof *out);
    }
  }
}

static void recurrent(const pc_job *job, const pc_window *window) {
  (void)window;
  pc_fork(job, job->in[SUMS]->shape[2] * count_groups(job), run_sequences, (void *)job);
}

static void prepare(const pc_job *job, pc_needs *needs) {
  const int64_t packed =
      gemm_packed_size(weights_of(job, NULL, 0)) + gemm_packed_size(weights_of(job, NULL, 1));
  needs->task_scratch = GEMM_SCRATCH + (gates_size(job) + packed) * sizeof(float);
}

static const pc_field FIELDS[] = {
    PC_FIELD(recurrent_params, functions),    PC_FIELD(recurrent_params, alphas),
    PC_FIELD(recurrent_params, betas),        PC_FIELD(recurrent_params, clip),
    PC_FIELD(recurrent_params, reverse),      PC_FIELD(recurrent_params, couples_gates),
    PC_FIELD(recurrent_params, resets_after), {0}};

PC_KERNELS({"recurrent_f32", recurrent, NULL, FIELDS, sizeof(recurrent_params), prepare});
