// What the iterative solvers need to know of a square CSR matrix. The outputs are its diagonal, the
// largest part of any entry in each row, the least and the most of those that are finite, and how
// far from the diagonal an entry lies at most.
//
// Build: 32-byte vectors
#include <math.h>

#include "simd/real.h"
#include "sparse/csr.h"

PC_INLINE void survey_rows(const pc_job *job, int parts) {
  const csr m = csr_of(job);
  const real *values = (const real *)m.values;
  real *diagonal = (real *)job->out[0]->data, *sizes = (real *)job->out[1]->data;
  real least = INFINITY, most = 0;
  int64_t reach = 0;
  for (int64_t row = 0; row < m.rows; row++) {
    double sums[2] = {0, 0};
    real size = 0;
    for (int64_t k = m.pointers[row]; k < m.pointers[row + 1]; k++)
      for (int part = 0; part < parts; part++) {
        const real value = values[k * parts + part], magnitude = fabs(value);
        size = magnitude > size ? magnitude : size;
        reach = pc_max(reach, pc_max(m.indices[k] - row, row - m.indices[k]));
        if (m.indices[k] == row)
          sums[part] += value;
      }
    for (int part = 0; part < parts; part++)
      diagonal[row * parts + part] = sums[part];
    sizes[row] = size;
    if (size && isfinite(size))
      least = size < least ? size : least, most = size > most ? size : most;
  }
  real *bounds = (real *)job->out[2]->data;
  bounds[0] = most ? least : 0, bounds[1] = most;
  *(int64_t *)job->out[3]->data = reach;
}

PC_FUNCTION(survey, const pc_job *job, const pc_window *window) {
  (void)window;
  job->in[0]->itemsize == sizeof(real) ? survey_rows(job, 1) : survey_rows(job, 2);
}

PC_KERNELS({"survey" PC_STRING(PC_TYPE), survey});
