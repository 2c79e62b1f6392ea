// Makes the general matrix that a descriptor describes, or its transpose, by a counting sort.
//
// Build: 32-byte vectors
#include "sparse/csr.h"

typedef struct {
  int64_t side;            // 1 keeps the lower triangle, -1 the upper, and 0 all
  int64_t unit;            // ones replace the diagonal
  int64_t upright, turned; // an entry appears in its own place, and in the mirrored one
  int64_t conjugated; // 1 for the turned entries, -1 for the upright; the diagonal is then real
} describe_params;

static const pc_field fields[] = {
    PC_FIELD(describe_params, side),       PC_FIELD(describe_params, unit),
    PC_FIELD(describe_params, upright),    PC_FIELD(describe_params, turned),
    PC_FIELD(describe_params, conjugated), {0},
};

typedef enum { AS_STORED, CONJUGATE, REAL_PART } change;

typedef struct {
  int64_t *next; // for each row
  int32_t *indices;
  char *values; // NULL while counting
  pc_dtype dtype;
  int itemsize;
} target;

PC_INLINE void place(target to, int64_t row, int64_t column, const void *value, change how) {
  const int64_t at = to.next[row]++;
  if (!to.values)
    return;
  char *copy = to.values + at * to.itemsize;
  to.indices[at] = column;
  copy_value(copy, value, to.itemsize);
  if (how && to.dtype == PC_C64)
    ((float *)copy)[1] = how == CONJUGATE ? -((float *)copy)[1] : 0;
  else if (how && to.dtype == PC_C128)
    ((double *)copy)[1] = how == CONJUGATE ? -((double *)copy)[1] : 0;
}

PC_INLINE void place_all(const pc_job *job, target to) {
  static const float single_one[4] = {1};
  static const double double_one[2] = {1};
  const describe_params p = *(const describe_params *)job->params;
  const csr m = csr_of(job);
  const void *one =
      to.dtype == PC_F32 || to.dtype == PC_C64 ? (const void *)single_one : double_one;
  for (int64_t row = 0; row < m.rows; row++) {
    if (p.unit)
      place(to, row, row, one, AS_STORED);
    for (int64_t k = m.pointers[row], stop = m.pointers[row + 1]; k < stop; k++) {
      const int64_t column = m.indices[k];
      const char *value = m.values + k * m.itemsize;
      if (column == row) {
        if (!p.unit)
          place(to, row, row, value, p.conjugated ? REAL_PART : AS_STORED);
      } else if ((row - column) * p.side >= 0) {
        if (p.upright)
          place(to, row, column, value, p.conjugated < 0 ? CONJUGATE : AS_STORED);
        if (p.turned)
          place(to, column, row, value, p.conjugated > 0 ? CONJUGATE : AS_STORED);
      }
    }
  }
}

PC_FUNCTION(count_described, const pc_job *job, const pc_window *window) {
  int64_t *pointers = (int64_t *)job->out[0]->data;
  memset(pointers, 0, window->stop[0] * sizeof(int64_t));
  place_all(job, (target){pointers + 1});
  for (int64_t row = 1; row < window->stop[0]; row++)
    pointers[row] += pointers[row - 1];
}

// The fourth input has the counted pointers, and the third output is working memory.
PC_FUNCTION(fill_described, const pc_job *job, const pc_window *window) {
  const pc_view *values = job->out[0];
  int64_t *next = (int64_t *)job->out[2]->data;
  memcpy(next, job->in[3]->data, job->in[3]->shape[0] * sizeof(int64_t));
  if (window->stop[0])
    place_all(job, (target){next, (int32_t *)job->out[1]->data, values->data, values->dtype,
                            values->itemsize});
}

PC_KERNELS({"count_described", count_described, NULL, fields, sizeof(describe_params)},
           {"fill_described", fill_described, NULL, fields, sizeof(describe_params)});
