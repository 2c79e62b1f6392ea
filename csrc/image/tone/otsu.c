// Otsu's level, from a count of each level: the first that parts the pixels into the two classes
// with the greatest variance between them.
//
// Rounding decides between levels that tie, so the shares and the darker class's mean are carried
// from level to level in OpenCV's order. A level without pixels changes neither.
#include <float.h>

#include "simd/simd.h"

enum { GROUP = 32 }; // levels, which are passed over together if all are empty

PC_INLINE bool is_empty(const int64_t *counts) {
  vint any = v_zero();
  for (int at = 0; at < GROUP; at += VECTOR_BYTES / sizeof *counts)
    any = v_or(any, v_load(counts + at));
  return !v_any(any);
}

PC_FUNCTION(otsu_level, const pc_job *job, const pc_window *window) {
  (void)window;
  const int64_t *counts = (const int64_t *)job->in[0]->data;
  uint16_t *present = job->scratch;
  int64_t found = 0, pixels = 0;
  uint64_t sum = 0;
  for (int64_t first = 0; first < job->in[0]->shape[0]; first += GROUP) {
    if (is_empty(counts + first))
      continue;
    for (int64_t level = first; level < first + GROUP; level++) {
      present[found] = level;
      found += counts[level] != 0;
      pixels += counts[level];
      sum += (uint64_t)level * counts[level];
    }
  }

  const double each = 1. / pixels, mean = sum * each;
  double dark = 0, dark_mean = 0, greatest = 0;
  uint16_t best = 0;
  for (int64_t k = 0; k < found; k++) {
    const double share = counts[present[k]] * each, moment = dark_mean * dark;
    dark += share;
    const double bright = 1 - dark;
    if (dark < FLT_EPSILON || bright < FLT_EPSILON)
      continue;
    dark_mean = (moment + present[k] * share) / dark;
    const double gap = dark_mean - (mean - dark * dark_mean) / bright;
    const double variance = dark * bright * gap * gap;
    if (variance > greatest)
      greatest = variance, best = present[k];
  }
  memcpy(job->out[0]->data, &best, job->out[0]->itemsize);
}

static void prepare(const pc_job *job, pc_needs *needs) {
  needs->scratch = job->in[0]->shape[0] * sizeof(uint16_t);
}

PC_KERNELS({"otsu_level", otsu_level, .prepare = prepare});
