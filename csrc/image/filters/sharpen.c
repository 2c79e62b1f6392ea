// A weighted sum of bytes and their own binomial blur, which stays in registers.
//
// Build: no scheduling
#include "elementwise/weighted_sum.h"
#include "image/filters/binomial.h"

typedef struct {
  stencil_params stencil;
  int64_t weights[3]; // of the image and of its blur, and an offset
} sharpen_params;

typedef struct {
  int size;
  bool in_place;
  byte_weights by;
} sharpening;

PC_INLINE void sharpen_step(walker *at, const void *context) {
  const sharpening *how = context;
  const int size = how->size, radius = size / 2;
  if (how->in_place)
    binomial_in_place_step(at, NULL);
  else
    binomial_zipped_step(at, &size);
  vint centres[3]; // the blur lags `radius` rows behind its source
  remember(centres, at->kept + 2 * (size - 1), radius + 1,
           v_load(at->source + radius * at->channels));
  at->results[0] = saturated_sum(centres[0], at->results[0], &how->by);
}

PC_INLINE void sharpen(const stencil_band *band, int size, bool in_place) {
  const sharpen_params *params = ((const pc_job *)band->context)->params;
  const sharpening how = {size, in_place, splat_weights(params->weights)};
  walk(band, byte_column(2 * (size - 1) + size / 2, false), sharpen_step, &how);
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
