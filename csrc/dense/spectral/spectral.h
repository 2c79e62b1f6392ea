// What the methods of `eigh` and `svd` share.
#pragma once

#include "dense/less_product.h"
#include <float.h>

#include "dense/matrix.h"
#include "simd/real_lanes.h"

#if defined(PC_FLOAT64)
#define REAL_EPSILON DBL_EPSILON
#define SMALLEST_NORMAL DBL_MIN
#define LARGEST_REAL DBL_MAX
#else
#define REAL_EPSILON FLT_EPSILON
#define SMALLEST_NORMAL FLT_MIN
#define LARGEST_REAL FLT_MAX
#endif

enum { SUCCEEDED, NOT_FINITE, NOT_CONVERGED };

// The operands. Those of `svd` are square: its definition has taken a QR of any other.
enum { EIGH_A, EIGH_VALUES, EIGH_VECTORS, EIGH_STATUS };
enum { SVD_A, SVD_U, SVD_VALUES, SVD_VH, SVD_STATUS };

enum { MOST_STEPS_FOR_EACH_VALUE = 40, PATIENT_STEPS = 4 }; // of the QR iteration

// It drops an entry that is this small a part of its two neighbours on the diagonal.
PC_INLINE real noise_of(bool symmetric) { return (symmetric ? 0.25 : 1.5) * REAL_EPSILON; }

PC_INLINE vreal only_in(vint lanes, vreal x) {
  return REAL(from_bits)(v_and(REAL(bits)(x), lanes));
}

// Cheaper than `max`, which passes NaN on.
PC_INLINE vreal greater_of(vreal a, vreal b) { return REAL(select)(REAL(gt)(a, b), a, b); }

// A power of two near a matrix's largest magnitude. Dividing by it is exact, and leaves entries
// whose squares can neither overflow nor, if they matter, underflow.
PC_INLINE vreal unit_of(vreal largest) {
  const vint exponent = v_and(REAL(bits)(largest), REAL(bits)(REAL(splat)(__builtin_inf())));
  return REAL(min)(REAL(max)(REAL(from_bits)(exponent), REAL(splat)(SMALLEST_NORMAL)),
                   REAL(splat)(1 / SMALLEST_NORMAL));
}
