// What the ITEMS work-items of a group, a power of two, do together. All of them must take part.

// Leaves every work-item with the merge of all values. `shared` has a place for each.
#define FOLD(value, shared, merge)                                                                 \
  do {                                                                                             \
    const int own = get_local_id(0);                                                               \
    shared[own] = value;                                                                           \
    barrier(CLK_LOCAL_MEM_FENCE);                                                                  \
    for (int gap = ITEMS / 2; gap; gap /= 2) {                                                     \
      if (own < gap)                                                                               \
        shared[own] = merge(shared[own], shared[own + gap]);                                       \
      barrier(CLK_LOCAL_MEM_FENCE);                                                                \
    }                                                                                              \
    value = shared[0];                                                                             \
    barrier(CLK_LOCAL_MEM_FENCE);                                                                  \
  } while (0)

#define PLUS(a, b) ((a) + (b))

#ifdef SUM
// The sum of the values of earlier work-items. Nothing is subtracted, so NaN never moves back.
INLINE SUM sum_before(SUM value, local SUM *shared, SUM *total) {
  const int own = get_local_id(0);
  shared[own] = value;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int gap = 1; gap < ITEMS; gap *= 2) {
    if (own >= gap)
      value += shared[own - gap];
    barrier(CLK_LOCAL_MEM_FENCE);
    shared[own] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  const SUM before = own ? shared[own - 1] : 0;
  *total = shared[ITEMS - 1];
  barrier(CLK_LOCAL_MEM_FENCE);
  return before;
}
#endif
