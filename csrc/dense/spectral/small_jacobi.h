// Jacobi's rotations from both sides, which suit the smallest matrices.
#pragma once

#include "dense/spectral/small.h"

enum { MOST_JACOBI_ORDER = 4, MOST_SWEEPS = 40 };

typedef struct {
  int64_t group;
  vreal negligible;
} unfinished;

PC_INLINE vint lanes_off_diagonal(problem w, unfinished u) {
  vint lanes = v_zero();
  for (int i = 0; i < w.order; i++)
    for (int j = 0; j < row_length(w, i); j++)
      if (i != j)
        lanes = v_or(lanes, REAL(gt)(REAL(abs)(*entry(w.a, u.group, i, j)), u.negligible));
  return lanes;
}

// A round has the pairs whose sum is its number, modulo the order. They share no row, so their
// rotations are found side by side; and the rounds converge as the pairs would row by row.
typedef struct {
  int p, q;
} pair;

PC_INLINE int pairs_in(int round, int order) { return (order - 1 + round % 2) / 2; }

PC_INLINE pair pair_at(int round, int index, int order) {
  const int down = (round + 1) / 2 - 1 - index, up = round / 2 + 1 + index;
  return down < 0      ? (pair){up, down + order}
         : up >= order ? (pair){up - order, down}
                       : (pair){down, up};
}

typedef struct {
  const unfinished *of;
  pair at;
  block_angles angles;
  rotation left, right;
} step;

// Takes the entries beside the diagonal out of the matrix. Returns whether any of them matters.
PC_INLINE bool take_entries(problem w, const unfinished *u, pair at, vreal entries[2]) {
  vreal *below = entry(w.a, u->group, at.q, at.p), *above = entry(w.a, u->group, at.p, at.q);
  entries[0] = entries[1] = *below, *below = VZERO;
  if (!w.symmetric)
    entries[0] = *above, *above = VZERO;
  return v_any(v_or(REAL(gt)(REAL(abs)(entries[0]), u->negligible),
                    REAL(gt)(REAL(abs)(entries[1]), u->negligible)));
}

PC_INLINE void rotate_around_block(problem w, int64_t g, pair at, rotation left, rotation right) {
  const int p = at.p, q = at.q;
  rotate_vectors(w, g, p, q, left, right);
  for (int i = 0; i < w.order - 2; i++) {
    const int k = i + (i >= p) + (i >= q - 1);
    if (w.symmetric) {
      rotate(entry(w.a, g, 0, (*w.places)[p][k]), entry(w.a, g, 0, (*w.places)[q][k]), right);
    } else {
      rotate(entry(w.a, g, p, k), entry(w.a, g, q, k), left);
      rotate(entry(w.a, g, k, p), entry(w.a, g, k, q), right);
    }
  }
}

// The next tile's matrices and this one's vectors, which come a line at a time during the sweeps.
typedef struct {
  uintptr_t starts[3];
  int64_t done, bytes;
} wanted_memory;

PC_INLINE wanted_memory memory_after(const tile *t, int order, bool symmetric) {
  return (wanted_memory){{(uintptr_t)t->next_squares, (uintptr_t)t->data[1],
                          (uintptr_t)t->data[symmetric ? (int)EIGH_VECTORS : (int)SVD_VH]},
                         0,
                         t->groups * order * order * VECTOR_BYTES};
}

PC_INLINE void fetch_a_line(wanted_memory *wanted) {
  for (int k = 0; k < 3; k++)
    __builtin_prefetch((const void *)(wanted->starts[k] + wanted->done), 0, 2);
  wanted->done = pc_min(wanted->done + 64, wanted->bytes);
}

// Each loop has a short chain of roots and quotients, so that several turns of it overlap.
PC_INLINE void take_round(problem w, int round, const unfinished *groups, int count,
                          wanted_memory *wanted) {
  step steps[MOST_GROUPS * MOST_JACOBI_ORDER / 2], *end = steps;
  vreal entries[MOST_GROUPS * MOST_JACOBI_ORDER / 2][2];
  const int pairs = pairs_in(round, w.order);
  for (int i = 0; i < pairs; i++)
    for (int k = 0; k < count; k++) {
      end->of = &groups[k], end->at = pair_at(round, i, w.order);
      end += take_entries(w, &groups[k], pair_at(round, i, w.order), entries[end - steps]);
    }
  for (step *s = steps; s < end; s++) {
    const pair at = pairs == 1 ? pair_at(round, 0, w.order) : s->at;
    const vreal *beside = entries[s - steps];
    s->angles = angles_of(entry(w.a, s->of->group, at.p, at.p), beside[0], beside[1],
                          entry(w.a, s->of->group, at.q, at.q), s->of->negligible, w.symmetric);
  }
  for (step *s = steps; s < end; s++) {
    find_rotations(&s->left, &s->right, s->angles, w.symmetric);
    fetch_a_line(wanted);
  }
  for (const step *s = steps; s < end; s++)
    rotate_around_block(w, s->of->group, pairs == 1 ? pair_at(round, 0, w.order) : s->at,
                        w.symmetric ? s->right : s->left, s->right);
}

PC_INLINE void sweep_until_diagonal(const tile *t, problem w, const vreal *largest) {
  const int order = w.order;
  vreal *status = t->status.data;
  wanted_memory wanted = memory_after(t, order, w.symmetric);
  unfinished groups[MOST_GROUPS];
  int count = t->groups;
  for (int g = 0; g < count; g++)
    groups[g] = (unfinished){g, REAL(mul)(largest[g], REAL(splat)(REAL_EPSILON / 2 / order))};
  for (int sweep = 0; count; sweep++) {
    const int before = count;
    count = 0;
    for (int k = 0; k < before; k++) {
      const unfinished u = groups[k];
      const vint lanes = lanes_off_diagonal(w, u);
      groups[count] = u;
      if (sweep < MOST_SWEEPS)
        count += v_any(lanes);
      else
        status[u.group] = REAL(select)(lanes, REAL(splat)(NOT_CONVERGED), status[u.group]);
    }
    if (order == 3)
      take_round(w, 1, groups, count, &wanted), take_round(w, 2, groups, count, &wanted),
          take_round(w, 3, groups, count, &wanted);
    else
      for (int round = 1; round <= order; round++)
        take_round(w, round, groups, count, &wanted);
  }
  for (int g = 0; g < t->groups; g++)
    for (int j = 0; j < order; j++)
      *entry(w.values, g, j, 0) = *entry(w.a, g, j, j);
}
