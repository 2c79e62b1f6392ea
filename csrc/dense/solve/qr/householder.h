// Householder's QR of one matrix that has at least as many rows as columns, blocked on GEMM.
#pragma once

#include "dense/solve/blocked/blocked.h"

enum {
  LEAF_COLUMNS = 8,   // that are factored without a product
  THIN_COLUMNS = 16,  // of a Q that is made without one
  SHORT_COLUMN = 8,   // rows of right-hand sides that are solved across the lanes
  WIDEST_PANEL = 64,  // of reflectors that are applied as one
  WIDEST_SLICE = 256, // of columns that they are applied to
  EXAMINED = 32,      // columns of the inverse of R that a task makes
  // The bytes that a task needs: for a product, and for two results of products.
  HOUSEHOLDER_SCRATCH = GEMM_SCRATCH + 2 * WIDEST_PANEL * WIDEST_SLICE * sizeof(real),
};

// Columns are dense. Those of `v` are padded with zeros to whole vectors.
typedef struct {
  matrix v;     // the reflectors, with their ones and zeros
  matrix r;     // of the scaled columns. Nothing is written below its diagonal
  matrix t;     // for each panel, side by side: its reflectors together are I - V @ T @ V.T
  real *scales; // of the columns
  real *norms;  // room for `first_dependent_column`
} householder;

// householder_columns.c

// Padded columns at `memory`, which is aligned.
PC_INLINE matrix padded_columns(void *memory, int64_t rows, int64_t columns) {
  return (matrix){memory, rows, columns, 1, spread_step(rows)};
}

// Copies to padded columns, and scales each by a power of two.
void load_scaled(matrix to, real *scales, matrix from) PC_SYMBOL(load_scaled);
// Factors at most LEAF_COLUMNS, and sets their block on the diagonal of T.
void factor_leaf(const householder *h, int64_t start, int64_t stop) PC_SYMBOL(factor_leaf);
// Multiplies padded columns by Q.T, with one reflector at a time. That suits a few columns.
void reflect_in_turn(const householder *h, matrix columns) PC_SYMBOL(reflect_in_turn);
// Makes Q in the place of the reflectors, one at a time, and copies it. If the upper triangle
// `right` has data, the result is Q @ right.
void write_thin_q(const householder *h, matrix q, matrix right) PC_SYMBOL(write_thin_q);
// Multiplies by the scales of the matrix's columns, and divides by those of x's own.
void unscale_solution(const householder *h, matrix x, const real *scales)
    PC_SYMBOL(unscale_solution);
// Solves in place, for short right-hand sides whose rows are dense and padded to whole vectors.
void fit_short_columns(const householder *h, matrix sides) PC_SYMBOL(fit_short_columns);
// The position from 1 of the first column that depends on those before it, or 0. Its tasks
// need GEMM_SCRATCH, and room for EXAMINED columns of R.
int64_t first_dependent_column(team crew, const householder *h) PC_SYMBOL(first_dependent_column);

// householder.c

// The bytes of aligned memory in which `factor_householder` keeps its result.
int64_t householder_bytes(int64_t rows, int64_t columns) PC_SYMBOL(householder_bytes);
householder householder_in(void *memory, int64_t rows, int64_t columns) PC_SYMBOL(householder_in);
householder factor_householder(team crew, matrix a, void *memory) PC_SYMBOL(factor_householder);
// Both have a step of 1 along one axis. `write_q` spoils `h->v`, and `write_r` spoils `h->r`.
void write_q(team crew, const householder *h, matrix q) PC_SYMBOL(write_q);
void write_r(const householder *h, matrix r) PC_SYMBOL(write_r);
// Multiplies at most WIDEST_SLICE columns by Q.T.
void reflect_in_blocks(const householder *h, matrix columns, void *scratch)
    PC_SYMBOL(reflect_in_blocks);

// householder_bands.c

bool suits_bands(int64_t rows, int64_t columns) PC_SYMBOL(suits_bands);
int64_t banded_bytes(int64_t rows, int64_t columns) PC_SYMBOL(banded_bytes);
void qr_in_bands(team crew, matrix a, matrix q, matrix r, void *memory) PC_SYMBOL(qr_in_bands);

// The block of T for these reflectors, which are in one panel.
PC_INLINE matrix block_of_t(const householder *h, int64_t start, int64_t stop) {
  return block_of(h->t, start % h->t.rows, start, stop - start, stop - start);
}
