// Reads a diagonal of a matrix, or takes the main one out.
//
// Build: 32-byte vectors
#include "sparse/csr.h"

typedef struct {
  int64_t offset; // of the diagonal: the column less the row
} diagonal_params;

static const pc_field fields[] = {PC_VARYING_FIELD(diagonal_params, offset), {0}};

// Repeats add up in float64 or complex128, which is the output's type.
PC_FUNCTION(sum_diagonal, const pc_job *job, const pc_window *window) {
  const csr m = csr_of(job);
  const int64_t offset = ((const diagonal_params *)job->params)->offset;
  const int parts = job->out[0]->itemsize / sizeof(double);
  const bool is_single = m.itemsize < job->out[0]->itemsize;
  double *sums = (double *)job->out[0]->data;
  for (int64_t place = 0; place < window->stop[0]; place++, sums += parts) {
    const int64_t row = place + pc_max(-offset, 0);
    sums[0] = sums[parts - 1] = 0;
    for (int64_t k = m.pointers[row], stop = m.pointers[row + 1]; k < stop; k++)
      if (m.indices[k] == row + offset)
        for (int part = 0; part < parts; part++)
          sums[part] += is_single ? ((const float *)m.values)[k * parts + part]
                                  : ((const double *)m.values)[k * parts + part];
  }
}

// The outputs are the pointers, the values and the indices of the other entries, and whether any
// of those lies above the diagonal.
PC_FUNCTION(drop_diagonal, const pc_job *job, const pc_window *window) {
  (void)window;
  const csr m = csr_of(job);
  int64_t *pointers = (int64_t *)job->out[0]->data, kept = 0;
  char *values = job->out[1]->data;
  int32_t *indices = (int32_t *)job->out[2]->data;
  bool is_upper = false;
  for (int64_t row = 0; row < m.rows; row++) {
    pointers[row] = kept;
    for (int64_t k = m.pointers[row], stop = m.pointers[row + 1]; k < stop; k++) {
      const int32_t column = m.indices[k];
      copy_value(values + kept * m.itemsize, m.values + k * m.itemsize, m.itemsize);
      indices[kept] = column;
      kept += column != row, is_upper |= column > row;
    }
  }
  pointers[m.rows] = kept;
  *(bool *)job->out[3]->data = is_upper;
}

PC_KERNELS({"sum_diagonal", sum_diagonal, NULL, fields, sizeof(diagonal_params)},
           {"drop_diagonal", drop_diagonal});
