// Makes complex numbers of reals of the same precision, or complex128 of complex64.
//
// Build: 32-byte vectors
#include "kernel.h"
#include "simd/real.h"

PC_FUNCTION(promote_to_complex, const pc_job *job, const pc_window *window) {
  const pc_view *in = job->in[0];
  const int64_t count = in->shape[0] * (in->ndim == 2 ? in->shape[1] : 1);
  real *out = (real *)job->out[0]->data;
  (void)window;
  if (in->dtype == PC_REAL)
    for (int64_t k = 0; k < count; k++)
      out[2 * k] = ((const real *)in->data)[k], out[2 * k + 1] = 0;
  else
    for (int64_t k = 0; k < 2 * count; k++)
      out[k] = ((const float *)in->data)[k];
}

PC_KERNELS({"promote_to_complex" PC_STRING(PC_TYPE), promote_to_complex});
