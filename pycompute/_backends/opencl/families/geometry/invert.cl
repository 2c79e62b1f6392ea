// Inverts a matrix of MATRIX_ROWS rows, as csrc/image/geometry/inverse.h does. The inverse gives x,
// y and the depth. Without a usable one, the first two are infinite.
#include "geometry/boxes.cl"

// Makes a quarter or half turn exact.
INLINE void straighten(double rows[3][3], double side) {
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

INLINE bool invert_affine(double3 inverse[3], double rows[3][3], long2 source, double bias) {
  for (int k = 0; k < 6; k++)
    rows[k / 3][k % 3] /= rows[2][2];
  straighten(rows, max(source.x, source.y));
  const double a = rows[0][0], b = rows[0][1], c = rows[1][0], d = rows[1][1];
  const double determinant = a * d - b * c;
  const double2 per_x = (double2)(d, -c) / determinant, per_y = (double2)(-b, a) / determinant;
  const double2 origin = bias - (per_x * rows[0][2] + per_y * rows[1][2]);
  const double2 total = fabs(per_x) + fabs(per_y) + fabs(origin);
  inverse[0] = (double3)(per_x.x, per_y.x, origin.x);
  inverse[1] = (double3)(per_x.y, per_y.y, origin.y);
  inverse[2] = (double3)(0, 0, 1);
  return total.x + total.y < 1e280 && isfinite(determinant);
}

// The sign that a row of a matrix has all over an image, or 0 if it changes.
INLINE int sign_over(double3 row, long2 size) {
  const double across = row.x * ((size.x - 1) * 0.5), down = row.y * ((size.y - 1) * 0.5);
  const double centre = across + down + row.z;
  return fabs(centre) < fabs(across) + fabs(down) ? 0 : (centre > 0) - (centre < 0);
}

INLINE bool invert_perspective(double3 inverse[3], double rows[3][3], long2 source, long2 result,
                               double bias) {
  double largest = 0, adjugate[3][3], determinant = 0, noise = 0;
  for (int k = 0; k < 9; k++)
    largest = fmax(largest, fabs(rows[k / 3][k % 3]));
  const int exponent = isfinite(largest) && largest > 0 ? ilogb(largest) + 1 : 0;
  for (int k = 0; k < 9; k++)
    rows[k / 3][k % 3] = ldexp(rows[k / 3][k % 3], -exponent);
  for (int i = 0; i < 3; i++)
    for (int j = 0; j < 3; j++) {
      const double *next = rows[(j + 1) % 3], *last = rows[(j + 2) % 3];
      const double plus = next[(i + 1) % 3] * last[(i + 2) % 3];
      const double minus = next[(i + 2) % 3] * last[(i + 1) % 3];
      adjugate[i][j] = plus - minus;
      if (!j) {
        determinant += rows[0][i] * adjugate[i][0];
        noise += fabs(rows[0][i]) * (fabs(plus) + fabs(minus));
      }
    }
  const double3 depth = vload3(0, adjugate[2]);
  int front = sign_over(vload3(0, rows[2]), source) * (determinant > 0 ? 1 : -1);
  if (!front)
    front = sign_over(depth, result) < 0 ? -1 : 1;
  for (int i = 0; i < 3; i++)
    inverse[i] = (double)front * (vload3(0, adjugate[i]) + (i == 2 ? 0 : bias) * depth);
  return fabs(determinant) > 0x1p-48 * noise + 0x1p-500;
}

#if BY_VALUE
typedef struct {
  T rows[MATRIX_ROWS][3];
} entries;
#define MATRIX entries matrix
#define ENTRY(row, column) matrix.rows[row][column]
#else
#define MATRIX TENSOR2(matrix)
#define ENTRY(row, column) *AT2(T, matrix, column, row)
#endif

// `bias` is added to every coordinate. There is one item, or one for each tile of the window, which
// also finds that tile's box.
kernel void invert(MATRIX, TENSOR2(inverse), long height, long width, long result_height,
                   long result_width, double bias, TENSOR2(boxes), long left, long top,
                   long across) {
  const long tile_x = get_global_id(0), tile_y = get_global_id(1);
  if (tile_x >= across)
    return;
  double rows[3][3] = {{0, 0, 0}, {0, 0, 0}, {0, 0, 1}};
  for (int row = 0; row < MATRIX_ROWS; row++)
    for (int column = 0; column < 3; column++)
      rows[row][column] = ENTRY(row, column);
  const long2 source = (long2)(width, height), result = (long2)(result_width, result_height);
  double3 found[3];
  const bool usable = rows[2][0] != 0 || rows[2][1] != 0
                          ? invert_perspective(found, rows, source, result, bias)
                          : invert_affine(found, rows, source, bias);
  for (int k = 0; k < 3; k++) {
    found[k] = usable ? found[k] : (double3)(0, 0, k < 2 ? INFINITY : 1);
    if (!tile_x && !tile_y)
      vstore3(found[k], 0, ROW(double, inverse, k));
  }
#if TILE_ROWS
  const planes by = {(double3)(found[0].x, found[1].x, found[2].x),
                     (double3)(found[0].y, found[1].y, found[2].y),
                     (double3)(found[0].z, found[1].z, found[2].z)};
  global box *own = ROW(box, boxes, tile_y) + tile_x;
  *own = box_of(by, left + tile_x * TILE_COLUMNS, top + tile_y * TILE_ROWS);
#endif
}
