// Finds the extremes and counts them in one pass, and then looks for their places only where that
// pass saw them.
#include "statistics/chunks.h"
#include "statistics/keys.h"

enum { LEAST, GREATEST, SIDES };
enum { VALUE_OUTPUTS = 0, POINT_OUTPUTS = 2, COUNT_OUTPUTS = 4 }; // each for both sides
enum { STEP_VECTORS = STEP_BYTES / VECTOR_BYTES };

// One side of one part of the image.
typedef struct {
  int32_t key;
  int64_t count, first_chunk;
  int64_t first_point, points; // its share of the output list
} extreme;

typedef struct {
  const pc_job *job;
  key_kind kind;
  int64_t parts;
  extreme (*of_part)[SIDES];
} search;

PC_INLINE bool beats(int32_t key, int32_t other, int side) {
  return side == LEAST ? key < other : key > other;
}

// A bit for each step of a chunk.
typedef uint32_t step_set;
_Static_assert(CHUNK_BYTES / STEP_BYTES == 32, "a set has 32 bits");

PC_INLINE step_set all_steps(chunk pixels) {
  return UINT32_MAX >> (32 - pixels.padded / STEP_BYTES);
}

// Gives the chunk's extreme keys. Returns the steps that reach a known extreme, since no other can
// hold a tie.
PC_INLINE step_set skim(chunk pixels, const extreme *known, int32_t *keys, key_kind kind) {
  vint best[SIDES], bound[SIDES];
  for (int side = 0; side < SIDES; side++) {
    best[side] = load_keys(pixels.data, kind);
    bound[side] = keys_splat(known[side].key, kind);
  }
  step_set reaching = 0, bit = 1;
  for (int64_t at = 0; at < pixels.padded; at += STEP_BYTES, bit <<= 1) {
    prefetch_ahead(pixels.data + at, STEP_BYTES);
    vint own[SIDES], reached = v_zero();
#pragma GCC unroll 24
    for (int k = 0; k < STEP_VECTORS; k++) {
      const vint next = load_keys(pixels.data + at + k * VECTOR_BYTES, kind);
      for (int side = 0; side < SIDES; side++)
        own[side] = k ? keys_extreme(own[side], next, side, kind) : next;
    }
    for (int side = 0; side < SIDES; side++) {
      best[side] = keys_extreme(best[side], own[side], side, kind);
      const vint further = keys_extreme(own[side], bound[side], side, kind);
      reached = v_or(reached, keys_eq(further, own[side], kind));
    }
    reaching |= bit & -(step_set)v_any(reached);
  }
  for (int side = 0; side < SIDES; side++)
    keys[side] = extreme_lane(best[side], side, kind);
  return reaching;
}

// Counts the pixels that tie with the known extremes, in some of the steps.
PC_INLINE void count_ties(chunk pixels, const extreme *known, step_set steps, int64_t *ties,
                          key_kind kind) {
  vint wanted[SIDES], tied_bytes[SIDES];
  for (int side = 0; side < SIDES; side++) {
    wanted[side] = keys_splat(known[side].key, kind);
    tied_bytes[side] = v_zero();
  }
  for (; steps; steps &= steps - 1) {
    const uint8_t *step = pixels.data + __builtin_ctz(steps) * STEP_BYTES;
    prefetch_ahead(step, STEP_BYTES);
    vint own[SIDES] = {v_zero(), v_zero()};
#pragma GCC unroll 24
    for (int k = 0; k < STEP_VECTORS; k++) {
      const vint next = load_keys(step + k * VECTOR_BYTES, kind);
      for (int side = 0; side < SIDES; side++)
        own[side] = u8_sub(own[side], keys_eq(next, wanted[side], kind));
    }
    for (int side = 0; side < SIDES; side++)
      tied_bytes[side] = i16_add(tied_bytes[side], u8_sum_pairs(own[side]));
  }
  for (int side = 0; side < SIDES; side++) {
    const bool pads = key_of(load_keys(pixels.data, kind), kind) == known[side].key;
    const int64_t bytes = i32_total(i16_sum_pairs(tied_bytes[side]));
    ties[side] = (bytes - pads * (pixels.padded - pixels.bytes)) / key_size(kind);
  }
}

// A chunk that sets a record is left uncounted, since most records are broken again.
PC_INLINE void add_chunk(chunk pixels, int64_t index, extreme *known, key_kind kind) {
  int32_t keys[SIDES] = {known[LEAST].key, known[GREATEST].key};
  int64_t ties[SIDES] = {0};
  if (kind == U8_KEYS && keys[LEAST] == 0 && keys[GREATEST] == UINT8_MAX) {
    count_ties(pixels, known, all_steps(pixels), ties, kind); // nothing is left to beat
  } else {
    const step_set reaching = skim(pixels, known, keys, kind);
    if (keys[LEAST] == keys[GREATEST])
      ties[LEAST] = ties[GREATEST] = pixels.bytes / key_size(kind);
    else if (keys[LEAST] == known[LEAST].key || keys[GREATEST] == known[GREATEST].key)
      count_ties(pixels, known, reaching, ties, kind);
  }
  for (int side = 0; side < SIDES; side++)
    if (beats(keys[side], known[side].key, side))
      known[side] = (extreme){keys[side], 0, index};
    else if (keys[side] == known[side].key)
      known[side].count += ties[side];
}

PC_INLINE void find_extremes(const search *all, int64_t part, uint8_t *buffer, key_kind kind) {
  const pc_view *image = all->job->in[0];
  const chunk_range range = chunks_of_part(image, part, all->parts);
  extreme known[SIDES] = {{INT32_MAX, 0, range.first}, {INT32_MIN, 0, range.first}};
  for (int64_t index = range.first; index < range.stop; index++)
    add_chunk(read_chunk(image, index, buffer), index, known, kind);
  int64_t ties[SIDES] = {0};
  for (int side = 0; side < SIDES; side++) {
    if (side == LEAST || known[LEAST].first_chunk != known[GREATEST].first_chunk) {
      const chunk pixels = read_chunk(image, known[side].first_chunk, buffer);
      count_ties(pixels, known, all_steps(pixels), ties, kind);
    }
    known[side].count += ties[side];
  }
  memcpy(all->of_part[part], known, sizeof known);
}

PC_FUNCTION(min_max_part, void *context, int64_t part, void *buffer) {
  const search *all = context;
  switch (all->kind) {
  case U8_KEYS:
    find_extremes(all, part, buffer, U8_KEYS);
    break;
  case I16_KEYS:
    find_extremes(all, part, buffer, I16_KEYS);
    break;
  case F32_KEYS:
    find_extremes(all, part, buffer, F32_KEYS);
    break;
  case NAN_KEYS:
    find_extremes(all, part, buffer, NAN_KEYS);
  }
}

// A point output is one (x, y), or a list of them.
PC_INLINE int64_t capacity_of(const pc_view *points) {
  return points->ndim == 1 ? 1 : points->shape[0];
}

// The value comes from the extreme's first pixel, which tells the zeros apart. So even an empty
// list is worth one point.
static void list_points(const search *all, int64_t part, int side, uint8_t *buffer) {
  const pc_view *image = all->job->in[0], *list = all->job->out[POINT_OUTPUTS + side];
  const extreme *own = &all->of_part[part][side];
  const vint wanted = keys_splat(own->key, all->kind);
  const int64_t size = image->itemsize, width = image->shape[1];
  const int64_t stop = own->first_point + own->points;
  const int64_t last_chunk = chunks_of_part(image, part, all->parts).stop - 1;
  int64_t found = own->first_point;
  for (int64_t index = own->first_chunk; found < stop && index <= last_chunk; index++) {
    const chunk pixels = read_chunk(image, index, buffer);
    for (int64_t at = 0; at < pixels.bytes && found < stop; at += VECTOR_BYTES) {
      const vint matches = keys_eq(load_keys(pixels.data + at, all->kind), wanted, all->kind);
      if (!v_any(matches))
        continue;
      uint8_t flags[VECTOR_BYTES];
      v_store(flags, matches);
      for (int64_t i = 0; i < pc_min(VECTOR_BYTES, pixels.bytes - at) && found < stop; i += size) {
        if (!flags[i])
          continue;
        if (found == 0)
          memcpy(all->job->out[VALUE_OUTPUTS + side]->data, pixels.data + at + i, size);
        const int64_t place = (index * CHUNK_BYTES + at + i) / size;
        const int64_t point[] = {place % width, place / width};
        if (found < capacity_of(list))
          memcpy(pc_row(list, found), point, sizeof point);
        found++;
      }
    }
  }
}

PC_FUNCTION(locate_part, void *context, int64_t part, void *buffer) {
  for (int side = 0; side < SIDES; side++)
    list_points(context, part, side, buffer);
}

static int32_t best_key(const search *all, int side) {
  int32_t best = all->of_part[0][side].key;
  for (int64_t part = 1; part < all->parts; part++)
    if (beats(all->of_part[part][side].key, best, side))
      best = all->of_part[part][side].key;
  return best;
}

// Writes one side's count, shares its list out among the parts, and clears the rest of the list.
static void share_list(search *all, int side, int32_t key) {
  const pc_view *list = all->job->out[POINT_OUTPUTS + side];
  int64_t count = 0;
  for (int64_t part = 0; part < all->parts; part++) {
    extreme *own = &all->of_part[part][side];
    if (own->key != key)
      continue;
    own->first_point = count;
    own->points = pc_clamp(pc_max(capacity_of(list), 1) - count, 0, own->count);
    count += own->count;
  }
  *(int64_t *)all->job->out[COUNT_OUTPUTS + side]->data = count;
  for (int64_t row = count; row < capacity_of(list); row++)
    memset(pc_row(list, row), 0, sizeof(int64_t[2]));
}

PC_FUNCTION(min_max_location, const pc_job *job, const pc_window *window) {
  (void)window;
  const pc_dtype dtype = job->in[0]->dtype;
  const key_kind kind = dtype == PC_U8 ? U8_KEYS : dtype == PC_I16 ? I16_KEYS : F32_KEYS;
  search all = {job, kind, parts_for_threads(job), job->scratch};
  pc_fork(job, all.parts, min_max_part, &all);
  int32_t keys[SIDES] = {best_key(&all, LEAST), best_key(&all, GREATEST)};

  if (keys[LEAST] < -INFINITY_KEY || keys[GREATEST] > INFINITY_KEY) { // NaN is both extremes
    all.kind = NAN_KEYS;
    pc_fork(job, all.parts, min_max_part, &all);
    keys[LEAST] = keys[GREATEST] = best_key(&all, LEAST);
    for (int64_t part = 0; part < all.parts; part++)
      all.of_part[part][GREATEST] = all.of_part[part][LEAST];
  }

  for (int side = 0; side < SIDES; side++)
    share_list(&all, side, keys[side]);
  pc_job locating = *job;
  if (capacity_of(job->out[POINT_OUTPUTS]) <= 1)
    locating.threads = 1;
  pc_fork(&locating, all.parts, locate_part, &all);
}

static void prepare(const pc_job *job, pc_needs *needs) {
  needs->scratch = pc_min(count_chunks(job->in[0]), MAX_PARTS) * sizeof(extreme[SIDES]);
  needs->task_scratch = CHUNK_BYTES;
}

PC_KERNELS({"min_max_location", min_max_location, .prepare = prepare});
