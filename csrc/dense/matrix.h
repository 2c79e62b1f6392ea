// Matrices of `real`, with any steps, and the parameters that the dense kernels share.
#pragma once

#include "dense/batch.h"
#include "simd/real.h"

typedef struct {
  real *data;
  int64_t rows, columns;
  int64_t row_step, column_step; // in elements
} matrix;

// The matrix at `data` in an operand whose last `axes` are not the batch. A vector is a column.
PC_INLINE matrix matrix_in(const pc_view *view, int axes, char *data) {
  const int row = view->ndim - axes, size = sizeof(real);
  return (matrix){(real *)data, axes > 0 ? view->shape[row] : 1,
                  axes > 1 ? view->shape[row + 1] : 1, axes > 0 ? view->stride[row] / size : 1,
                  axes > 1 ? view->stride[row + 1] / size : 1};
}

// Operand k of a job, counting inputs and then outputs.
PC_INLINE matrix matrix_of(const pc_job *job, int k, char *data) {
  return matrix_in(operand_of(job, k), ((const dense_params *)job->params)->axes[k], data);
}

PC_INLINE real *element(matrix m, int64_t row, int64_t column) {
  return m.data + row * m.row_step + column * m.column_step;
}

PC_INLINE matrix transposed(matrix m) {
  return (matrix){m.data, m.columns, m.rows, m.column_step, m.row_step};
}

PC_INLINE matrix block_of(matrix m, int64_t row, int64_t column, int64_t rows, int64_t columns) {
  return (matrix){element(m, row, column), rows, columns, m.row_step, m.column_step};
}

PC_INLINE bool is_dense(matrix m) { return m.column_step == 1 && m.row_step == m.columns; }

// The `c` of a product, stretched over a result of this size. A vector is a row.
PC_INLINE matrix addend_in(const pc_view *view, int axes, char *data, int64_t rows,
                           int64_t columns) {
  const matrix c = axes == 1 ? transposed(matrix_in(view, 1, data)) : matrix_in(view, axes, data);
  return (matrix){c.data, rows, columns, c.rows == 1 ? 0 : c.row_step,
                  c.columns == 1 ? 0 : c.column_step};
}

PC_INLINE void fetch(const real *p, int64_t offset) {
  __builtin_prefetch((const void *)((uintptr_t)p + offset * sizeof(real)));
}

// Only as far as level 2: rows that are a power of two apart would evict the ones in use.
PC_INLINE void fetch_later(const real *p, int64_t offset) {
  __builtin_prefetch((const void *)((uintptr_t)p + offset * sizeof(real)), 0, 2);
}
