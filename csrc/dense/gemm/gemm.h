// The GEMM driver: out = finish(alpha * a @ b + beta * addend).
//
// A block of b is packed into panels that stay in the level 2 cache, and each few rows of a are
// read where they lie and multiplied with all of them.
#pragma once

#include "dense/matrix.h"

typedef enum {
  GEMM_TILES,    // the general way. An element's bytes depend only on its row and column of a and b
  GEMM_STREAMED, // for few rows: b is read once, where it lies, a few rows at a time
  GEMM_DOTS,     // for few columns: the lanes run along the inner axis
} gemm_method;

// Where a product's `out` starts in the window of a job that has an ending.
typedef struct {
  const pc_job *job; // NULL for none
  int64_t row, column;
  bool is_transposed; // so the window's lines are its columns
} gemm_ending;

typedef struct {
  matrix a, b, out; // `out` has a step of 1 along one axis
  matrix addend;    // no data for none. It may be `out`; steps of 0 make it a bias
  real alpha, beta;
  // The rest is optional.
  const real *packed; // b, from gemm_pack
  // Sees each finished piece of `out` while it is in the cache, as an activation needs to.
  void (*finish)(const void *context, matrix piece);
  const void *context;
  gemm_ending ending; // which comes after `finish`, and needs the scratch of a task
  gemm_method method;
  bool turned;   // the dots are taken of the transposed product
  int64_t depth; // how much of the inner axis is summed before it is added to `out`
} product;

enum { GEMM_SCRATCH = 336 << 10 };

// Sets the last three members for the product's whole shape. Pieces of it then give the same bytes.
void gemm_choose(product *p) PC_SYMBOL(gemm_choose);

// The same product for a block of `out`.
product gemm_piece(const product *p, int64_t row, int64_t column, int64_t rows, int64_t columns)
    PC_SYMBOL(gemm_piece);

void gemm_serial(const product *p, void *scratch) PC_SYMBOL(gemm_serial);

// In bytes: room for panels of b that all threads share.
int64_t gemm_shared_scratch(const product *p) PC_SYMBOL(gemm_shared_scratch);

// Needs a `task_scratch` of GEMM_SCRATCH, and uses the job's `scratch` for shared panels.
void gemm_parallel(const pc_job *job, const product *p) PC_SYMBOL(gemm_parallel);

// In elements.
int64_t gemm_packed_size(matrix b) PC_SYMBOL(gemm_packed_size);
void gemm_pack(real *packed, matrix b) PC_SYMBOL(gemm_pack);
