// Inverting the matrix of a warp, in unfused float64 arithmetic.
#pragma once

#include <math.h>

#include "kernel.h"

// Added to a coordinate, it makes rounding to nearest break ties upwards. It is more than float64
// arithmetic loses, and less than any other float32 is from a tie.
static const double TIE_BREAKER = 0x1p-26;

// A function of output pixel (x, y): `per_x * x + (per_y * y + origin)`.
typedef struct {
  double per_x, per_y, origin;
} plane;

// A point's coordinates are the first two planes times the reciprocal of the third, its depth. One
// whose depth is not over LEAST_DEPTH is infinitely far away. No coordinate is ever NaN.
typedef struct {
  plane planes[3];
  bool has_depth; // or else it is 1 everywhere
} projection;

enum { DEPTH = 2 };
static const double LEAST_DEPTH = 0x1p-900;
static const projection NOWHERE = {{{0, 0, -1}, {0, 0, -1}, {0, 0, 0}}, true};

// The cosine or sine of a quarter turn misses 0 by the rounding of its angle. This drops such
// entries, and takes the error that they left in a shift out of a whole or half pixel.
static void straighten(double rows[2][3], double side) {
  const int major = fabs(rows[0][1]) > fabs(rows[0][0]); // of the first row, and not of the second
  const double slant =
      fabs(rows[0][!major] / rows[0][major]) + fabs(rows[1][major] / rows[1][!major]);
  if (!(slant <= 0x1p-20))
    return;
  for (int k = 0; k < 2; k++) {
    const double shift = nearbyint(2 * rows[k][2]) / 2;
    const double extent = fabs(rows[k][major ^ k]) * side + fabs(shift);
    if (fabs(rows[k][2] - shift) <= fmin(64 * slant, 0x1p-20) * extent)
      rows[k][2] = shift;
    rows[k][major == k] = 0;
  }
}

static projection invert_affine(double rows[2][3], const pc_view *source, double bias) {
  straighten(rows, pc_max(source->shape[0], source->shape[1]));
  const double a = rows[0][0], b = rows[0][1], right = rows[0][2];
  const double c = rows[1][0], d = rows[1][1], down = rows[1][2];
  const double determinant = a * d - b * c;
  projection inverse = {
      {{d / determinant, -b / determinant}, {-c / determinant, a / determinant}, {0, 0, 1}}, false};
  double total = 0;
  for (plane *axis = inverse.planes; axis < inverse.planes + 2; axis++) {
    axis->origin = bias - (axis->per_x * right + axis->per_y * down);
    total += fabs(axis->per_x) + fabs(axis->per_y) + fabs(axis->origin);
  }
  return total < 1e280 && isfinite(determinant) ? inverse : NOWHERE;
}

// The sign that a row of a matrix has all over an image, or 0 if it changes.
static int sign_over(const double row[3], const pc_view *image) {
  const double across = row[0] * ((image->shape[1] - 1) * 0.5);
  const double down = row[1] * ((image->shape[0] - 1) * 0.5), centre = across + down + row[2];
  return fabs(centre) < fabs(across) + fabs(down) ? 0 : (centre > 0) - (centre < 0);
}

static projection invert_perspective(double rows[3][3], const pc_view *source,
                                     const pc_view *result, double bias) {
  double largest = 0, adjugate[3][3], determinant = 0, noise = 0;
  for (int k = 0; k < 9; k++)
    largest = fmax(largest, fabs(rows[k / 3][k % 3]));
  int exponent = 0;
  frexp(isfinite(largest) ? largest : 1, &exponent);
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
  if (!(fabs(determinant) > 0x1p-48 * noise + 0x1p-500))
    return NOWHERE;
  // A matrix and its negative are the same warp, so the images must say which side of the horizon
  // is the front: that of the whole source, or of the whole result, or the one that is not
  // mirrored.
  int sign = sign_over(rows[DEPTH], source) * (determinant > 0 ? 1 : -1);
  if (!sign)
    sign = sign_over(adjugate[DEPTH], result) < 0 ? -1 : 1;
  projection inverse = {.has_depth = true};
  for (int i = 0; i < 3; i++) {
    const double *own = adjugate[i], *depth = adjugate[DEPTH], share = i == DEPTH ? 0 : bias;
    inverse.planes[i] =
        (plane){sign * (own[0] + share * depth[0]), sign * (own[1] + share * depth[1]),
                sign * (own[2] + share * depth[2])};
  }
  return inverse;
}

// The matrix has two or three rows, of float32 or float64. `bias` is added to every coordinate.
static projection invert(const pc_view *matrix, const pc_view *source, const pc_view *result,
                         double bias) {
  double rows[3][3] = {[DEPTH] = {0, 0, 1}};
  for (int row = 0; row < matrix->shape[0]; row++)
    for (int column = 0; column < 3; column++) {
      const void *at = (char *)pc_row(matrix, row) + column * matrix->stride[1];
      rows[row][column] = matrix->dtype == PC_F32 ? *(const float *)at : *(const double *)at;
    }
  if (rows[DEPTH][0] != 0 || rows[DEPTH][1] != 0)
    return invert_perspective(rows, source, result, bias);
  for (int k = 0; k < 6; k++)
    rows[k / 3][k % 3] /= rows[DEPTH][2];
  return invert_affine(rows, source, bias);
}
