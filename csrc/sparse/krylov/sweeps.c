// Build: 32-byte vectors
#include "sparse/krylov/sweeps.h"
#include "platform/compiler.h"

#include <math.h>

#include "simd/real.h"
#include "sparse/csr.h"
#include "sparse/krylov/walk.h"
#include "sparse/numbers.h"

enum { STEP = 2 * REAL_LANES }; // padded vectors are whole steps

// Defines a `chunk_loop` of an inline one whose last argument is `parts`.
#define CHUNK_LOOP(name)                                                                           \
  PC_FUNCTION(name##_chunk, const sweep *s, int64_t start, int64_t stop, scalar *sums) {           \
    s->w->parts == 1 ? name##_parts(s, start, stop, sums, 1)                                       \
                     : name##_parts(s, start, stop, sums, 2);                                      \
  }

// A factor, ready to multiply vectors.
typedef struct {
  vreal re, im;
} factor;

PC_INLINE factor factor_of(scalar z) {
  return (factor){REAL(splat)(creal(z)), alternating(-cimag(z), cimag(z))};
}

PC_INLINE vreal plus_multiple(vreal addend, factor f, vreal a, int parts) {
  const vreal result = REAL(fma)(a, f.re, addend);
  return parts == 1 ? result : REAL(fma)(swapped(a), f.im, result);
}

// Jacobi's preconditioner, or without weights nothing.
PC_INLINE vreal weighted(const real *weights, int64_t at, vreal a, int parts) {
  if (!weights)
    return a;
  const vreal weight = REAL(load)(weights + at);
  const sum terms = {REAL(mul)(weight, a), REAL(mul)(weight, swapped(a))};
  return total(terms, 1, parts);
}

PC_INLINE const real *weights_of(const workspace *w) {
  return w->params->preconditioner == JACOBI ? (const real *)w->job.in[WEIGHTS]->data : NULL;
}

// A dot product from the sums of its even and its odd vectors. The first operand is conjugated.
PC_INLINE scalar dot_of(const sum halves[2], int parts) {
  const vreal both = REAL(add)(total(halves[0], -1, parts), total(halves[1], -1, parts));
  if (parts == 1)
    return lane_sum(both);
  return PC_COMPLEX(lane_sum(REAL(select)(real_lanes(), both, VZERO)),
                    lane_sum(REAL(select)(real_lanes(), VZERO, both)));
}

// v·a and v·b.
PC_INLINE void two_dots(const real *v, const real *a, const real *b, int64_t count, scalar *sums,
                        int parts) {
  sum with_a[2] = {no_sum(), no_sum()}, with_b[2] = {no_sum(), no_sum()};
  int64_t k = 0;
  for (; k + STEP <= count; k += STEP)
    for (int h = 0; h < 2; h++) {
      const vreal own = REAL(load)(v + k + h * REAL_LANES);
      add_products(&with_a[h], own, REAL(load)(a + k + h * REAL_LANES), parts);
      add_products(&with_b[h], own, REAL(load)(b + k + h * REAL_LANES), parts);
    }
  for (; k < count; k += REAL_LANES) {
    const vreal own = load_up_to(v + k, count - k);
    add_products(&with_a[0], own, load_up_to(a + k, count - k), parts);
    add_products(&with_b[0], own, load_up_to(b + k, count - k), parts);
  }
  sums[0] = dot_of(with_a, parts), sums[1] = dot_of(with_b, parts);
}

void dot_pair(const real *v, const real *a, const real *b, int64_t count, scalar *sums, int parts) {
  parts == 1 ? two_dots(v, a, b, count, sums, 1) : two_dots(v, a, b, count, sums, 2);
}

// In double precision, or the rounding of a float32 product could pass for a small residual.
PC_INLINE void residual_parts(const sweep *s, int64_t start, int64_t stop, scalar *largest,
                              int parts) {
  const pc_job *job = &s->w->job;
  const csr m = csr_of(job);
  const real *values = (const real *)m.values, *x = s->from, *b = (const real *)job->in[B]->data;
  const double sign = s->w->params->conjugated[0] ? -1 : 1;
  real of_r = 0, of_b = 0;
  for (int64_t row = start / parts; row < pc_min(stop / parts, m.rows); row++) {
    double known[2] = {0, 0};
    for (int64_t k = m.pointers[row]; x && k < m.pointers[row + 1]; k++) {
      const real *unknown = x + (int64_t)m.indices[k] * parts;
      const double re = values[k * parts], im = parts == 1 ? 0 : sign * values[k * parts + 1];
      known[0] += parts == 1 ? re * unknown[0] : re * unknown[0] - im * unknown[1];
      if (parts == 2)
        known[1] += re * unknown[1] + im * unknown[0];
    }
    for (int part = 0; part < parts; part++) {
      const real side = b[row * parts + part], rest = side - known[part];
      const real sizes[2] = {fabs(rest), fabs(side)};
      s->to[row * parts + part] = rest;
      of_r = sizes[0] > of_r ? sizes[0] : of_r, of_b = sizes[1] > of_b ? sizes[1] : of_b;
    }
  }
  *largest = PC_COMPLEX(of_r, of_b);
}
CHUNK_LOOP(residual)

void find_residual(const workspace *w, bool x_is_zero, double largest[2]) {
  sweep s = {w, 1, vector_of(w, R), x_is_zero ? NULL : (const real *)w->job.out[X]->data};
  walk(&s, residual_chunk, NULL, NULL);
  largest[0] = largest[1] = 0;
  for (int64_t chunk = 0; chunk < count_chunks(w); chunk++) {
    largest[0] = fmax(largest[0], creal(*partials_of(&s, chunk)));
    largest[1] = fmax(largest[1], cimag(*partials_of(&s, chunk)));
  }
}

PC_INLINE void rescale_parts(const sweep *s, int64_t start, int64_t stop, scalar *sums, int parts) {
  (void)sums;
  const real *weights = weights_of(s->w);
  real *to = s->to, *z = vector_of(s->w, Z);
  const vreal scale = REAL(splat)(s->scale);
  for (int64_t k = start; k < stop; k += REAL_LANES) {
    const vreal own = REAL(mul)(REAL(load)(to + k), scale);
    REAL(store)(to + k, own);
    REAL(store)(z + k, weighted(weights, k, own, parts));
  }
}
CHUNK_LOOP(rescale)

PC_FUNCTION(start_chunk, const sweep *s, int64_t start, int64_t stop, scalar *sums) {
  const workspace *w = s->w;
  const real *r = s->to + start, *b = (const real *)w->job.in[B]->data;
  const int64_t size = (stop - start) * sizeof(real);
  rescale_chunk(s, start, stop, NULL);
  dot_pair(r, r, vector_of(w, Z) + start, stop - start, sums, w->parts);
  memset(vector_of(w, D) + start, 0, size);
  if (w->params->method != GMRES) {
    memset(vector_of(w, P) + start, 0, size);
    memset(vector_of(w, Q) + start, 0, size);
  }
  if (w->params->method == BICGSTAB)
    memcpy(vector_of(w, SHADOW) + start, r, size);
  const int64_t end = pc_min(stop, w->job.in[B]->shape[0] * w->parts);
  vreal squares = VZERO;
  for (int64_t k = start; k < end; k += REAL_LANES) {
    const vreal side = REAL(mul)(load_up_to(b + k, end - k), REAL(splat)(creal(*s->factors)));
    squares = REAL(fma)(side, side, squares);
  }
  sums[2] = lane_sum(squares);
}

void start_cycle(const workspace *w, real scale, real b_scale, scalar sums[3]) {
  walk(&(sweep){w, 3, vector_of(w, R), .factors = &(scalar){b_scale}, .scale = scale}, start_chunk,
       sums, NULL);
}

PC_FUNCTION(correct_chunk, const sweep *s, int64_t start, int64_t stop, scalar *sums) {
  (void)sums;
  const vreal first = REAL(splat)(creal(s->factors[0])), second = REAL(splat)(creal(s->factors[1]));
  const int64_t end = pc_min(stop, s->count);
  for (int64_t k = start; k < end; k += REAL_LANES) {
    const vreal change = REAL(mul)(REAL(mul)(REAL(load)(s->from + k), first), second);
    store_up_to(s->to + k, REAL(add)(load_up_to(s->to + k, end - k), change), end - k);
  }
}

// The power may be out of range where the result is not, so it is applied in halves.
void correct(const workspace *w, int vector, int exponent) {
  const pc_view *x = w->job.out[X];
  const scalar halves[] = {ldexp(1, exponent / 2), ldexp(1, exponent - exponent / 2)};
  walk(&(sweep){w, 0, (real *)x->data, vector_of(w, vector), .factors = halves,
                .count = x->shape[0] * w->parts},
       correct_chunk, NULL, NULL);
}

PC_FUNCTION(square_chunk, const sweep *s, int64_t start, int64_t stop, scalar *sums) {
  const real *z = vector_of(s->w, Z) + start;
  dot_pair(vector_of(s->w, R) + start, z, z, stop - start, sums, s->w->parts);
}

scalar weighted_square(const workspace *w) {
  scalar sums[2];
  walk(&(sweep){w, 2}, square_chunk, sums, NULL);
  return sums[0];
}

PC_INLINE void turn_parts(const sweep *s, int64_t start, int64_t stop, scalar *sums, int parts) {
  (void)sums;
  const real *weights = weights_of(s->w), *r = vector_of(s->w, R), *q = vector_of(s->w, Q);
  real *p = vector_of(s->w, P), *z = vector_of(s->w, Z);
  const factor beta = factor_of(s->factors[0]), back = factor_of(-s->factors[1]);
  if (s->w->params->method == CG) {
    for (int64_t k = start; k < stop; k += REAL_LANES)
      REAL(store)(p + k, REAL(fma)(REAL(load)(p + k), beta.re, REAL(load)(z + k)));
    return;
  }
  for (int64_t k = start; k < stop; k += REAL_LANES) {
    const vreal kept = plus_multiple(REAL(load)(p + k), back, REAL(load)(q + k), parts);
    const vreal direction = plus_multiple(REAL(load)(r + k), beta, kept, parts);
    REAL(store)(p + k, direction);
    REAL(store)(z + k, weighted(weights, k, direction, parts));
  }
}
CHUNK_LOOP(turn)

void turn(const workspace *w, scalar beta, scalar omega, const multiplication *then) {
  walk(&(sweep){w, .factors = (scalar[]){beta, omega}}, turn_chunk, NULL, then);
}

PC_INLINE void advance_parts(const sweep *s, int64_t start, int64_t stop, scalar *sums, int parts) {
  const real *weights = weights_of(s->w), *along = s->from, *image = s->first, *other = s->other;
  real *d = vector_of(s->w, D), *r = vector_of(s->w, R), *z = vector_of(s->w, Z);
  const factor forth = factor_of(s->factors[0]), back = factor_of(-s->factors[0]);
  sum squares[2] = {no_sum(), no_sum()}, mixed[2] = {no_sum(), no_sum()};
  for (int64_t step = start; step < stop; step += STEP)
#pragma GCC unroll 2
    for (int h = 0; h < 2; h++) {
      const int64_t k = step + h * REAL_LANES;
      const vreal rest = plus_multiple(REAL(load)(r + k), back, REAL(load)(image + k), parts);
      REAL(store)(d + k, plus_multiple(REAL(load)(d + k), forth, REAL(load)(along + k), parts));
      REAL(store)(r + k, rest);
      REAL(store)(z + k, weighted(weights, k, rest, parts));
      add_products(&squares[h], rest, rest, 1);
      add_products(&mixed[h], REAL(load)(other + k), rest, parts);
    }
  sums[0] = dot_of(squares, 1), sums[1] = dot_of(mixed, parts);
}
CHUNK_LOOP(advance)

void advance(const workspace *w, scalar length, int along, int image, int other, scalar sums[2],
             const multiplication *then) {
  walk(&(sweep){w, 2, NULL, vector_of(w, along), vector_of(w, image), vector_of(w, other), &length},
       advance_chunk, sums, then);
}

PC_INLINE void add_multiples(const sweep *s, int64_t first, int count, int64_t start, int64_t stop,
                             int parts) {
  const real *basis = vector_of(s->w, R + first);
  const int64_t stride = s->w->stride;
  real *to = s->to;
  factor factors[4];
  for (int v = 0; v < count; v++)
    factors[v] = factor_of(s->factors[first + v]);
  for (int64_t k = start; k < stop; k += REAL_LANES) {
    vreal result = REAL(load)(to + k);
#pragma GCC unroll 4
    for (int v = 0; v < count; v++)
      result = plus_multiple(result, factors[v], REAL(load)(basis + v * stride + k), parts);
    REAL(store)(to + k, result);
  }
}

PC_INLINE void combine_parts(const sweep *s, int64_t start, int64_t stop, scalar *sums, int parts) {
  int64_t done = 0;
  for (; done + 4 <= s->count; done += 4)
    add_multiples(s, done, 4, start, stop, parts);
  for (; done < s->count; done++)
    add_multiples(s, done, 1, start, stop, parts);
  rescale_chunk(s, start, stop, NULL);
  dot_pair(s->to + start, s->to + start, s->to + start, stop - start, sums, 1);
}
CHUNK_LOOP(combine)

double combine(const workspace *w, int64_t to, const scalar *factors, int64_t count, real scale,
               const multiplication *then) {
  scalar sums[2];
  walk(&(sweep){w, 2, vector_of(w, to), .factors = factors, .count = count, .scale = scale},
       combine_chunk, sums, then);
  return sqrt(creal(sums[0]));
}
