// Vectors of real or complex numbers. `parts` is 1 or 2, and a constant where speed matters.
#pragma once

#include "simd/real_lanes.h"

typedef struct {
  int64_t conjugated; // the matrix's values stand for their conjugates
  double alpha[2], beta[2];
} sparse_params;

static const pc_field sparse_fields[] = {PC_FIELD(sparse_params, conjugated),
                                         PC_VARYING_FIELD(sparse_params, alpha),
                                         PC_VARYING_FIELD(sparse_params, beta),
                                         {0}};

PC_INLINE int parts_of(const pc_job *job) { return job->out[0]->itemsize / sizeof(real); }

// What imaginary parts of the matrix are multiplied by.
PC_INLINE real sign_of(const pc_job *job) {
  return ((const sparse_params *)job->params)->conjugated ? -1 : 1;
}

// Exchanges real and imaginary parts.
PC_INLINE vreal swapped(vreal a) {
#if defined(PC_AVX2) && defined(PC_FLOAT64)
  return _mm256_permute_pd(a, 5);
#elif defined(PC_AVX2)
  return _mm256_permute_ps(a, 0xB1);
#elif defined(PC_SSE4) && defined(PC_FLOAT64)
  return _mm_shuffle_pd(a, a, 1);
#elif defined(PC_SSE4)
  return _mm_shuffle_ps(a, a, 0xB1);
#elif defined(PC_NEON) && defined(PC_FLOAT64)
  return vextq_f64(a, a, 1);
#elif defined(PC_NEON)
  return vrev64q_f32(a);
#else
  real lanes[REAL_LANES], other[REAL_LANES];
  REAL(store)(lanes, a);
  for (int k = 0; k < REAL_LANES; k++)
    other[k] = lanes[k ^ 1];
  return REAL(load)(other);
#endif
}

// A vector of the numbers x[at[0]], x[at[1]] and so on. Gather instructions are slower than this.
PC_INLINE vreal gathered(const real *x, const int32_t *at, int parts) {
#define LANE(k) x[(int64_t)at[(k) / parts] * parts + (k) % parts]
#if defined(PC_SCALAR)
  real lanes[REAL_LANES];
  for (int k = 0; k < REAL_LANES; k++)
    lanes[k] = LANE(k);
  return REAL(load)(lanes);
#elif defined(PC_AVX2) && !defined(PC_FLOAT64)
  return (vreal){LANE(0), LANE(1), LANE(2), LANE(3), LANE(4), LANE(5), LANE(6), LANE(7)};
#elif defined(PC_AVX2) || !defined(PC_FLOAT64)
  return (vreal){LANE(0), LANE(1), LANE(2), LANE(3)};
#else
  return (vreal){LANE(0), LANE(1)};
#endif
#undef LANE
}

// `even` in the real parts' lanes, and `odd` in the others.
PC_INLINE vreal alternating(real even, real odd) {
  return REAL(load)((const real[]){even, odd, even, odd, even, odd, even, odd});
}

PC_INLINE vint real_lanes(void) { return REAL(gt)(alternating(1, 0), VZERO); }

// A real factor leaves the parts apart, so that an infinity in one makes no NaN in the other.
PC_INLINE vreal times(vreal a, real re, real im, int parts) {
  const vreal scaled = REAL(mul)(a, REAL(splat)(re));
  return parts == 2 && im ? REAL(fma)(swapped(a), alternating(-im, im), scaled) : scaled;
}

// A sum of products of numbers. For complex ones, the four real products are summed apart.
typedef struct {
  vreal straight, crossed;
} sum;

PC_INLINE sum no_sum(void) { return (sum){VZERO, VZERO}; }

PC_INLINE void add_products(sum *s, vreal values, vreal x, int parts) {
  s->straight = REAL(fma)(values, x, s->straight);
  if (parts == 2)
    s->crossed = REAL(fma)(values, swapped(x), s->crossed);
}

PC_INLINE vreal total(sum s, real sign, int parts) {
  if (parts == 1)
    return s.straight;
  const vreal re = REAL(mul)(s.straight, alternating(1, -sign));
  const vreal im = REAL(mul)(s.crossed, alternating(1, sign));
  return REAL(select)(real_lanes(), REAL(add)(re, swapped(re)), REAL(add)(im, swapped(im)));
}

// Adds the product of some entries of one row with x to a number.
PC_INLINE void add_row(real *result, const real *values, const int32_t *columns, int64_t count,
                       const real *x, real sign, int parts) {
  const int step = REAL_LANES / parts;
  real re = 0, im = 0;
  int64_t k = 0;
  if (count >= 2 * step) {
    sum halves[2] = {no_sum(), no_sum()};
    for (; k + 2 * step <= count; k += 2 * step)
      for (int h = 0; h < 2; h++)
        add_products(&halves[h], REAL(load)(values + (k + h * step) * parts),
                     gathered(x, columns + k + h * step, parts), parts);
    const vreal both = REAL(add)(total(halves[0], sign, parts), total(halves[1], sign, parts));
    re = lane_sum(parts == 1 ? both : REAL(select)(real_lanes(), both, VZERO));
    im = parts == 1 ? 0 : lane_sum(REAL(select)(real_lanes(), VZERO, both));
  }
  for (; k < count; k++) {
    const real *value = values + k * parts, *factor = x + (int64_t)columns[k] * parts;
    re += parts == 1 ? value[0] * factor[0] : value[0] * factor[0] - sign * value[1] * factor[1];
    if (parts == 2)
      im += value[0] * factor[1] + sign * value[1] * factor[0];
  }
  result[0] += re;
  if (parts == 2)
    result[1] += im;
}

// The factors of a product, as reals.
typedef struct {
  real alpha[2], beta[2];
  bool adds;
} scaling;

PC_INLINE scaling scaling_of(const pc_job *job) {
  const sparse_params *p = job->params;
  return (scaling){{p->alpha[0], p->alpha[1]}, {p->beta[0], p->beta[1]}, p->beta[0] || p->beta[1]};
}

// alpha * product + beta * y, where y is read only if beta is not 0.
PC_INLINE vreal scaled(scaling by, vreal product, const real *y, int64_t count, int parts) {
  const vreal result = times(product, by.alpha[0], by.alpha[1], parts);
  return by.adds ? REAL(add)(result, times(load_up_to(y, count), by.beta[0], by.beta[1], parts))
                 : result;
}
