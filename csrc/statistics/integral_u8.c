// Sums of bytes, modulo 2^32.
#include "statistics/words.h"

typedef uint8_t source;
typedef uint32_t sum;

PC_INLINE vint load_as_sums(const source *p) { return i32_load_u8(p); }
PC_INLINE vint add_sums(vint a, vint b) { return i32_add(a, b); }

#include "statistics/integral.h"

PC_FUNCTION(integral_u8, const pc_job *job, const pc_window *window) {
  (void)window;
  integrate(job);
}

PC_KERNELS({"integral_u8", integral_u8, .prepare = prepare});
