// Sums of floats, in float64.
//
// Build: 32-byte vectors
#include "image/statistics/words.h"

typedef float source;
typedef double sum;

PC_INLINE vint load_as_sums(const source *p) { return f64_bits(f64_load_f32(p)); }
PC_INLINE vint add_sums(vint a, vint b) {
  return f64_bits(f64_add(f64_from_bits(a), f64_from_bits(b)));
}

#include "image/statistics/integral.h"

static void sum_tile(const layout *image, tile part, sum *columns) {
  sum_by_columns(image, part, columns);
}

PC_FUNCTION(integral_f32, const pc_job *job, const pc_window *window) {
  (void)window;
  integrate(job);
}

PC_KERNELS({"integral_f32", integral_f32, .prepare = prepare});
