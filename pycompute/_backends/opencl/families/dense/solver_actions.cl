// What the factorisations and solvers share. Tensors have the axes (column, row, matrix).
// They divide by pivots: a reciprocal may overflow, and lets equal rows cancel inexactly.

// The flags of `Action` in solvers_systems.py, which explains them.
enum {
  FACTOR = 1,
  EXCHANGE = 2,
  LOWER = 4,
  UPPER = 8,
  UNDO = 16,
  UNIT_LOWER = 32,
  UNIT_UPPER = 64,
  MIRROR = 128,
  CHECK = 256,
  REPORT = 512,
  WIDE_PIVOTS = 1024,
  CLEAR_UPPER = 2048,
};

// The arguments of a `Systems`.
#define SYSTEMS                                                                                    \
  TENSOR3(a), TENSOR3(b), TENSOR3(x), TENSOR2(pivots), TENSOR1(status), long count, int order,     \
      long sides, int actions, T alpha

INLINE bool is_bad_pivot(T value) { return !(fabs(value) > 0); }

// The row that a stored pivot names, or -1 if there is no such row.
INLINE int read_pivot(global const char *at, int order, int actions) {
  const long row = actions & WIDE_PIVOTS ? *(global const long *)at : *(global const int *)at;
  return row >= 0 && row < order ? row : -1;
}

// Where a row lies once rows k and `pivot` are exchanged. Following it through all the exchanges,
// last first, finds the row that ends up in its place.
INLINE int exchanged(int row, int k, int pivot) {
  return pivot < 0 ? row : row == k ? pivot : row == pivot ? k : row;
}
