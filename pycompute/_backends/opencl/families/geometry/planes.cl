// Where a warp by a matrix of MATRIX_ROWS rows finds each result.
#if MATRIX_ROWS
#define LEAST_DEPTH 0x1p-900

// The inverse matrix, which is dense in memory, by columns, each of which has x, y and the depth.
typedef struct {
  double3 per_column, per_row, origin;
} planes;

INLINE double3 column_of(global const double *matrix, int k) {
  return (double3)(matrix[k], matrix[3 + k], matrix[6 + k]);
}

INLINE planes planes_of(global const double *matrix) {
  return (planes){column_of(matrix, 0), column_of(matrix, 1), column_of(matrix, 2)};
}

INLINE double3 planes_at(planes by, double column, double row) {
  return by.per_column * column + (by.per_row * row + by.origin);
}

INLINE double2 projected(double3 at) { return MATRIX_ROWS == 3 ? at.xy * (1 / at.z) : at.xy; }

// Behind the horizon, x is infinite.
INLINE double2 point_at(planes by, double column, double row) {
  const double3 at = planes_at(by, column, row);
  const double2 point = projected(at);
  return (double2)(MATRIX_ROWS == 2 || at.z > LEAST_DEPTH ? point.x : INFINITY, point.y);
}
#endif
