// How the LANES work-items that share a line read it, in packs of SIMD elements and UNROLL packs
// at a time. Which item gets which element never depends on an address.

#include "dense/rows_folds.cl"

#define GLOBAL_STRIDED 0
#define GLOBAL_CONTIGUOUS 1
#define LOCAL 2

// What is known of the elements of a line, as A_LAYOUT and WEIGHTS_LAYOUT.
#define SCATTERED 0
#define DENSE 1
#define ALIGNED 2

// Whether neighbours read whole cache lines at once, so that caching them would only evict weights.
#define STREAMS (POLICY == GLOBAL_STRIDED && !ACROSS && LANES >= 8)

typedef union {
  T lanes[SIMD];
#if SIMD > 1
  PASTE(T, SIMD) whole;
#else
  T whole;
#endif
} pack;

// A line, or one segment of a long one.
typedef struct {
  global const char *elements, *weights;
  long step, weight_step;
  int length;
  T sign;
} line;

// Packs go by address: PoCL 3.0 miscompiles small unions that are returned.
INLINE void fill(pack *p, T value) {
  UNROLLED_FOR (int k = 0; k < SIMD; k++)
    p->lanes[k] = value;
}

INLINE void load_pack(pack *p, global const char *start, long step, int index, const int layout) {
  if (layout == ALIGNED) {
    p->whole = ((global const pack *)start)[index].whole;
    return;
  }
  UNROLLED_FOR (int k = 0; k < SIMD; k++)
    p->lanes[k] = layout == DENSE ? ((global const T *)start + index * SIMD)[k]
                                  : *(global const T *)(start + (index * SIMD + k) * step);
}

// Packs from `stop` on are neutral.
INLINE void load_elements(pack *p, const line *l, int index, int stop) {
  fill(p, NEUTRAL * l->sign);
  if (index < stop) {
#if PTX_NO_ALLOCATE && STREAMS && A_LAYOUT == ALIGNED && SIMD == 4 && T_SIZE == 4
    __asm__ volatile("ld.global.nc.L1::no_allocate.v4.f32 {%0, %1, %2, %3}, [%4];"
                     : "=f"(p->lanes[0]), "=f"(p->lanes[1]), "=f"(p->lanes[2]), "=f"(p->lanes[3])
                     : "l"((ulong)((global const pack *)l->elements + index)));
#else
    load_pack(p, l->elements, l->step, index, A_LAYOUT);
#endif
  }
}

// Takes in the packs `first`, `first + gap` and so on. Summing them apart keeps errors small.
INLINE partial absorb_packs(partial so_far, const line *l, const pack *packs, int first,
                            const int gap, int stop) {
  pack weights[UNROLL];
  UNROLLED_FOR (int u = 0; u < UNROLL; u++) {
    fill(&weights[u], FOLD == WIDE_SUMS ? 0 : l->sign);
    if (HAS_WEIGHTS && first + u * gap < stop)
      load_pack(&weights[u], l->weights, l->weight_step, first + u * gap, WEIGHTS_LAYOUT);
  }
  partial block = {NEUTRAL};
  if (FOLD >= LEAST)
    block = so_far;
  UNROLLED_FOR (int u = 0; u < UNROLL; u++)
    UNROLLED_FOR (int k = 0; k < SIMD; k++)
      block = absorbed(block, packs[u].lanes[k], weights[u].lanes[k], (first + u * gap) * SIMD + k);
  return FOLD >= LEAST ? block : merged(so_far, block);
}

// Takes in this item's share of the elements after the last whole pack.
INLINE partial absorb_tail(partial so_far, const line *l, int lane) {
  _Pragma("unroll 1") for (int at = (l->length & -SIMD) + lane; at < l->length; at += LANES) {
    const T weight = HAS_WEIGHTS ? *(global const T *)(l->weights + at * l->weight_step) : l->sign;
    so_far = absorbed(so_far, *(global const T *)(l->elements + at * l->step), weight, at);
  }
  return so_far;
}

INLINE partial fold_from_global(const line *l, int lane) {
  const bool strided = POLICY == GLOBAL_STRIDED;
  const int count = (uint)l->length / SIMD, share = (uint)(count + LANES - 1) / LANES;
  const int gap = strided ? LANES : 1, stop = strided ? count : min(count, (lane + 1) * share);
  partial so_far = {NEUTRAL};
  _Pragma("unroll 1") for (int at = strided ? lane : lane * share; at < stop; at += UNROLL * gap) {
    pack packs[UNROLL];
    UNROLLED_FOR (int u = 0; u < UNROLL; u++)
      load_elements(&packs[u], l, at + u * gap, stop);
    so_far = absorb_packs(so_far, l, packs, at, gap, stop);
  }
  return so_far;
}

// Neighbouring items stage neighbouring packs in the line's part of a tile, and each then folds a
// run of them. `longest` is the same for the whole group.
INLINE partial fold_from_local(const line *l, int lane, int longest, local pack *tile) {
  const int count = (uint)l->length / SIMD;
  partial so_far = {NEUTRAL};
  for (int at = 0; at < longest / SIMD; at += UNROLL * LANES) {
    pack packs[UNROLL];
    UNROLLED_FOR (int u = 0; u < UNROLL; u++) {
      load_elements(&packs[u], l, at + u * LANES + lane, count);
      tile[u * LANES + lane] = packs[u];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLLED_FOR (int u = 0; u < UNROLL; u++)
      packs[u] = tile[lane * UNROLL + u];
    so_far = absorb_packs(so_far, l, packs, at + lane * UNROLL, 1, count);
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  return so_far;
}
