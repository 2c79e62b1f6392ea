// Counting levels of up to 16 bits, which are too many for local memory. The first level to come to
// one of its SLOTS keeps it, so frequent ones mostly do, and the others go to global memory.
// All ITEMS work-items of a group open and close the tallies.

#define NO_LEVEL UINT_MAX

typedef struct {
  uint levels[SLOTS], counts[SLOTS];
} tallies;

INLINE void open_tallies(local tallies *own) {
  for (int slot = get_local_id(0); slot < SLOTS; slot += ITEMS)
    own->levels[slot] = NO_LEVEL, own->counts[slot] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
}

// The totals of two levels are `spacing` apart. Folding in the upper bits spreads levels that are
// all multiples of a power of two.
INLINE void tally(local tallies *own, uint level, global uint *totals, long spacing) {
  const int slot = (level + level / SLOTS) % SLOTS;
  const uint keeper = atomic_cmpxchg(own->levels + slot, NO_LEVEL, level);
  if (keeper == level || keeper == NO_LEVEL)
    atomic_inc(own->counts + slot);
  else
    atomic_inc(totals + level * spacing);
}

INLINE void close_tallies(local tallies *own, global uint *totals, long spacing) {
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int slot = get_local_id(0); slot < SLOTS; slot += ITEMS)
    if (own->counts[slot])
      atomic_add(totals + own->levels[slot] * spacing, own->counts[slot]);
}

kernel void clear_totals(TENSOR1(totals), long count) {
  if (get_global_id(0) < count)
    START(uint, totals)[get_global_id(0)] = 0;
}
