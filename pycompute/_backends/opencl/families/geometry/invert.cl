// One work-item inverts a 2x3 matrix. Without a usable inverse, every point is infinitely far away.

// Makes a quarter or half turn exact, as in csrc/image/geometry/warp_affine.c.
INLINE void straighten(double rows[2][3], double side) {
  const int major = fabs(rows[0][1]) > fabs(rows[0][0]);
  const double slant =
      fabs(rows[0][!major] / rows[0][major]) + fabs(rows[1][major] / rows[1][!major]);
  if (!(slant <= 0x1p-20))
    return;
  for (int k = 0; k < 2; k++) {
    const double shift = rint(2 * rows[k][2]) / 2;
    const double extent = fabs(rows[k][major ^ k]) * side + fabs(shift);
    if (fabs(rows[k][2] - shift) <= fmin(64 * slant, 0x1p-20) * extent)
      rows[k][2] = shift;
    rows[k][major == k] = 0;
  }
}

#if BY_VALUE
typedef struct {
  T rows[2][3];
} entries;
#define MATRIX entries matrix
#define ENTRY(row, column) matrix.rows[row][column]
#else
#define MATRIX TENSOR2(matrix)
#define ENTRY(row, column) *AT2(T, matrix, column, row)
#endif

// `side` is the source's longer one, and `bias` is added to every coordinate.
kernel void invert(MATRIX, TENSOR2(inverse), long side, double bias) {
  double rows[2][3];
  for (int row = 0; row < 2; row++)
    for (int column = 0; column < 3; column++)
      rows[row][column] = ENTRY(row, column);
  straighten(rows, side);
  const double a = rows[0][0], b = rows[0][1], c = rows[1][0], d = rows[1][1];
  const double determinant = a * d - b * c;
  const double2 per_x = (double2)(d, -c) / determinant, per_y = (double2)(-b, a) / determinant;
  const double2 origin = bias - (per_x * rows[0][2] + per_y * rows[1][2]);
  const double2 total = fabs(per_x) + fabs(per_y) + fabs(origin);
  const bool usable = total.x + total.y < 1e280 && isfinite(determinant);
  const double3 nowhere = (double3)(0, 0, INFINITY);
  vstore3(usable ? (double3)(per_x.x, per_y.x, origin.x) : nowhere, 0, ROW(double, inverse, 0));
  vstore3(usable ? (double3)(per_x.y, per_y.y, origin.y) : nowhere, 0, ROW(double, inverse, 1));
}
