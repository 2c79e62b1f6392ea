// A weighted sum of bytes and their own binomial blur, which stays in registers.
//
// Build: no scheduling
#include "elementwise/weighted_sum.h"
#include "image/filters/binomial.h"

typedef struct {
  stencil_params stencil;
  int64_t weights[2]; // of the image and of its blur
} sharpen_params;

typedef struct {
  int size;
  bool in_place;
  byte_weights by;
  const char *const *centres; // the image's own row for each row of results
} sharpening;

PC_INLINE void sharpen_step(walker *at, const void *context) {
  const sharpening *how = context;
  if (how->in_place)
    binomial_in_place_step(at, NULL);
  else
    binomial_zipped_step(at, &how->size);
  const vint centre = v_load(how->centres[at->row] + at->column * VECTOR_BYTES);
  at->results[0] = saturated_sum(centre, at->results[0], &how->by);
}

// The blur lags `radius` rows behind its source, so the state ends with the last band's last rows.
PC_INLINE void sharpen(const stencil_band *band, int size, bool in_place) {
  const sharpen_params *params = ((const pc_job *)band->context)->params;
  const int radius = size / 2, kept = 2 * (size - 1);
  const int64_t rows = band->rows, count = band->count;
  char *const saved = band->state + kept * count;
  const char *centres[STENCIL_BAND + 2];
  for (int r = 0; r < radius; r++)
    centres[r] = saved + r * count;
  for (int64_t r = 0; r < rows; r++)
    centres[radius + r] = band->sources[r] + radius * band->channels;
  const byte_weights by = splat_weights((int64_t[]){params->weights[0], params->weights[1], 0});
  walk(band, byte_column(kept, false), sharpen_step, &(sharpening){size, in_place, by, centres});
  for (int r = 0; r < radius; r++)
    for (int64_t at = 0; at < count; at += VECTOR_BYTES)
      v_store(saved + r * count + at, v_load(centres[rows + r] + at));
}

BAND_FILTER(sharpen3_u8) { sharpen(band, 3, false); }

BAND_FILTER(sharpen5_u8) {
  if (weighs_in_place(band))
    sharpen(band, 5, true);
  else
    sharpen(band, 5, false);
}

static const pc_field fields[] = {
    PC_FIELD(stencil_params, height),
    PC_FIELD(stencil_params, width),
    PC_FIELD(stencil_params, border),
    PC_VARYING_FIELD(sharpen_params, weights),
    {0},
};

static const stencil BY_SIZE[] = {BY_BANDS(sharpen3_u8, 5, .side = 3),
                                  BY_BANDS(sharpen5_u8, 10, .side = 5)};

PC_KERNELS({"sharpen_u8", stencil_run, BY_SIZE, fields, sizeof(sharpen_params), stencil_prepare});
