// Build: 32-byte vectors
#include "indexing/combine.h"

#include "simd/simd.h"

#define COMBINER(name, type, of_vectors, of_numbers)                                               \
  PC_FUNCTION(name, void *out, const void *first, const void *second, int64_t count) {             \
    typedef type vector __attribute__((vector_size(VECTOR_BYTES), aligned(1)));                    \
    const int64_t bytes = count * sizeof(type);                                                    \
    int64_t at = 0;                                                                                \
    for (; at + VECTOR_BYTES <= bytes; at += VECTOR_BYTES) {                                       \
      const vector a = *(const vector *)(first + at), b = *(const vector *)(second + at);          \
      *(vector *)(out + at) = of_vectors;                                                          \
    }                                                                                              \
    for (; at < bytes; at += sizeof(type)) {                                                       \
      const type a = *(const type *)(first + at), b = *(const type *)(second + at);                \
      *(type *)(out + at) = of_numbers;                                                            \
    }                                                                                              \
  }

#define A_WHERE(mask) (vector)(((mask) & (__typeof__(mask))a) | (~(mask) & (__typeof__(mask))b))
#define EXTREME(name, type, wins) COMBINER(name, type, A_WHERE(wins), wins ? a : b)
#define ARITHMETIC(suffix, type)                                                                   \
  COMBINER(add_rows_##suffix, type, a + b, a + b)                                                  \
  COMBINER(multiply_rows_##suffix, type, a *b, a *b)
#define EXTREMES(suffix, type)                                                                     \
  EXTREME(maximum_rows_##suffix, type, ((a > b) | (a != a)))                                       \
  EXTREME(minimum_rows_##suffix, type, ((a < b) | (a != a)))

ARITHMETIC(f32, float)
ARITHMETIC(f64, double)
ARITHMETIC(u32, uint32_t)
ARITHMETIC(u64, uint64_t)
EXTREMES(f32, float)
EXTREMES(f64, double)
EXTREMES(i32, int32_t)
EXTREMES(i64, int64_t)
EXTREMES(u64, uint64_t)

#define ALL(wrapping, ordered)                                                                     \
  {add_rows_##wrapping, multiply_rows_##wrapping, maximum_rows_##ordered, minimum_rows_##ordered}

combiner *combiner_for(pc_dtype dtype, combination function) {
  static combiner *const COMBINERS[][COMBINE_REPLACE] = {[PC_F32] = ALL(f32, f32),
                                                         [PC_F64] = ALL(f64, f64),
                                                         [PC_I32] = ALL(u32, i32),
                                                         [PC_I64] = ALL(u64, i64),
                                                         [PC_U64] = ALL(u64, u64)};
  return COMBINERS[dtype][function];
}
