// Build: no scheduling
#include "nn/conv/conv_winograd.h"

// Transforms up to a vector of channels of a vector of filters.
PC_INLINE void pack_square(const scheme *s, const chunk *k, int64_t filter, int64_t phase,
                           int64_t channel, float *packed, conv_form form) {
  const int side = taps_of(form), size = size_of(form);
  const int64_t count = pc_min(s->c.x->shape[3] - channel, F32_LANES);
  const int64_t phases = s->phases, top = phase / phases, left = phase % phases;
  vf32 terms[MOST_TAPS * MOST_TAPS][F32_LANES];
  for (int f = 0; f < F32_LANES; f++) {
    vf32 *own = &terms[0][f];
    UNROLLED_FOR (int y = 0; y < size; y++) {
      UNROLLED_FOR (int x = 0; x < size; x++) {
        const float *tap = weights_at(s, k, filter + f, y * phases + top, x * phases + left);
        own[(x * side + y) * F32_LANES] = tap ? load_up_to(tap + channel, count) : VZERO;
      }
      transform_weights(own + y * F32_LANES, side * F32_LANES, form);
    }
    UNROLLED_FOR (int x = 0; x < side; x++)
      transform_weights(own + x * side * F32_LANES, F32_LANES, form);
  }
  for (int term = 0; term < side * side; term++, packed += CHUNK * s->depth) {
    vf32 square[F32_LANES];
    load_transposed(square, (const float *)terms[term], F32_LANES);
    for (int i = 0; i < F32_LANES; i++)
      if (i < count)
        f32_store(packed + i * STRIP, square[i]);
  }
}

void winograd_weights(const scheme *s, chunk k, float *packed) {
  const int64_t channels = s->c.x->shape[3];
  for (int64_t phase = 0; phase < s->phases * s->phases; phase++)
    for (int64_t channel = 0; channel < channels; channel += F32_LANES)
      for (int64_t filter = 0; filter < CHUNK; filter += F32_LANES) {
        const int64_t row = filter / STRIP * s->depth + phase * channels + channel;
        WITH_FORM(s->c.form, pack_square, s, &k, filter, phase, channel,
                  packed + row * STRIP + filter % STRIP);
      }
}
