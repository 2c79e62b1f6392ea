// Arithmetic on T, which is REAL or, if COMPLEX, a pair of them.

#if COMPLEX
INLINE T times(T a, T b) { return (T)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); }
INLINE T conjugate_if(bool conjugated, T a) { return (T)(a.x, conjugated ? -a.y : a.y); }
// A real factor must not make NaN of an infinite part.
INLINE T scaled(T a, T factor) { return factor.y == 0 ? a * factor.x : times(a, factor); }
// A caller's complex array need only be aligned as its parts are.
INLINE T load(global const T *from) { return vload2(0, (global const REAL *)from); }
INLINE void store(global T *to, T value) { vstore2(value, 0, (global REAL *)to); }
#else
INLINE T times(T a, T b) { return a * b; }
INLINE T conjugate_if(bool conjugated, T a) { return a; }
INLINE T scaled(T a, T factor) { return a * factor; }
INLINE T load(global const T *from) { return *from; }
INLINE void store(global T *to, T value) { *to = value; }
#endif

#if NVIDIA
#define OVERLAPPED_FOR _Pragma("unroll 4") for
#else
#define OVERLAPPED_FOR for
#endif

// The arguments that start every kernel: a matrix, and the dense array that it multiplies.
#define PRODUCT_ARGUMENTS TENSOR1(values), TENSOR1(indices), long conjugated, TENSOR2(x)

typedef struct {
  global const T *values;
  global const int *indices;
  bool conjugated;
  global const char *x;
  long x_stride;
} Product;

#define PRODUCT_WITH(column)                                                                       \
  {START(T, values), START(int, indices), conjugated, AT2(char, x, column, 0), x_stride_y}

INLINE T term(const Product *p, T value, int index) {
  return times(conjugate_if(p->conjugated, value),
               load((global const T *)(p->x + index * p->x_stride)));
}

INLINE T sum_of_terms(const Product *p, long first, long end, int step) {
  T sum = 0;
  OVERLAPPED_FOR (long at = first; at < end; at += step) {
    sum += term(p, p->values[at], p->indices[at]);
  }
  return sum;
}
