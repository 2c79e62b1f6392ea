#include "filters/gradient.h"

PC_INLINE void both(const stencil_band *band, pc_dtype lanes, pc_dtype pixels, const taps *by) {
  const int vectors = vectors_keeping(kept_for(by));
  const int elements = vectors * VECTOR_BYTES / lane_size(lanes);
  const column shape = {elements, elements * lane_size(pixels), vectors * kept_for(by), vectors, 2};
  WALK(band, shape, at, {
    UNROLLED (v, vectors) {
      const gradient g = next_gradient(&at, v, lanes, pixels, by);
      at.results[v] = g.x;
      at.results[vectors + v] = g.y;
}
});
}

BAND_FILTER(derivative_u8) { both(band, PC_I16, PC_U8, &DERIVATIVE); }
BAND_FILTER(scharr_u8) { both(band, PC_I16, PC_U8, &SCHARR); }
BAND_FILTER(sobel3_u8) { both(band, PC_I16, PC_U8, &SOBEL3); }
BAND_FILTER(sobel5_u8) { both(band, PC_I16, PC_U8, &SOBEL5); }
BAND_FILTER(sobel7_u8) { both(band, PC_I32, PC_U8, &SOBEL7); }
BAND_FILTER(derivative_f32) { both(band, PC_F32, PC_F32, &DERIVATIVE); }
BAND_FILTER(scharr_f32) { both(band, PC_F32, PC_F32, &SCHARR); }
BAND_FILTER(sobel3_f32) { both(band, PC_F32, PC_F32, &SOBEL3); }
BAND_FILTER(sobel5_f32) { both(band, PC_F32, PC_F32, &SOBEL5); }
BAND_FILTER(sobel7_f32) { both(band, PC_F32, PC_F32, &SOBEL7); }

PC_KERNELS(BAND_KERNEL(derivative_u8, 8), BAND_KERNEL(scharr_u8, 8), BAND_KERNEL(sobel3_u8, 8),
           BAND_KERNEL(sobel5_u8, 16), BAND_KERNEL(sobel7_u8, 48), BAND_KERNEL(derivative_f32, 16),
           BAND_KERNEL(scharr_f32, 16), BAND_KERNEL(sobel3_f32, 16), BAND_KERNEL(sobel5_f32, 32),
           BAND_KERNEL(sobel7_f32, 48));
