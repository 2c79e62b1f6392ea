// Sums of floats, in float64.
//
// Build: 32-byte vectors
#include "image/statistics/words.h"
#include "simd/real.h"

typedef real source;
typedef double sum;
#define SOURCE_TYPE PC_REAL

PC_INLINE vint load_as_sums(const void *p) {
  return PC_REAL == PC_F32 ? f64_bits(f64_load_f32(p)) : v_load(p);
}
PC_INLINE vint add_sums(vint a, vint b) {
  return f64_bits(f64_add(f64_from_bits(a), f64_from_bits(b)));
}

#include "image/statistics/integral.h"

static void sum_tile(const layout *image, tile part, sum *columns) {
  sum_by_columns(image, part, columns);
}

PC_FUNCTION(integral, const pc_job *job, const pc_window *window) {
  (void)window;
  integrate(job);
}

PC_KERNELS({"integral" PC_STRING(PC_TYPE), integral, .prepare = prepare});
