// Moving a group of evenly spaced matrices between an array and vectors, each lane of which belongs
// to another matrix. Neighbours in the array go to neighbouring quads, so short operands need no
// shuffle across quads.
#pragma once

#include "dense/matrix.h"
#include "dense/quads.h"

// Arrays of vectors stay in registers only if every loop over them is gone early.
#if defined(PC_SCALAR) || defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define UNROLLED _Pragma("GCC unroll 1")
#else
#define UNROLLED _Pragma("GCC unroll 64")
#endif

// Each ISA's gather_quads and scatter_quads move the first `bytes` of each quad, which are `stride`
// apart in memory. Fewer than 16 have no gaps between them.
#if defined(PC_AVX2)
PC_INLINE vreal gather_quads(const char *p, int64_t stride, int bytes) {
  if (__builtin_constant_p(stride) && stride == 16)
    return REAL(load)(p);
  return (vreal)_mm256_setr_m128i((__m128i)read_quad(p, bytes),
                                  (__m128i)read_quad(p + stride, bytes));
}

PC_INLINE void scatter_quads(char *p, vreal a, int64_t stride, int bytes) {
  if (__builtin_constant_p(stride) && stride == 16) {
    REAL(store)(p, a);
  } else if (bytes == 16) {
    _mm256_storeu2_m128((float *)(p + stride), (float *)p, (vf32)a);
  } else {
    write_part_of_quad(p, (quad)_mm256_castsi256_si128((vint)a), bytes);
    write_part_of_quad(p + stride, (quad)_mm256_extracti128_si256((vint)a, 1), bytes);
  }
}
#elif defined(PC_AVX512)
PC_INLINE vreal gather_quads(const char *p, int64_t stride, int bytes) {
  if (bytes < 16)
    return (vreal)_mm512_maskz_expand_ps(0x1111 * ((1 << bytes / 4) - 1),
                                         _mm512_maskz_loadu_ps((1 << bytes) - 1, p));
  if (__builtin_constant_p(stride) && stride == 16)
    return REAL(load)(p);
  const vf32 low =
      _mm512_castps256_ps512(_mm256_loadu2_m128((const float *)(p + stride), (const float *)p));
  return (vreal)_mm512_insertf32x8(
      low, _mm256_loadu2_m128((const float *)(p + 3 * stride), (const float *)(p + 2 * stride)), 1);
}

PC_INLINE void scatter_quads(char *p, vreal a, int64_t stride, int bytes) {
  if (bytes < 16) {
    _mm512_mask_storeu_ps(p, (1 << bytes) - 1,
                          _mm512_maskz_compress_ps(0x1111 * ((1 << bytes / 4) - 1), (vf32)a));
  } else if (__builtin_constant_p(stride) && stride == 16) {
    REAL(store)(p, a);
  } else {
    _mm256_storeu2_m128((float *)(p + stride), (float *)p, _mm512_castps512_ps256((vf32)a));
    _mm256_storeu2_m128((float *)(p + 3 * stride), (float *)(p + 2 * stride),
                        _mm512_extractf32x8_ps((vf32)a, 1));
  }
}
#else
PC_INLINE vreal gather_quads(const char *p, int64_t stride, int bytes) {
  (void)stride;
  const quad only = read_quad(p, bytes);
  return REAL(load)(&only);
}

PC_INLINE void scatter_quads(char *p, vreal a, int64_t stride, int bytes) {
  (void)stride;
  quad only;
  REAL(store)(bytes == 16 ? (void *)p : &only, a);
  if (bytes < 16)
    write_part_of_quad(p, only, bytes);
}

PC_INLINE void transpose_blocks(vreal rows[QUAD_LANES]) { transpose(rows); }
#endif

// The processor's own prefetcher does not follow the order of the moves. These ask for as many
// bytes of a later group as `count` vectors hold, from vector `first` on.
PC_INLINE void fetch_near(const char *group, int64_t first, int count) {
  UNROLLED
    for (int at = 0; at < count * REAL_LANES; at += 64 / sizeof(real))
      fetch((const real *)group, 2048 / sizeof(real) + first * REAL_LANES + at);
}

PC_INLINE void fetch_far(const char *group, int64_t first, int count) {
  UNROLLED
    for (int at = 0; at < count * REAL_LANES; at += 64 / sizeof(real))
      fetch_later((const real *)group, 5120 / sizeof(real) + first * REAL_LANES + at);
}

PC_INLINE bool spans_lines(int64_t bytes) { return bytes > 64; }

// A little at each step of a factorisation keeps the memory busy during the arithmetic.
PC_INLINE void fetch_for_step(const char *squares, int order, int k) {
  if (spans_lines(order * order * sizeof(real)))
    fetch_far(squares, k * order, order);
}

typedef enum { LOAD, LOAD_TO_FACTOR, STORE } move;

// Moves `count` elements of each matrix from `at` on: a quad's worth, or else all that it has.
PC_INLINE void move_quads(vreal *vectors, char *group, int64_t stride, int64_t at, int count,
                          move kind) {
  vreal block[QUAD_LANES];
  char *p = group + at * sizeof(real);
  if (!spans_lines(stride))
    fetch_near(group, at, count);
  else if (kind != LOAD_TO_FACTOR)
    fetch_far(group, at, count);
  if (kind == STORE) {
    UNROLLED
      for (int k = 0; k < QUAD_LANES; k++)
        block[k] = vectors[at + k % count];
    transpose_blocks(block);
    UNROLLED
      for (int k = 0; k < QUAD_LANES; k++)
        scatter_quads(p + k * QUADS * stride, block[k], stride, count * sizeof(real));
  } else {
    UNROLLED
      for (int k = 0; k < QUAD_LANES; k++)
        block[k] = gather_quads(p + k * QUADS * stride, stride, count * sizeof(real));
    transpose_blocks(block);
    UNROLLED
      for (int k = 0; k < count; k++)
        vectors[at + k] = block[k];
  }
}

// Matrices of a constant `size`, with no gaps. The last quad may overlap the one before.
PC_INLINE void move_group(vreal *vectors, char *group, int size, move kind) {
  const int count = pc_min(size, QUAD_LANES);
  UNROLLED
    for (int at = 0; at < size; at += QUAD_LANES)
      move_quads(vectors, group, size * sizeof(real), pc_min(at, size - count), count, kind);
}

// The same for any stride, and any size from a quad up.
PC_INLINE void move_spaced_group(vreal *vectors, char *group, int64_t stride, int64_t size,
                                 move kind) {
  for (int64_t at = 0; at < size; at += QUAD_LANES)
    move_quads(vectors, group, stride, pc_min(at, size - QUAD_LANES), QUAD_LANES, kind);
}

#if defined(PC_FLOAT64)
// Up to four pivots of each matrix, which fill a quad.
PC_INLINE void move_quad_of_pivots(vint *pivots, char *p, int64_t stride, int count, move kind) {
  static const uint32_t twice[2][4] = {{0x03020100, 0x03020100, 0x0B0A0908, 0x0B0A0908},
                                       {0x07060504, 0x07060504, 0x0F0E0D0C, 0x0F0E0D0C}};
  const int bytes = count * sizeof(int32_t);
  if (kind == STORE) {
    const vint low = i32_evens(pivots[0], pivots[1]);
    const vint high = i32_evens(pivots[2 % count], pivots[3 % count]);
    scatter_quads(p, f64_from_bits(i32_evens(low, high)), stride, bytes);
    scatter_quads(p + QUADS * stride, f64_from_bits(i32_odds(low, high)), stride, bytes);
    return;
  }
  vreal pairs[] = {gather_quads(p, stride, bytes), gather_quads(p + QUADS * stride, stride, bytes)};
  transpose_blocks(pairs);
  UNROLLED
    for (int k = 0; k < count; k++)
      pivots[k] = u8_lookup(f64_bits(pairs[k / 2]), v_load_block(twice[k % 2]));
}
#endif

// Pivots are held as int32, twice over in a lane of float64. The order is at most 8.
PC_INLINE void move_pivots(vint *pivots, char *group, int order, move kind) {
#if defined(PC_FLOAT64)
  const int size = sizeof(int32_t), rest = order - 4;
  move_quad_of_pivots(pivots, group, order * size, pc_min(order, 4), kind);
  if (rest > 0)
    move_quad_of_pivots(pivots + rest, group + rest * size, order * size, 4, kind);
#else
  move_group((vreal *)pivots, group, order, kind);
#endif
}

// Whether operand k is dense matrices that follow each other.
PC_INLINE bool has_no_gaps(const pc_job *job, const batch_run *run, int k) {
  const matrix m = matrix_of(job, k, NULL);
  return is_dense(m) && run->stride[k] == m.rows * m.columns * (int64_t)sizeof(real);
}

PC_INLINE bool are_plain_pivots(const pc_job *job, const batch_run *run, int k) {
  const pc_view *view = operand_of(job, k);
  const int64_t order = view->shape[view->ndim - 1], size = sizeof(int32_t);
  return view->dtype == PC_I32 && view->stride[view->ndim - 1] == size &&
         run->stride[k] == order * size;
}

// Gives the first `count` matrices the status 0, and returns `count`.
static inline int64_t report_success(const batch_run *run, int k, int64_t count) {
  if (run->stride[k] == sizeof(int32_t))
    memset(run->data[k], 0, count * sizeof(int32_t));
  else
    for (int64_t i = 0; i < count; i++)
      *(int32_t *)run_data(run, k, i) = 0;
  return count;
}
