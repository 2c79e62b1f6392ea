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

// Two runs of neighbouring rows meet where the later one starts, and a run's number is the count of
// starts up to there.
typedef struct {
  uint64_t places, upper_starts, lower_starts;
  int32_t upper_before, lower_before; // the last runs that start before the word
} meetings;

typedef struct {
  int32_t above, below;
} pair;

// Lists the words in which row `y` meets the one above, then a blank, and counts the meetings.
PC_INLINE int64_t list_meetings(meetings *next, const connections *found, int64_t y) {
  const bit_mask *mask = &found->mask;
  const uint64_t *upper = bits_of_row(mask, y - 1), *lower = bits_of_row(mask, y);
  const uint64_t corners = found->corners_connect ? ~0ull : 0;
  int32_t upper_before = mask->first_run[y - 1] - 1, lower_before = mask->first_run[y] - 1;
  int64_t count = 0;
  for (int64_t part = 0; part < summary_words(mask); part++)
    for (uint64_t changing = summary_of_row(mask, y - 1)[part] | summary_of_row(mask, y)[part];
         changing; changing &= changing - 1) {
      const int64_t w = part * WORD_BITS + __builtin_ctzll(changing);
      const uint64_t upper_left = left_neighbours(upper[w], upper[w - 1]);
      const uint64_t lower_left = left_neighbours(lower[w], lower[w - 1]);
      const uint64_t upper_starts = upper[w] & ~upper_left, lower_starts = lower[w] & ~lower_left;
      const uint64_t places = (lower_starts & (upper[w] | (upper_left & corners))) |
                              (upper_starts & (lower[w] | (lower_left & corners)));
      *next = (meetings){places, upper_starts, lower_starts, upper_before, lower_before};
      next += places != 0, count += count_bits(places);
      upper_before += count_bits(upper_starts), lower_before += count_bits(lower_starts);
    }
  next->places = 0;
  return count;
}

// One loop takes the meetings of all words, since a loop for each would be mispredicted at its end.
PC_INLINE pair take_meeting(const meetings **word, uint64_t *places) {
  const meetings *own = *word;
  const uint64_t so_far = *places ^ (*places - 1), rest = *places & (*places - 1);
  *word += !rest;
  *places = rest | (own[1].places & -(uint64_t)!rest);
  return (pair){own->upper_before + count_bits(own->upper_starts & so_far),
                own->lower_before + count_bits(own->lower_starts & so_far)};
}

static int64_t meetings_bytes(const pc_job *job) {
  return (most_runs_in_row(job) / (WORD_BITS / 2) + 2) * sizeof(meetings);
}

// A run takes the parent of the last run that it meets, without a branch. If it has met another,
// that was the one just before, and those two wait in a list to be united.
PC_INLINE void join_rows(const connections *found, int64_t y, meetings *words, int32_t *waiting) {
  int32_t *parents = found->piece_of_run, last = -1;
  int64_t count = list_meetings(words, found, y), waits = 0;
  const meetings *word = words;
  for (uint64_t places = word->places; count--;) {
    const pair met = take_meeting(&word, &places);
    parents[met.below] = parents[met.above];
    waiting[waits] = met.above;
    waits += met.below == last, last = met.below;
  }
  for (int64_t k = 0; k < waits; k++)
    unite(parents, waiting[k] - 1, waiting[k]);
}

PC_FUNCTION(connect_band, void *context, int64_t band, void *scratch) {
  connections *found = context;
  const bit_mask *mask = &found->mask;
  const int64_t top = top_of_band(mask, band), bottom = top_of_band(mask, band + 1);
  const int32_t first = mask->first_run[top], stop = mask->first_run[bottom];
  start_sets(found->piece_of_run, first, stop);
  for (int64_t y = top + 1; y < bottom; y++)
    if (runs_in_row(mask, y))
      join_rows(found, y, scratch, (int32_t *)((char *)scratch + meetings_bytes(mask->job)));
  found->first_piece[band + 1] = number_sets(found->piece_of_run, first, stop);
}

// The one task of a fork, which lends it scratch.
static void connect_seams(void *context, int64_t index, void *scratch) {
  (void)index;
  const connections *found = context;
  for (int64_t band = 1; band < found->mask.bands; band++) {
    int64_t count = list_meetings(scratch, found, top_of_band(&found->mask, band));
    const meetings *word = scratch;
    for (uint64_t places = word->places; count--;) {
      const pair met = take_meeting(&word, &places);
      unite(found->region_of_piece, found->first_piece[band - 1] + found->piece_of_run[met.above],
            found->first_piece[band] + found->piece_of_run[met.below]);
    }
  }
}

void prepare_to_connect(const pc_job *job, pc_needs *needs) {
  needs->scratch = bit_mask_bytes(job);
  needs->task_scratch = meetings_bytes(job) + (most_runs_in_row(job) + 1) * sizeof(int32_t);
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
  pc_fork(job, 1, connect_seams, found);
  found->regions = number_sets(found->region_of_piece, 0, pieces);
  return true;
}

void free_connections(connections *found) {
  free(found->piece_of_run);
  free(found->region_of_piece);
}
