// Union-find, on the runs of each band and then on the pieces of all. A member's parent never comes
// after it, so a set's root is its first member.
//
// Build: 32-byte vectors
#include "image/regions/connect.h"

#include <stdlib.h>

#include "extra_memory.h"

static void start_sets(int32_t *parents, int32_t first, int32_t stop) {
  static const int32_t RAMP[] = {0, 1, 2, 3, 4, 5, 6, 7};
  for (; stop - first >= I32_LANES; first += I32_LANES)
    v_store(parents + first, i32_add(v_load(RAMP), i32_splat(first)));
  for (; first < stop; first++)
    parents[first] = first;
}

// Rem's way: both walk towards their roots, and the one that is behind is hung on the other's path.
PC_INLINE void unite(int32_t *parents, int32_t earlier, int32_t later) {
  int32_t low = parents[earlier], high = parents[later];
  while (low != high) {
    if (high < low) {
      const int32_t member = earlier, parent = low;
      earlier = later, low = high;
      later = member, high = parent;
    }
    parents[later] = low;
    if (later == high)
      return;
    later = high, high = parents[high];
  }
}

// Replaces each parent by the number of its set, and returns how many sets there are.
static int32_t number_sets(int32_t *parents, int32_t first, int32_t stop) {
  int32_t sets = 0;
  for (int32_t member = first; member < stop; member++) {
    const int32_t parent = parents[member];
    parents[member] = sets; // a root reads this back, which saves a branch
    parents[member] = parents[parent];
    sets += parent == member;
  }
  return sets;
}

// Unites what touches between row `y` and the one above: runs, or at a band's top their pieces.
// Two runs meet where the later one starts, and a run's number is the count of starts up to there.
PC_INLINE void join_rows(const connections *found, int64_t y, int64_t band, bool is_seam) {
  const bit_mask *mask = &found->mask;
  if (!runs_in_row(mask, y - 1) || !runs_in_row(mask, y))
    return;
  const uint64_t *upper = bits_of_row(mask, y - 1), *lower = bits_of_row(mask, y);
  const uint64_t corners = found->corners_connect ? ~0ull : 0;
  int32_t *runs = found->piece_of_run;
  int32_t upper_before = mask->first_run[y - 1] - 1, lower_before = mask->first_run[y] - 1;
  for (int64_t w = 0, words = mask->words; w < words; w++) {
    const uint64_t upper_left = left_neighbours(upper[w], upper[w - 1]);
    const uint64_t lower_left = left_neighbours(lower[w], lower[w - 1]);
    const uint64_t upper_starts = upper[w] & ~upper_left, lower_starts = lower[w] & ~lower_left;
    uint64_t meetings = (lower_starts & (upper[w] | (upper_left & corners))) |
                        (upper_starts & (lower[w] | (lower_left & corners)));
    for (; meetings; meetings &= meetings - 1) {
      const uint64_t so_far = meetings ^ (meetings - 1);
      const int32_t above = upper_before + count_bits(upper_starts & so_far);
      const int32_t below = lower_before + count_bits(lower_starts & so_far);
      if (is_seam)
        unite(found->region_of_piece, found->first_piece[band - 1] + runs[above],
              found->first_piece[band] + runs[below]);
      else
        unite(runs, above, below);
    }
    upper_before += count_bits(upper_starts), lower_before += count_bits(lower_starts);
  }
}

PC_FUNCTION(connect_band, void *context, int64_t band, void *scratch) {
  (void)scratch;
  connections *found = context;
  const int64_t top = top_of_band(&found->mask, band), bottom = top_of_band(&found->mask, band + 1);
  const int32_t first = found->mask.first_run[top], stop = found->mask.first_run[bottom];
  start_sets(found->piece_of_run, first, stop);
  for (int64_t y = top + 1; y < bottom; y++)
    join_rows(found, y, band, false);
  found->first_piece[band + 1] = number_sets(found->piece_of_run, first, stop);
}

bool connect_runs(connections *found, const pc_job *job, int connectivity) {
  const bit_mask *mask = &found->mask;
  found->mask = pack_mask(job);
  found->corners_connect = connectivity == 8;
  found->region_of_piece = NULL;
  found->piece_of_run = pc_allocate_extra(mask->first_run[mask->height] * sizeof(int32_t));
  if (!found->piece_of_run)
    return false;
  pc_fork(job, mask->bands, connect_band, found);
  int32_t pieces = found->first_piece[0] = 0;
  for (int64_t band = 1; band <= mask->bands; band++)
    found->first_piece[band] = pieces += found->first_piece[band];
  found->region_of_piece = pc_allocate_extra(pieces * sizeof(int32_t));
  if (!found->region_of_piece)
    return false;
  start_sets(found->region_of_piece, 0, pieces);
  for (int64_t band = 1; band < mask->bands; band++)
    join_rows(found, top_of_band(mask, band), band, true);
  found->regions = number_sets(found->region_of_piece, 0, pieces);
  return true;
}

void free_connections(connections *found) {
  free(found->piece_of_run);
  free(found->region_of_piece);
}
