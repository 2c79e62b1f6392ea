// Running sums and products along y. An item takes a line in order, so floats are NumPy's.
#include "indexing/combine.cl"

enum { AHEAD = 8 }; // elements whose loads wait together

kernel void scan(TENSOR3(src), TENSOR3(out), long columns, long length, long lines,
                 long exclusive) {
  const long line = get_global_id(0), x = line % columns, z = line / columns;
  if (line >= lines)
    return;
  T total = 0;
  if (exclusive)
    *AT3(T, out, x, 0, z) = FUNCTION == COMBINE_MULTIPLY;
  length -= exclusive;
  for (long first = 0; first < length; first += AHEAD) {
    T next[AHEAD];
    UNROLLED_FOR (int k = 0; k < AHEAD; k++)
      next[k] = *AT3(T, src, x, min(first + k, length - 1), z);
    UNROLLED_FOR (int k = 0; k < AHEAD; k++) {
      total = first + k ? combined(total, next[k]) : next[k];
      if (first + k < length)
        *AT3(T, out, x, first + k + exclusive, z) = total;
    }
  }
}
