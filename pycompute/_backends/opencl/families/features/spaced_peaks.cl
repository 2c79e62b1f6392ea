// Keeps each ranked peak unless a kept one of better rank is near, as a walk down the list would.
// A few parallel rounds settle nearly all: a peak is kept once no better one is open around it.
// One group then walks down whatever is left, such as long chains of equal scores.
//
// The map is cut into cells so small that each holds at most one kept peak.
#include "features/ranked_peaks.cl"

enum { OPEN, KEPT, DROPPED };
#define NONE UINT_MAX
#define AROUND 2 // cells on each side, beyond which no peak is near

typedef struct {
  uint count, width;
  const global ulong *keys;
  global uchar *states;
  int side, columns, rows; // of a cell, and of the grid
  long squared_distance;
  global uint *kept; // the place of each cell's
} peak_list;

#define LIST                                                                                       \
  TENSOR1(keys), long capacity, TENSOR1(count), TENSOR1(states), long width, TENSOR1(cells),       \
      long side, long columns, long rows, long squared_distance
#define TAKE_LIST                                                                                  \
  const uint n = *START(uint, count);                                                              \
  const peak_list list = {n,                                                                       \
                          width,                                                                   \
                          after_merges(START(ulong, keys), capacity, n),                           \
                          START(uchar, states),                                                    \
                          side,                                                                    \
                          columns,                                                                 \
                          rows,                                                                    \
                          squared_distance,                                                        \
                          START(uint, cells)}

INLINE int2 point_at(const peak_list *list, uint place) {
  return (int2)(place % list->width, place / list->width);
}
INLINE bool is_near(const peak_list *list, int2 gap) {
  return (long)gap.x * gap.x + (long)gap.y * gap.y < list->squared_distance;
}

// The grid has a margin of empty cells.
INLINE long cell_of(const peak_list *list, int2 point) {
  return (long)(point.y / list->side + AROUND) * list->columns + point.x / list->side + AROUND;
}

// Two more grids follow `kept`. In turn, they hold the best open rank of each cell.
INLINE global uint *leaders(const peak_list *list, long round) {
  return list->kept + (1 + round % 2) * list->columns * list->rows;
}

INLINE bool is_crowded(const peak_list *list, int2 point) {
  const global uint *cell = list->kept + cell_of(list, point);
  bool crowded = false;
  for (long y = -AROUND; y <= AROUND; y++) {
    uint places[2 * AROUND + 1];
    UNROLLED_FOR (int x = 0; x <= 2 * AROUND; x++)
      places[x] = cell[y * list->columns + x - AROUND];
    UNROLLED_FOR (int x = 0; x <= 2 * AROUND; x++) {
      crowded |= places[x] != NONE && is_near(list, point_at(list, places[x]) - point);
    }
  }
  return crowded;
}

kernel GROUP(ITEMS, 1, 1) void begin(LIST) {
  TAKE_LIST;
  EACH(i, 3 * columns * rows) list.kept[i] = NONE;
  EACH(i, n) list.states[i] = squared_distance > 1 ? OPEN : KEPT;
}

kernel GROUP(ITEMS, 1, 1) void contend(LIST, long round) {
  TAKE_LIST;
  EACH(i, n) {
    if (list.states[i] == DROPPED)
      continue;
    const int2 point = point_at(&list, list.keys[i]);
    const long cell = cell_of(&list, point);
    if (round)
      atomic_xchg(leaders(&list, round + 1) + cell, NONE);
    if (list.states[i] == KEPT)
      continue;
    if (round && is_crowded(&list, point))
      list.states[i] = DROPPED;
    else
      atomic_min(leaders(&list, round) + cell, (uint)i);
  }
}

kernel GROUP(ITEMS, 1, 1) void elect(LIST, long round) {
  TAKE_LIST;
  EACH(i, n) {
    if (list.states[i] != OPEN)
      continue;
    const int2 point = point_at(&list, list.keys[i]), within = point % list.side;
    const long cell = cell_of(&list, point);
    const global uint *leader = leaders(&list, round) + cell;
    bool best = true;
    for (int y = -AROUND; y <= AROUND; y++) {
      UNROLLED_FOR (int x = -AROUND; x <= AROUND; x++) {
        const int2 corner = (int2)(x, y) * list.side - within;
        const int2 nearest = min(max(corner, (int2)0), corner + list.side - 1);
        best &= (leader[y * columns + x] >= i) | !is_near(&list, nearest);
      }
    }
    if (best) {
      list.states[i] = KEPT;
      list.kept[cell] = list.keys[i];
    }
  }
}

// The ranks are cut into parts of whole groups.
INLINE uint part_start(uint n, uint part, uint parts) {
  return min(n, (n / (parts * ITEMS) + 1) * ITEMS * part);
}

// Counts a part's kept and open peaks.
kernel GROUP(ITEMS, 1, 1) void tally(LIST, TENSOR1(tallies)) {
  TAKE_LIST;
  local uint2 shared[ITEMS];
  const uint part = get_group_id(0), parts = get_num_groups(0);
  const uint stop = part_start(n, part + 1, parts);
  uint2 counts = 0;
  for (uint i = part_start(n, part, parts) + get_local_id(0); i < stop; i += ITEMS)
    counts += (uint2)(list.states[i] == KEPT, list.states[i] == OPEN);
  FOLD(counts, shared, PLUS);
  if (get_local_id(0) == 0)
    START(uint2, tallies)[part] = counts;
}

// One group. Of ITEMS ranks at a time, it keeps the first that is open until none is.
kernel GROUP(ITEMS, 1, 1) void walk(LIST, TENSOR1(tallies), long parts) {
  TAKE_LIST;
  local int2 points[ITEMS];
  local uint opened[ITEMS], firsts[3]; // in turn, so that a step needs one barrier
  const uint own = get_local_id(0);
  uint2 span = (uint2)(0, 0); // from the end to the first open part, and from 0 past the last
  for (uint part = own; part < parts; part += ITEMS)
    if (START(uint2, tallies)[part].y)
      span = max(span, (uint2)(parts - part, part + 1));
  local uint2 spans[ITEMS];
  FOLD(span, spans, max);
  const uint part_size = part_start(n, 1, parts), stop = part_start(n, span.y, parts);
  for (uint base = part_start(n, parts - span.x, parts); base < stop; base += ITEMS) {
    const uint i = base + own;
    bool open = i < n && list.states[i] == OPEN, kept = false;
    const int2 point = open ? point_at(&list, list.keys[i]) : (int2)0;
    open = open && !is_crowded(&list, point);
    points[own] = point;
    opened[own] = open;
    for (int turn = own; turn < 3; turn += ITEMS)
      firsts[turn] = NONE;
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    // Only the first of each stretch of open peaks has to bid.
    bool follows = own && opened[own - 1];
    const int2 previous = points[max(own, 1u) - 1];
    uint first = 0;
    for (int turn = 0; first != NONE; turn = (turn + 1) % 3) {
      if (open && !follows)
        atomic_min(firsts + turn, own);
      if (own == 0)
        firsts[(turn + 1) % 3] = NONE;
      barrier(CLK_LOCAL_MEM_FENCE);
      first = firsts[turn];
      const int2 chosen = points[first % ITEMS];
      kept |= first == own;
      open &= !is_near(&list, chosen - point);
      follows &= !is_near(&list, chosen - previous);
    }
    if (kept) {
      list.states[i] = KEPT;
      list.kept[cell_of(&list, point)] = list.keys[i];
      atomic_inc(START(uint, tallies) + 2 * (i / part_size));
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  }
}

kernel GROUP(ITEMS, 1, 1) void write_list(LIST, TENSOR1(tallies), TENSOR2(points), TENSOR1(scores),
                                          long limit, TENSOR1(total)) {
  TAKE_LIST;
  local uint2 shared[ITEMS];
  local uint counts[ITEMS];
  const uint part = get_group_id(0), parts = get_num_groups(0), own = get_local_id(0);
  uint2 kept = 0; // in earlier parts, and in all
  for (uint other = own; other < parts; other += ITEMS)
    kept += (uint2)(other < part, 1) * START(uint2, tallies)[other].x;
  FOLD(kept, shared, PLUS);
  const uint stop = kept.x < limit ? part_start(n, part + 1, parts) : 0;
  for (uint base = part_start(n, part, parts); base < stop; base += ITEMS) {
    const bool listed = base + own < n && list.states[base + own] == KEPT;
    uint added;
    const uint row = kept.x + sum_before(listed, counts, &added);
    kept.x += added;
    if (listed && row < limit) {
      const ulong key = list.keys[base + own];
      vstore2(convert_float2(point_at(&list, key)), 0, ROW(float, points, row));
      *AT1(uint, scores, row) = key >> 32;
    }
  }
  EACH(i, max(limit - kept.y, 0L)) {
    vstore2((float2)0, 0, ROW(float, points, kept.y + (long)i));
    *AT1(float, scores, kept.y + (long)i) = 0;
  }
  if (get_global_id(0) == 0)
    *START(long, total) = kept.y;
}
