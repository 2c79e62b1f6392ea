// Follows borders as Suzuki and Abe do, on the mask's bits. An edge lies between two pixels of a
// row that differ, and has the place of the right one. Each edge is passed by exactly one border,
// so one that has not been passed yet starts a new border.
//
// Build: 32-byte vectors
#include "image/regions/bit_mask.h"
#include "simd/tables.h"

typedef struct {
  int64_t holes;
} contours_params;

static const pc_field fields[] = {PC_VARYING_FIELD(contours_params, holes), {0}};

enum { POINTS, POINT_TOTAL, ENDS, CONTOUR_TOTAL };

// Directions go anticlockwise from the right. A ring has a bit for each, and then all of them
// again.
enum { RIGHT = 0, LEFT = 4, DIRECTIONS = 8, TWICE = 0x101 };
static const int32_t ACROSS[DIRECTIONS] = {1, 1, 0, -1, -1, -1, 0, 1};
static const int32_t DOWN[DIRECTIONS] = {0, -1, -1, -1, 0, 1, 1, 1};

// A pixel's neighbours, by the bits of its 3 x 3 square in raster order.
#define MOVED(square, from, to) (((square) >> from & 1) << to)
#define RING(s)                                                                                    \
  TWICE *(MOVED(s, 5, 0) | MOVED(s, 2, 1) | MOVED(s, 1, 2) | MOVED(s, 0, 3) | MOVED(s, 3, 4) |     \
          MOVED(s, 6, 5) | MOVED(s, 7, 6) | MOVED(s, 8, 7))
static const uint16_t RINGS[512] = {TABLE_OF_512(RING)};

typedef struct {
  bit_mask mask;
  uint64_t *passed;          // a bit for each edge
  int64_t steps[DIRECTIONS]; // in bits
  int64_t points, contours;  // so far, whether or not they fit
} tracer;

PC_INLINE unsigned ring_around(const uint64_t *bits, int64_t words, int64_t at) {
  return RINGS[(bits_from(bits - words, at - 1) & 7) | (bits_from(bits, at - 1) & 7) << 3 |
               (bits_from(bits + words, at - 1) & 7) << 6];
}

PC_INLINE void mark(uint64_t *passed, uint64_t edge, bool is_passed) {
  passed[edge / WORD_BITS] |= (uint64_t)is_passed << edge % WORD_BITS;
}

// Goes round from a pixel whose neighbour on the side `clear` is clear.
PC_FUNCTION(contours_follow, tracer *t, int32_t x, int32_t y, int clear) {
  const pc_view *list = t->mask.job->out[POINTS], *ends = t->mask.job->out[ENDS];
  const uint64_t *bits = t->mask.bits;
  uint64_t *passed = t->passed;
  int32_t (*points)[2] = (void *)list->data;
  const int64_t words = t->mask.words, start = y * words * WORD_BITS + x, room = list->shape[0];
  int64_t at = start, count = t->points;
  unsigned ring = ring_around(bits, words, at);
  // Each search goes anticlockwise from `first`, just after the pixel that it came from.
  const int first_at_start =
      ring ? (32 - __builtin_clz(ring >> clear & 0xff) + clear) % DIRECTIONS : 0;
  int first = first_at_start;
  do {
    if (count < room)
      points[count][0] = x, points[count][1] = y;
    count++;
    const unsigned ahead = ring >> first, swept = (~ahead & (ahead - 1)) << first;
    mark(passed, at, swept & TWICE << LEFT);
    mark(passed, at + 1, swept & TWICE << RIGHT);
    if (!ring)
      break;
    const unsigned direction = (first + __builtin_ctz(ahead)) % (unsigned)DIRECTIONS;
    at += t->steps[direction], x += ACROSS[direction], y += DOWN[direction];
    first = (direction + DIRECTIONS / 2 + 1) % DIRECTIONS;
    ring = ring_around(bits, words, at);
  } while (at != start || first != first_at_start);
  if (t->contours < ends->shape[0])
    ((int64_t *)ends->data)[t->contours] = count;
  t->points = count, t->contours++;
}

// For each bit, whether an odd number are set up to there.
PC_INLINE uint64_t odd_so_far(uint64_t word) {
  for (int shift = 1; shift < WORD_BITS; shift *= 2)
    word ^= word << shift;
  return word;
}

// If only outer borders are followed, what comes after an odd number of passed edges is inside one.
PC_INLINE void trace_row(tracer *t, int64_t y, bool holes) {
  const uint64_t *bits = bits_of_row(&t->mask, y), *passed = t->passed + y * t->mask.words;
  uint64_t starts_inside = 0;
  for (int64_t w = 0, words = t->mask.words; w < words; w++) {
    const uint64_t edges = bits[w] ^ left_neighbours(bits[w], bits[w - 1]);
    while (edges & ~passed[w]) {
      const uint64_t inside = holes ? 0 : odd_so_far(passed[w]) ^ starts_inside;
      const uint64_t fresh = edges & ~passed[w] & ~inside;
      if (!fresh)
        break;
      const int bit = __builtin_ctzll(fresh), is_hole = ~bits[w] >> bit & 1;
      contours_follow(t, w * WORD_BITS + bit - is_hole, y, is_hole ? RIGHT : LEFT);
    }
    starts_inside ^= -(uint64_t)(count_bits(passed[w]) & 1);
  }
}

// Each point of a border passes at least one side that a set pixel shares with a clear one.
static int64_t most_points(const bit_mask *mask) {
  int64_t sides = 2 * (int64_t)mask->first_run[mask->height];
  for (int64_t w = 0; w < (mask->height + 1) * mask->words; w++)
    sides += count_bits(mask->bits[w] ^ mask->bits[w - mask->words]);
  return sides;
}

static void trace(tracer *t, bool holes) {
  memset(t->passed, 0, t->mask.height * t->mask.words * sizeof(uint64_t));
  for (int direction = 0; direction < DIRECTIONS; direction++)
    t->steps[direction] = DOWN[direction] * t->mask.words * WORD_BITS + ACROSS[direction];
  for (int64_t y = 0; y < t->mask.height; y++)
    if (runs_in_row(&t->mask, y))
      trace_row(t, y, holes);
}

PC_FUNCTION(contours, const pc_job *job, const pc_window *window) {
  (void)window;
  tracer t = {pack_mask(job), (uint64_t *)((char *)job->scratch + bit_mask_bytes(job))};
  const bool holes = ((const contours_params *)job->params)->holes;
  // Asking for more room at once saves tracing twice. Of outer borders alone, the bound says
  // little.
  const int64_t bound = holes ? most_points(&t.mask) : 0;
  if (bound > job->out[POINTS]->shape[0])
    t.points = bound;
  else
    trace(&t, holes);
  *(int64_t *)job->out[POINT_TOTAL]->data = t.points;
  *(int64_t *)job->out[CONTOUR_TOTAL]->data = t.contours;
}

static void prepare(const pc_job *job, pc_needs *needs) {
  needs->scratch = 2 * bit_mask_bytes(job);
}

PC_KERNELS({"contours", contours, NULL, fields, sizeof(contours_params), prepare});
