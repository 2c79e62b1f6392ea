// The products of a block's terms with a chunk's weights.
//
// Build: no scheduling
#include "nn/conv/conv_winograd_products.h"

// Multiplies `tiles` tiles in `groups` groups, each of `fewer` tiles or one more.
__attribute__((noinline)) PC_FUNCTION(winograd_products, const strip_product *whole, int64_t tiles,
                                      int64_t groups, int64_t fewer) {
  strip_product p = *whole;
  for (int64_t rows; tiles; tiles -= rows, groups--, p.coming += p.depth * p.pace) {
    rows = fewer + (fewer * groups < tiles);
    if (rows == GROUP_TILES)
      multiply_group(p, GROUP_TILES, 1, 0);
    else if (rows == GROUP_TILES - 1)
      multiply_group(p, GROUP_TILES - 1, 1, 0);
    else if (rows == GROUP_TILES - 2)
      multiply_group(p, GROUP_TILES - 2, 1, 0);
    else if (rows == 5 && GROUP_TILES > 7)
      multiply_group(p, 5, 1, 0);
    else if (rows == 4 && GROUP_TILES > 6)
      multiply_group(p, 4, 1, 0);
    else
      multiply_group(p, 1, 1, 0), rows = 1, groups++;
    p.a += rows * p.step, p.out += rows * CHUNK;
  }
}

// Some tiles in even groups, and the pace at which they fetch `share` bytes of weights.
typedef struct {
  int64_t first, tiles, groups, fewer, pace;
} grouping;

static grouping grouping_of(const scheme *s, int64_t first, int64_t stop, int64_t share) {
  const int64_t tiles = stop - first, groups = pc_max(pc_divide_up(tiles, GROUP_TILES), 1);
  return (grouping){first, tiles, groups, tiles / groups, pc_divide_up(share, groups * s->depth)};
}

void winograd_multiply(const scheme *s, const float *terms, const int64_t *ends, const float *b,
                       float *products, int64_t first, int64_t stop) {
  const conv_form form = s->c.form;
  const int side = side_of(form), taps = taps_of(form), shared = side - 1 - is_strided(form);
  // Weights are fetched at an even pace. Those with many terms come first, which builds a lead.
  const int64_t size = s->depth * STRIP,
                share = pc_divide_up(size * sizeof(float) * taps * taps, side * side);
  grouping groupings[2][2]; // by whether a term is only the last column's, and the last row's
  for (int i = 0; i < 4; i++)
    groupings[i / 2][i % 2] =
        grouping_of(s, i / 2 ? ends[OVER_RIGHT] : 0, ends[i % 2 ? INSIDE : OVER_BOTTOM], share);
  b += first * CHUNK * s->depth;
  strip_product p = {.b = b, .coming = (const char *)(b + size), s->tile_step, s->depth};
  for (int tap = first; tap < stop; tap++) {
    const term_range xs = terms_of_tap(form, tap / taps), ys = terms_of_tap(form, tap % taps);
    for (int64_t column = 0; column < CHUNK; column += STRIP, p.b += size)
      for (int x = xs.first; x <= xs.last; x += 2)
        for (int y = ys.first; y <= ys.last; y += 2, p.coming += share) {
          const grouping *g = &groupings[x >= shared][y >= shared];
          p.a = terms + (x * side + y) * term_step(p.step) + g->first * p.step;
          p.out = products + (x * side + y) * term_step(CHUNK) + g->first * CHUNK + column;
          p.pace = g->pace;
          winograd_products(&p, g->tiles, g->groups, g->fewer);
        }
  }
}

void winograd_clear_overhangs(const scheme *s, const int64_t *ends, float *products) {
  if (ends[INSIDE] - ends[OVER_RIGHT] == ends[OVER_BOTTOM])
    return;
  const int side = side_of(s->c.form);
  const int64_t bytes = CHUNK * sizeof(float);
  for (int last = side - 1 - is_strided(s->c.form); last < side; last++)
    for (int other = 0; other < side; other++) {
      memset(products + (last * side + other) * term_step(CHUNK), 0, ends[OVER_RIGHT] * bytes);
      memset(products + (other * side + last) * term_step(CHUNK) + ends[INSIDE] * CHUNK, 0,
             (ends[OVER_BOTTOM] - ends[INSIDE]) * bytes);
    }
}
