// One work-item inverts a 2x3 matrix. Without a usable inverse, every point is infinitely far away.

#define ENTRY(row, column) ((double)*AT2(T, matrix, column, row))

kernel void invert(TENSOR2(matrix), TENSOR2(inverse)) {
  const double a = ENTRY(0, 0), b = ENTRY(0, 1), c = ENTRY(1, 0), d = ENTRY(1, 1);
  const double determinant = a * d - b * c;
  const double2 per_x = (double2)(d, -c) / determinant, per_y = (double2)(-b, a) / determinant;
  const double2 origin = -(per_x * ENTRY(0, 2) + per_y * ENTRY(1, 2));
  const double2 total = fabs(per_x) + fabs(per_y) + fabs(origin);
  const bool usable = total.x + total.y < 1e280 && isfinite(determinant);
  const double3 nowhere = (double3)(0, 0, INFINITY);
  vstore3(usable ? (double3)(per_x.x, per_y.x, origin.x) : nowhere, 0, ROW(double, inverse, 0));
  vstore3(usable ? (double3)(per_x.y, per_y.y, origin.y) : nowhere, 0, ROW(double, inverse, 1));
}
