// The functions of terms, named after the type of their arguments. They mean what those of
// csrc/expression do. Booleans are a uchar of 0 or 1, and float16 is its bits in a ushort.

#define UNARY(name, type, value)                                                                   \
  INLINE type name##_##type(type a) { return value; }
#define BINARY(name, type, value)                                                                  \
  INLINE type name##_##type(type a, type b) { return value; }
#define TEST(name, type, value)                                                                    \
  INLINE uchar name##_##type(type a, type b) { return value; }

#define ANY_TYPE(type)                                                                             \
  TEST(less, type, a < b)                                                                          \
  TEST(less_equal, type, a <= b)                                                                   \
  TEST(equal, type, a == b)                                                                        \
  TEST(not_equal, type, a != b)                                                                    \
  BINARY(minimum, type, a < b || a != a ? a : b)                                                   \
  BINARY(maximum, type, a > b || a != a ? a : b)                                                   \
  INLINE type where_##type(uchar condition, type a, type b) { return condition ? a : b; }

// Only unsigned types wrap, and those below int would be promoted to it. A count beyond the width
// shifts every bit out, and so does a negative one.
#define IS_SHORT(type, wrapping) ((wrapping)b < 8 * sizeof(type))
#define INTEGER(type, wrapping)                                                                    \
  ANY_TYPE(type)                                                                                   \
  BINARY(add, type, (wrapping)a + (wrapping)b)                                                     \
  BINARY(subtract, type, (wrapping)a - (wrapping)b)                                                \
  BINARY(multiply, type, ((wrapping)a) * (wrapping)b)                                              \
  BINARY(bitwise_and, type, (a & b))                                                               \
  BINARY(bitwise_or, type, a | b)                                                                  \
  BINARY(bitwise_xor, type, a ^ b)                                                                 \
  BINARY(left_shift, type, IS_SHORT(type, wrapping) ? (wrapping)a << b : 0)                        \
  BINARY(right_shift, type, IS_SHORT(type, wrapping) ? a >> b : -(a < 0))
INTEGER(char, uint)
INTEGER(uchar, uint)
INTEGER(short, uint)
INTEGER(ushort, uint)
INTEGER(int, uint)
INTEGER(uint, uint)
INTEGER(long, ulong)
INTEGER(ulong, ulong)

#define POWER(type)                                                                                \
  INLINE type power_##type(type a, type b) {                                                       \
    type product = 1;                                                                              \
    for (; b; b >>= 1, a *= a)                                                                     \
      product *= b & 1 ? a : 1;                                                                    \
    return product;                                                                                \
  }
POWER(uint)
POWER(ulong)

#define FLOOR_DIVIDE(type)                                                                         \
  BINARY(floor_divide, type,                                                                       \
         !b        ? 0                                                                             \
         : b == -1 ? subtract_##type(0, a)                                                         \
                   : a / b - (a % b && (a < 0) != (b < 0)))
FLOOR_DIVIDE(int)
FLOOR_DIVIDE(long)
BINARY(floor_divide, ulong, b ? a / b : 0)

// NumPy leaves a float that does not fit an integer to the CPU. These give what x86 does.
#define WHOLE_PARTS(type)                                                                          \
  INLINE int int_from_##type(type a) { return fabs(a) < 0x1p31f ? a : -0x1p31f; }                  \
  INLINE long long_from_##type(type a) { return fabs(a) < 0x1p63f ? (long)a : LONG_MIN; }          \
  INLINE ulong ulong_from_##type(type a) {                                                         \
    return a >= 0x1p63f ? long_from_##type(a - 0x1p63f) ^ LONG_MIN : long_from_##type(a);          \
  }

// The remainder has the divisor's sign.
#define DIVISIONS(type)                                                                            \
  INLINE type remainder_##type(type a, type b) {                                                   \
    const type rest = fmod(a, b);                                                                  \
    if (rest == 0)                                                                                 \
      return copysign(rest, b);                                                                    \
    return (rest < 0) != (b < 0) ? rest + b : rest;                                                \
  }                                                                                                \
  INLINE type floor_divide_##type(type a, type b) {                                                \
    const type plain = divide_##type(a, b), rest = fmod(a, b);                                     \
    const type near = divide_##type(a - rest, b) - (rest != 0 && (rest < 0) != (b < 0));           \
    const type whole = floor(near);                                                                \
    return b == 0 ? plain : near == 0 ? copysign(near, plain) : whole + (near - whole > 0.5f);     \
  }

// Not through UNARY, since a driver may rename its built-ins by macros.
#define BUILT_IN(name, type)                                                                       \
  INLINE type name##_##type(type a) { return name(a); }
#define FLOAT(type, dividing)                                                                      \
  ANY_TYPE(type)                                                                                   \
  BINARY(add, type, a + b)                                                                         \
  BINARY(subtract, type, a - b)                                                                    \
  BINARY(multiply, type, (a * b))                                                                  \
  BINARY(divide, type, (dividing)a / (dividing)b)                                                  \
  UNARY(sqrt, type, sqrt((dividing)a))                                                             \
  UNARY(negative, type, -a)                                                                        \
  UNARY(absolute, type, fabs(a))                                                                   \
  UNARY(sign, type, a > 0 ? 1 : a < 0 ? -1 : a == 0 ? 0 : a)                                       \
  BUILT_IN(floor, type)                                                                            \
  BUILT_IN(ceil, type)                                                                             \
  BUILT_IN(rint, type)                                                                             \
  BUILT_IN(trunc, type)                                                                            \
  BUILT_IN(exp, type)                                                                              \
  BUILT_IN(exp2, type)                                                                             \
  BUILT_IN(expm1, type)                                                                            \
  BUILT_IN(log, type)                                                                              \
  BUILT_IN(log2, type)                                                                             \
  BUILT_IN(log10, type)                                                                            \
  BUILT_IN(log1p, type)                                                                            \
  BUILT_IN(sin, type)                                                                              \
  BUILT_IN(cos, type)                                                                              \
  BUILT_IN(tanh, type)                                                                             \
  UNARY(arctan, type, atan(a))                                                                     \
  UNARY(expit, type, divide_##type(1, 1 + exp(-a)))                                                \
  BINARY(arctan2, type, atan2(a, b))                                                               \
  BINARY(hypot, type, hypot(a, b))                                                                 \
  BINARY(power, type, pow(a, b))                                                                   \
  WHOLE_PARTS(type)                                                                                \
  DIVISIONS(type)
FLOAT(float, DIVIDING)
#ifdef cl_khr_fp64
FLOAT(double, double)
BUILT_IN(erf, double)
#endif

INLINE float exp2_if_normal(float a) {
#if NVIDIA
  __asm__("ex2.approx.ftz.f32 %0, %0;" : "+f"(a));
  return a;
#else
  return exp2(a);
#endif
}

// A driver's may be 16 units off, and NVIDIA's takes a third longer. The polynomials are minimax
// fits of erf(a) / a - 1 in a², and beyond 0.875 of log2(erfc(a)) / a.
INLINE float erf_float(float a) {
  const float square = a * a, size = fabs(a);
  float near = fma(-0.00062031846f, square, 0.0050321687f);
  near = fma(fma(near, square, -0.026791455f), square, 0.11282455f);
  near = fma(fma(near, square, -0.3761255f), square, 0.12837915f);
  float far = fma(fma(-1.4065425e-05f, size, 0.00044437885f), size, -0.0051685586f);
  far = fma(fma(far, size, 0.034099456f), size, -0.1530572f);
  far = fma(fma(far, size, -0.91645604f), size, -1.6282647f);
  const float whole = copysign(1 - exp2_if_normal(far * size), a);
  return size > 0.875f ? whole : fma(near, a, a);
}

// A GPU converts short integers at a quarter of the rate at which it does this.
INLINE float float_from_ushort(ushort a) { return as_float(as_uint(0x1p23f) | a) - 0x1p23f; }

INLINE float float_from_half(ushort bits) { return vload_half(0, (const half *)&bits); }

INLINE ushort half_from_float(float a) {
  ushort bits;
  vstore_half_rte(a, 0, (half *)&bits);
  return bits;
}
