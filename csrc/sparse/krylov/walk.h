// How a sweep's loop is taken through the vectors, and shared between threads.
#pragma once

#include "sparse/krylov/sweeps.h"

enum { CHUNK = 2048, MOST_SUMS = 3 }; // reals that are summed by themselves; sums of one sweep

typedef struct sweep sweep;

// Works on some reals of each vector, and gives the sweep's sums over them.
typedef void chunk_loop(const sweep *s, int64_t start, int64_t stop, scalar *sums);

// All after `sums` is for the loop alone.
struct sweep {
  const workspace *w;
  int64_t sums; // how many
  real *to;
  const real *from, *first, *other;
  const scalar *factors;
  int64_t count;
  real scale;
};

PC_INLINE int64_t count_chunks(const workspace *w) { return pc_divide_up(w->reals, CHUNK); }

PC_INLINE scalar *partials_of(const sweep *s, int64_t chunk) {
  return s->w->partials + chunk * s->sums;
}

// `sums` and `then` may be NULL.
void walk(const sweep *s, chunk_loop *loop, scalar *sums, const multiplication *then)
    PC_SYMBOL(sweep_walk);

// v·a and v·b, over `count` reals.
void dot_pair(const real *v, const real *a, const real *b, int64_t count, scalar *sums, int parts)
    PC_SYMBOL(dot_pair);
