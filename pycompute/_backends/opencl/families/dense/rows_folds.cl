// The arithmetic of each FOLD. The greatest is found as the least of the negatives.

#define SUM 0
#define SQUARES 1
#define DOT 2
#define WIDE_SUM 3  // also sums shrunk elements, in case the plain sum overflows on the way
#define WIDE_SUMS 4 // of the segments of such a sum, whose shrunk sums are the weights
#define LEAST 5
#define PLACE 6 // where the least first stands

#define IS_WIDE (FOLD == WIDE_SUM || FOLD == WIDE_SUMS)
#define HAS_WEIGHTS (FOLD == DOT || FOLD == WIDE_SUMS)
#define SHRINK ((T)0x1p-64f)

#define NEUTRAL ((T)(FOLD < LEAST ? 0 : INFINITY))

typedef struct {
  T value;
#if FOLD == PLACE
  int place;
#elif IS_WIDE
  T shrunk;
#endif
} partial;

// NaN is the least of all.
INLINE bool is_less(T a, T b) { return !(a >= b) & (b == b); }

INLINE partial merged(partial a, partial b) {
#if FOLD == PLACE
  const bool takes = is_less(b.value, a.value) | (!is_less(a.value, b.value) & (b.place < a.place));
  a.value = takes ? b.value : a.value, a.place = takes ? b.place : a.place;
#elif FOLD == LEAST
  a.value = is_less(b.value, a.value) ? b.value : a.value;
#else
  a.value += b.value;
#endif
#if IS_WIDE
  a.shrunk += b.shrunk;
#endif
  return a;
}

#if IS_WIDE
INLINE T quotient(partial sum, T divisor) {
  if (isfinite(sum.value))
    return divisor == 1 ? sum.value : sum.value / divisor;
  const T shrunk = sum.shrunk / divisor, most = nextafter((T)INFINITY, (T)0) * SHRINK;
  // Only rounding takes a mean beyond its terms.
  return (divisor > 1 && isfinite(shrunk) ? clamp(shrunk, -most, most) : shrunk) * (1 / SHRINK);
}
#endif

// Takes in an element that stands after all the earlier ones. Its `weight` is the other factor of
// a dot, or the sign of an extreme.
INLINE partial absorbed(partial so_far, T element, T weight, int place) {
#if FOLD == SUM
  so_far.value += element;
#elif IS_WIDE
  so_far.value += element;
  so_far.shrunk += FOLD == WIDE_SUMS ? weight : element * SHRINK;
#elif FOLD == SQUARES || FOLD == DOT
  so_far.value = fma(element, FOLD == DOT ? weight : element, so_far.value);
#else
  const bool takes = is_less(element * weight, so_far.value);
  so_far.value = takes ? element * weight : so_far.value;
#if FOLD == PLACE
  so_far.place = takes ? place : so_far.place;
#endif
#endif
  return so_far;
}

#if NVIDIA
// That of the work-item `distance` further on in the warp.
INLINE partial from_neighbour(partial own, int distance) {
  union {
    partial whole;
    uint words[sizeof(partial) / 4];
  } moved = {own};
  UNROLLED_FOR (int k = 0; k < sizeof(partial) / 4; k++)
    __asm__ volatile("shfl.sync.down.b32 %0, %0, %1, 31, -1;"
                     : "+r"(moved.words[k])
                     : "r"(distance));
  return moved.whole;
}
#endif
