// What the methods of `eigh` and `svd` across the batch share.
//
// A lane that has converged goes through further steps with its group, but only with rotations by
// 0. No choice reads the sign of a zero and no result has one, so its bytes stay as they are.
#pragma once

#include "dense/solve/small/lanes.h"
#include "dense/spectral/rotations.h"

enum { MOST_ORDER = 16 };

// Where a lower triangle holds each entry of a symmetric matrix.
typedef uint8_t triangle_places[MOST_ORDER][MOST_ORDER];

// Vectors are columns here. A symmetric matrix has only its lower triangle, and no left vectors.
typedef struct {
  bool symmetric;
  int order;
  stack a, values, side, left, right;
  triangle_places *places;
} problem;

PC_INLINE int row_length(problem w, int row) { return w.symmetric ? row + 1 : w.order; }

PC_INLINE void rotate_vectors(problem w, int64_t g, int p, int q, rotation left, rotation right) {
  for (int k = 0; k < w.order; k++) {
    rotate(entry(w.right, g, k, p), entry(w.right, g, k, q), right);
    if (!w.symmetric)
      rotate(entry(w.left, g, k, p), entry(w.left, g, k, q), left);
  }
}
