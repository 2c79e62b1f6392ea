// The table that equalises an image, from a count of each level.
#include "image/pixel_types.h"
#include "simd/simd.h"

enum { AT_ONCE = 256 };

// The darkest level that occurs becomes 0, and each other one its share of the remaining pixels.
// A flat image stays as it is.
PC_FUNCTION(equalizing_table, const pc_job *job, const pc_window *window) {
  (void)window;
  const int64_t *counts = (const int64_t *)job->in[0]->data, levels = job->in[0]->shape[0];
  const pc_view *table = job->out[0];
  int64_t darkest = 0, others = 0;
  while (darkest < levels - 1 && !counts[darkest])
    darkest++;
#pragma GCC unroll 4
  for (int64_t level = darkest + 1; level < levels; level++)
    others += counts[level];

  const vf32 scale = f32_splat(others ? (float)(levels - 1) / (float)others : 0);
  const vf32 offset = f32_splat(others ? 0 : darkest);
  int64_t sum = -counts[darkest];
  for (int64_t first = 0; first < levels; first += AT_ONCE) {
    float entries[AT_ONCE];
#pragma GCC unroll 4
    for (int k = 0; k < AT_ONCE; k++)
      entries[k] = sum += counts[first + k];
    for (int k = 0; k < AT_ONCE; k += F32_LANES)
      f32_store(entries + k, f32_add(f32_mul(f32_load(entries + k), scale), offset));
    convert_pixels(table->data + first * table->itemsize, table->dtype, entries, PC_F32, AT_ONCE);
  }
}

PC_KERNELS({"equalizing_table", equalizing_table});
