// Moves matrices between ordinary arrays and the lanes of a tile.
//
// Build: 32-byte vectors, no scheduling
#include "dense/solve/small/lanes.h"
#include "dense/solve/small/lanes_blocks.h"
#include "simd/real.h"

PC_INLINE void copy_element(vreal *vector, char *p, const int64_t *offsets, bool stores) {
  for (int lane = 0; lane < REAL_LANES; lane++) {
    real *inside = (real *)vector + lane, *outside = (real *)(p + offsets[lane]);
    memcpy(stores ? outside : inside, stores ? inside : outside, sizeof(real));
  }
}

// Makes the rows of both as long as they can be while those of `m` are contiguous.
PC_INLINE void straighten(stack *s, matrix *m) {
  if (m->columns == 1 || (m->column_step != 1 && m->rows != 1))
    *s = turned(*s), *m = transposed(*m);
  if (m->row_step == m->columns * m->column_step && s->row_step == m->columns * s->column_step)
    m->columns *= m->rows, m->rows = 1;
}

PC_INLINE void copy_stack(const tile *t, stack s, int operand, matrix m, bool stores) {
  straighten(&s, &m);
  const bool by_blocks = m.column_step == 1 && m.columns >= BLOCK;
  for (int64_t g = 0; g < t->groups; g++) {
    int64_t offsets[REAL_LANES]; // a copy, which no store can change, stays in registers
    for (int lane = 0; lane < REAL_LANES; lane++)
      offsets[lane] = t->offsets[operand][g * REAL_LANES + lane];
    for (int64_t i = 0; i < m.rows; i++) {
      vreal *vectors = entry(s, g, i, 0);
      real *row = element(m, i, 0);
      if (by_blocks && s.column_step == 1)
        copy_row(vectors, 1, row, m.columns, offsets, stores);
      else if (by_blocks)
        copy_row(vectors, s.column_step, row, m.columns, offsets, stores);
      else
        for (int64_t j = 0; j < m.columns; j++)
          copy_element(vectors + j * s.column_step, (char *)(row + j * m.column_step), offsets,
                       stores);
    }
  }
}

void load_stack(const tile *t, stack to, int operand, matrix part) {
  copy_stack(t, to, operand, part, false);
}

void store_stack(const tile *t, stack from, int operand, matrix part) {
  copy_stack(t, from, operand, part, true);
}

PC_INLINE int64_t last_stride(const pc_view *view) {
  return view->ndim ? view->stride[view->ndim - 1] : 0;
}

void load_pivots(const tile *t, int operand) {
  const pc_view *view = operand_of(t->job, operand);
  const stack to = t->pivots;
  const int64_t stride = last_stride(view);
  const bool wide = view->dtype == PC_I64;
  for (int64_t g = 0; g < t->groups; g++)
    for (int lane = 0; lane < REAL_LANES; lane++) {
      const char *p = t->data[operand] + t->offsets[operand][g * REAL_LANES + lane];
      for (int64_t k = 0; k < to.rows; k++, p += stride) {
        int64_t pivot = wide ? *(const int64_t *)p : *(const int32_t *)p;
        if (__builtin_expect(pivot < 0 || pivot >= to.rows, 0))
          ((real *)&t->status.data[g])[lane] = k + 1, pivot = k;
        ((real *)entry(to, g, k, 0))[lane] = pivot;
      }
    }
}

void store_positions(const tile *t, stack from, int operand) {
  const int64_t stride = last_stride(operand_of(t->job, operand));
  const bool adjacent = t->spacing[operand] == sizeof(int32_t);
  for (int64_t g = 0; g < t->groups; g++) {
    const int64_t *offsets = t->offsets[operand] + g * REAL_LANES;
    char *p = t->data[operand];
    for (int64_t k = 0; k < from.rows; k++, p += stride) {
      int32_t positions[I32_LANES];
      store_integers(positions, *entry(from, g, k, 0));
      if (adjacent)
        memcpy(p + offsets[0], positions, REAL_LANES * sizeof(int32_t));
      else
        for (int lane = 0; lane < REAL_LANES; lane++)
          *(int32_t *)(p + offsets[lane]) = positions[lane];
    }
  }
}
