// Running sums and products along one axis of a dense array. Each line is taken in order, so floats
// are NumPy's to the last bit.
#include <string.h>

#include "indexing/combine.h"

enum {
  TOGETHER = 4,       // lines, to hide each other's latency
  SHORTEST_ROW = 8,   // of lines side by side that are taken as vectors
  SHARED_BYTES = 256, // threads cut rows at multiples of this
  TASKS_PER_THREAD = 4,
};

typedef struct {
  int64_t axis, function, exclusive, reverse;
} scan_params;

// The lines start at these offsets, which may repeat.
typedef void line_scanner(char *out, const char *x, const int64_t starts[TOGETHER], int64_t length,
                          int64_t step);

#define LINE_SCANNER(name, type, operator)                                                         \
  PC_FUNCTION(name, char *out, const char *x, const int64_t starts[TOGETHER], int64_t length,      \
              int64_t step) {                                                                      \
    type totals[TOGETHER];                                                                         \
    int64_t at[TOGETHER];                                                                          \
    for (int k = 0; k < TOGETHER; k++)                                                             \
      at[k] = starts[k], *(type *)(out + at[k]) = totals[k] = *(const type *)(x + at[k]);          \
    if (at[1] == at[0])                                                                            \
      while (--length)                                                                             \
        at[0] += step, *(type *)(out + at[0]) = totals[0] operator * (const type *)(x + at[0]);    \
    else                                                                                           \
      while (--length) {                                                                           \
        out += step, x += step;                                                                    \
        for (int k = 0; k < TOGETHER; k++)                                                         \
          totals[k] operator *(const type *)(x + at[k]);                                           \
        for (int k = 0; k < TOGETHER; k++)                                                         \
          *(type *)(out + at[k]) = totals[k];                                                      \
      }                                                                                            \
  }
#define LINE_SCANNERS(suffix, type)                                                                \
  LINE_SCANNER(add_along_##suffix, type, +=)                                                       \
  LINE_SCANNER(multiply_along_##suffix, type, *=)                                                  \
  static const type NEUTRAL_##suffix[] = {0, 1};

LINE_SCANNERS(f32, float)
LINE_SCANNERS(f64, double)
LINE_SCANNERS(u32, uint32_t)
LINE_SCANNERS(u64, uint64_t)

#define METHOD(suffix) {{add_along_##suffix, multiply_along_##suffix}, NEUTRAL_##suffix}

static const struct {
  line_scanner *scanners[2];
  const void *neutral_elements;
} METHODS[] = {[PC_F32] = METHOD(f32),
               [PC_F64] = METHOD(f64),
               [PC_I32] = METHOD(u32),
               [PC_I64] = METHOD(u64),
               [PC_U64] = METHOD(u64)};

// The array as blocks of rows. A line goes down a block, or up it.
typedef struct {
  const char *x;
  char *out;
  pc_dtype dtype;
  combination function;
  int64_t size;                        // of an element
  int64_t blocks, columns, block_size; // the last in bytes
  int64_t length, step;                // of a line, without its neutral element
  int64_t tasks;
} work;

static void scan_lines(void *context, int64_t task, void *scratch) {
  (void)scratch;
  const work *w = context;
  const int64_t lines = w->blocks * w->columns, stop = pc_share(lines, task + 1, w->tasks);
  for (int64_t first = pc_share(lines, task, w->tasks); first < stop; first += TOGETHER) {
    int64_t starts[TOGETHER];
    for (int k = 0; k < TOGETHER; k++) {
      const int64_t line = pc_min(first + k, stop - 1);
      starts[k] = line / w->columns * w->block_size + line % w->columns * w->size;
    }
    METHODS[w->dtype].scanners[w->function](w->out, w->x, starts, w->length, w->step);
  }
}

PC_FUNCTION(scan_rows, void *context, int64_t task, void *scratch) {
  (void)scratch;
  const work *w = context;
  combiner *combine = combiner_for(w->dtype, w->function);
  const int64_t width = SHARED_BYTES / w->size, across = pc_divide_up(w->columns, width);
  const int64_t stop = pc_share(w->blocks * across, task + 1, w->tasks);
  for (int64_t piece = pc_share(w->blocks * across, task, w->tasks); piece < stop;) {
    const int64_t pieces = pc_min(across - piece % across, stop - piece);
    const int64_t column = piece % across * width;
    const int64_t count = pc_min(pieces * width, w->columns - column);
    int64_t at = piece / across * w->block_size + column * w->size;
    memcpy(w->out + at, w->x + at, count * w->size);
    for (int64_t row = 1; row < w->length; row++, at += w->step)
      combine(w->out + at + w->step, w->out + at, w->x + at + w->step, count);
    piece += pieces;
  }
}

static void start_with_neutral_elements(work *w) {
  const char *neutral = (const char *)METHODS[w->dtype].neutral_elements + w->function * w->size;
  for (int64_t block = 0; block < w->blocks; block++)
    for (int64_t column = 0; column < w->columns; column++)
      memcpy(w->out + block * w->block_size + column * w->size, neutral, w->size);
  if (--w->length)
    w->out += w->step;
}

static void scan(const pc_job *job, const pc_window *window) {
  (void)window;
  const scan_params *params = job->params;
  const pc_view *x = job->in[0];
  work w = {x->data, job->out[0]->data, x->dtype, params->function, x->itemsize, 1, 1};
  for (int axis = 0; axis < x->ndim; axis++)
    if (axis != params->axis)
      *(axis < params->axis ? &w.blocks : &w.columns) *= x->shape[axis];
  w.length = x->shape[params->axis], w.step = w.columns * w.size, w.block_size = w.length * w.step;
  if (params->reverse)
    w.x += w.block_size - w.step, w.out += w.block_size - w.step, w.step = -w.step;
  if (params->exclusive)
    start_with_neutral_elements(&w);
  w.tasks = job->threads * (w.blocks >= TASKS_PER_THREAD * job->threads ? TASKS_PER_THREAD : 1);
  if (w.length)
    pc_fork(job, w.tasks, w.columns < SHORTEST_ROW ? scan_lines : scan_rows, &w);
}

static const pc_field FIELDS[] = {PC_FIELD(scan_params, axis),
                                  PC_FIELD(scan_params, function),
                                  PC_FIELD(scan_params, exclusive),
                                  PC_FIELD(scan_params, reverse),
                                  {0}};

PC_KERNELS({"scan", scan, NULL, FIELDS, sizeof(scan_params)});
