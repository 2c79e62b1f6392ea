// The FUNCTION by which scans and scatters combine two elements of type T.

// In the order of Combination in combining.py.
enum { COMBINE_ADD, COMBINE_MULTIPLY, COMBINE_MAXIMUM, COMBINE_MINIMUM, COMBINE_REPLACE };

// Signed integers may not overflow, so the launcher makes T unsigned for sums and products.
INLINE T combined(T a, T b) {
  return FUNCTION == COMBINE_ADD        ? a + b
         : FUNCTION == COMBINE_MULTIPLY ? a * b
         : FUNCTION == COMBINE_MAXIMUM  ? (a > b || a != a ? a : b)
         : FUNCTION == COMBINE_MINIMUM  ? (a < b || a != a ? a : b)
                                        : b;
}
