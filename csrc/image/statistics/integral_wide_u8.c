// Sums of bytes, in 64 bits.
//
// Build: 32-byte vectors
#include "image/statistics/words.h"

typedef uint8_t source;
typedef uint64_t sum;

PC_INLINE vint load_as_sums(const source *p) {
  static const int64_t spread[] = {-256, -255, -254, -253}; // byte k, and then seven zeros
  int32_t bytes = 0;
  memcpy(&bytes, p, VECTOR_BYTES / sizeof(sum));
  return u8_lookup(i32_splat(bytes), v_load(spread));
}

PC_INLINE vint add_sums(vint a, vint b) {
  sum __attribute__((vector_size(VECTOR_BYTES))) lanes[2];
  v_store(lanes, a);
  v_store(lanes + 1, b);
  lanes[0] += lanes[1];
  return v_load(lanes);
}

#include "image/statistics/integral.h"

static void sum_tile(const layout *image, tile part, sum *columns) {
  sum_by_columns(image, part, columns);
}

PC_FUNCTION(integral_wide_u8, const pc_job *job, const pc_window *window) {
  (void)window;
  integrate(job);
}

PC_KERNELS({"integral_wide_u8", integral_wide_u8, .prepare = prepare});
