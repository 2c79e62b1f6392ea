#include "filters/binomial.h"
#include "filters/separable.h"

STENCIL_ROW(gaussian3_u8) { binomial_row(row, row->out[0], row->count, 3); }
STENCIL_ROW(gaussian5_u8) { binomial_row(row, row->out[0], row->count, 5); }

PC_INLINE void blur(const stencil_row *row, pc_dtype lanes, pc_dtype pixels) {
  const int64_t size = row->height == row->width ? row->width : 0;
  if (size == 3)
    separable_row(row, lanes, pixels, row->out[0], row->count, 3, 3);
  else if (size == 5)
    separable_row(row, lanes, pixels, row->out[0], row->count, 5, 5);
  else if (size == 7)
    separable_row(row, lanes, pixels, row->out[0], row->count, 7, 7);
  else
    separable_row(row, lanes, pixels, row->out[0], row->count, row->height, row->width);
}

STENCIL_ROW(gaussian_u8) { blur(row, PC_I16, PC_U8); }
STENCIL_ROW(gaussian_f32) { blur(row, PC_F32, PC_F32); }

// For so many taps that the errors of int16 lanes could add up to half a level.
STENCIL_ROW(gaussian_wide_u8) {
  separable_row(row, PC_F32, PC_U8, row->out[0], row->count, row->height, row->width);
}

PC_KERNELS(STENCIL_KERNEL(gaussian3_u8, 1, 2, .reuses = true),
           STENCIL_KERNEL(gaussian5_u8, 1, 2, .reuses = true), STENCIL_KERNEL(gaussian_u8, 1, 2, 2),
           STENCIL_KERNEL(gaussian_f32, 1, 4), STENCIL_KERNEL(gaussian_wide_u8, 1, 4, 4));
