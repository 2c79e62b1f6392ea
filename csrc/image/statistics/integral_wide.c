// Sums of integers, in 64 bits. Unsigned sums never reach the sign.
//
// Build: 32-byte vectors
#include "image/statistics/words.h"

typedef int32_t source;
typedef int64_t sum;
#define SOURCE_TYPE PC_I32

PC_INLINE vint load_as_sums(const source *p) { return i64_load_i32(p); }
PC_INLINE vint add_sums(vint a, vint b) { return i64_add(a, b); }

#include "image/statistics/integral.h"

static void sum_tile(const layout *image, tile part, sum *columns) {
  sum_by_columns(image, part, columns);
}

PC_FUNCTION(integral_wide, const pc_job *job, const pc_window *window) {
  (void)window;
  integrate(job);
}

PC_KERNELS({"integral_wide", integral_wide, .prepare = prepare});
