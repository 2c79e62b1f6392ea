// (a * b) * scale, for floats.
//
// Build: 32-byte vectors
#include <float.h>

#include "elementwise/map.h"
#include "simd/real.h"

PC_INLINE vreal load(const map_row *at, int input) {
  return REAL(from_bits)(map_load(at, input, 0));
}

// A scale below 1 can bring back a product that overflows, and one above 1 a product that
// underflows. In such lanes the factor that causes it is scaled before the two are multiplied.
PC_INLINE void multiply_scaled(const map_row *row, bool shrinks) {
  const vreal scale = REAL(splat)(row->params->scale);
  const vreal largest = REAL(splat)(PC_REAL == PC_F32 ? FLT_MAX : DBL_MAX);
  const vreal least = REAL(splat)(PC_REAL == PC_F32 ? FLT_MIN : DBL_MIN);
  MAP_VECTORS (at) {
    const vreal a = load(&at, 0), b = load(&at, 1), product = REAL(mul)(a, b);
    const vreal size = REAL(abs)(product);
    const vint lost = shrinks ? REAL(gt)(size, largest) : REAL(gt)(least, size);
    vreal result = REAL(mul)(product, scale);
    if (__builtin_expect(v_any(lost), 0)) {
      const vint blames_a =
          shrinks ? REAL(gt)(REAL(abs)(a), REAL(abs)(b)) : REAL(gt)(REAL(abs)(b), REAL(abs)(a));
      const vreal scaled = REAL(mul)(REAL(select)(blames_a, a, b), scale);
      result = REAL(select)(lost, REAL(mul)(scaled, REAL(select)(blames_a, b, a)), result);
    }
    map_store(&at, 0, REAL(bits)(result));
  }
}

MAP_ROW(multiply) {
  if (row->params->scale == 1)
    PC_JOIN(map, PC_TYPE, )(row, REAL(mul));
  else if (row->params->scale < 1)
    multiply_scaled(row, true);
  else
    multiply_scaled(row, false);
}

PC_KERNELS({"multiply" PC_STRING(PC_TYPE), map_run,
            &(const map_variant){multiply, PC_REAL, PC_REAL}, map_fields, sizeof(map_params)});
