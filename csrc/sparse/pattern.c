// Finds out what a matrix's pattern of entries allows.
//
// Build: 32-byte vectors
#include "sparse/csr.h"

// Whether the columns of every row ascend, so that none is repeated.
PC_FUNCTION(is_tidy, const pc_job *job, const pc_window *window) {
  (void)window;
  const csr m = csr_of(job);
  bool ascends = true;
  for (int64_t row = 0; row < m.rows && ascends; row++)
    for (int64_t k = m.pointers[row] + 1; k < m.pointers[row + 1]; k++)
      ascends &= m.indices[k] > m.indices[k - 1];
  *(bool *)job->out[0]->data = ascends;
}

// A run is rows that each have the columns of the last, plus one, as along a line of a grid. This
// gives each row the length of the run that starts there, up to 255.
PC_FUNCTION(find_runs, const pc_job *job, const pc_window *window) {
  (void)window;
  const csr m = csr_of(job);
  uint8_t *runs = (uint8_t *)job->out[0]->data;
  for (int64_t row = m.rows - 1, length = 0; row >= 0; row--) {
    const int64_t at = m.pointers[row], count = row_length(&m, row);
    bool continues = length && count == row_length(&m, row + 1);
    for (int64_t k = at; continues && k < at + count; k++)
      continues = m.indices[k + count] - m.indices[k] == 1;
    length = continues ? length + 1 : 1;
    runs[row] = pc_min(length, UINT8_MAX);
  }
}

PC_KERNELS({"is_tidy", is_tidy}, {"find_runs", find_runs});
