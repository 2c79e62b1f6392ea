// The median of a large square of wide pixels. A tile is sorted once, with its halo. The square is
// then a set of ranks, with a bit for each, and a step changes only the bits of two of its sides.
#include "image/rank/keys.h"
#include "image/rank/median.h"

// A larger tile has less halo to sort, but spreads the square's bits over more words.
enum { TILE_SIDES = 3, SMALLEST_TILE = 40, LARGEST_TILE = 256 };

// One channel of a tile and its halo, whose cells are numbered row by row.
typedef struct {
  int64_t side, height, width; // of the square, and of the patch
  char *pixels, *keys;
  uint32_t *cells, *ranks; // by rank, and by cell
  uint64_t *members;       // the ranks in the square
} patch;

static int64_t tile_side(const pc_job *job) {
  return pc_clamp(TILE_SIDES * side_of(job), SMALLEST_TILE, LARGEST_TILE);
}

static int64_t most_cells(const pc_job *job) {
  const int64_t tile = tile_side(job), halo = side_of(job) - 1, *shape = job->in[0]->shape;
  return pc_round_up((pc_min(tile, shape[0]) + halo) * (pc_min(tile, shape[1]) + halo), 64);
}

int64_t sorted_median_scratch(const pc_job *job) {
  const int64_t cells = most_cells(job);
  return 2 * cells * (job->in[0]->itemsize + sizeof(uint32_t)) + cells / 8;
}

PC_INLINE void read_patch(const patch *p, const pc_view *image, int64_t top, int64_t left,
                          int64_t channel, int size) {
  const int64_t pixel = pc_pixel_size(image), last = image->shape[1] - 1, width = p->width;
  const order by = {image->dtype, GREATEST};
  char *target = p->pixels;
  for (int64_t y = top; y < top + p->height; y++) {
    const char *row = (char *)pc_row(image, pc_clamp(y, 0, image->shape[0] - 1)) + channel * size;
    for (int64_t x = left; x < left + width; x++, target += size)
      memcpy(target, row + pc_clamp(x, 0, last) * pixel, size);
  }
  for (int64_t at = 0; at < p->height * width * size; at += VECTOR_BYTES)
    v_store(p->keys + at, keys_of(by, v_load(p->pixels + at)));
}

// A radix sort, from the lowest byte of the keys. It is stable, so equal pixels lie in one order.
PC_INLINE void sort_patch(patch *p, bool is_signed, int size) {
  const uint32_t count = p->height * p->width;
  const uint8_t *keys = (const uint8_t *)p->keys;
  uint32_t starts[8][256], *from = p->cells, *to = p->ranks;
  memset(starts, 0, size * sizeof *starts);
  for (uint32_t cell = 0; cell < count; cell++) {
    from[cell] = cell;
    for (int byte = 0; byte < size; byte++)
      starts[byte][keys[(size_t)cell * size + byte]]++;
  }
  for (int byte = 0; byte < size; byte++) {
    uint32_t *next = starts[byte], *sorted = to;
    if (next[keys[byte]] == count)
      continue;
    const int sign = is_signed && byte == size - 1 ? 128 : 0;
    for (uint32_t digit = 0, total = 0; digit < 256; digit++) {
      const uint32_t these = next[digit ^ sign];
      next[digit ^ sign] = total, total += these;
    }
    for (uint32_t k = 0; k < count; k++) {
      const uint32_t cell = from[k];
      to[next[keys[(size_t)cell * size + byte]]++] = cell;
    }
    to = from, from = sorted;
  }
  for (uint32_t rank = 0; rank < count; rank++)
    to[from[rank]] = rank;
  p->cells = from, p->ranks = to;
}

// Where the median was last found.
typedef struct {
  int64_t word, below; // the square's members in the words before that one
} cursor;

// `count` cells that lie `apart` from each other enter the square (1) or leave it (-1).
PC_INLINE void toggle(const patch *p, cursor *at, int64_t cell, int64_t apart, int64_t count,
                      int sign) {
  const uint32_t *ranks = p->ranks + cell;
  uint64_t *members = p->members;
  int64_t below = 0;
  for (const int64_t word = at->word; count; count--, ranks += apart) {
    members[*ranks / 64] ^= (uint64_t)1 << *ranks % 64;
    below += *ranks / 64 < word;
  }
  at->below += sign * below;
}

PC_INLINE int64_t rank_of_median(const patch *p, cursor *at) {
  const int64_t half = p->side * p->side / 2;
  while (at->below > half)
    at->below -= __builtin_popcountll(p->members[--at->word]);
  while (at->below + __builtin_popcountll(p->members[at->word]) <= half)
    at->below += __builtin_popcountll(p->members[at->word++]);
  uint64_t bits = p->members[at->word];
  for (int64_t k = at->below; k < half; k++)
    bits &= bits - 1;
  return at->word * 64 + __builtin_ctzll(bits);
}

// The square goes along one row, and back along the next.
PC_INLINE void find_medians(patch p, char *out, int64_t stride, int64_t pixel, int size) {
  const int64_t side = p.side, rows = p.height - side + 1, columns = p.width - side + 1;
  cursor at = {0};
  memset(p.members, 0, pc_divide_up(p.height * p.width, 64) * sizeof *p.members);
  for (int64_t y = 0; y < side - 1; y++)
    toggle(&p, &at, y * p.width, 1, side, 1);
  for (int64_t y = 0, x = 0, step = 1; y < rows; y++, step = -step) {
    toggle(&p, &at, (y + side - 1) * p.width + x, 1, side, 1);
    for (int64_t done = 1;; done++, x += step) {
      const int64_t cell = p.cells[rank_of_median(&p, &at)];
      memcpy(out + y * stride + x * pixel, p.pixels + cell * size, size);
      if (done == columns)
        break;
      toggle(&p, &at, y * p.width + x + (step > 0 ? 0 : side - 1), p.width, side, -1);
      toggle(&p, &at, y * p.width + x + (step > 0 ? side : -1), p.width, side, 1);
    }
    toggle(&p, &at, y * p.width + x, 1, side, -1);
  }
}

PC_INLINE void filter_tiles(const pc_job *job, const pc_window *window, int size) {
  const pc_view *image = job->in[0], *out = job->out[0];
  const int64_t side = side_of(job), tile = tile_side(job), cells = most_cells(job);
  const int64_t pixel = pc_pixel_size(image);
  char *scratch = job->scratch;
  patch p = {side};
  p.pixels = take_scratch(&scratch, cells * size);
  p.keys = take_scratch(&scratch, cells * size);
  p.cells = take_scratch(&scratch, cells * sizeof *p.cells);
  p.ranks = take_scratch(&scratch, cells * sizeof *p.ranks);
  p.members = take_scratch(&scratch, cells / 8);
  for (int64_t y = window->start[0]; y < window->stop[0]; y += tile)
    for (int64_t x = window->start[1]; x < window->stop[1]; x += tile)
      for (int64_t channel = 0; channel < pc_channels(image); channel++) {
        p.height = pc_min(tile, window->stop[0] - y) + side - 1;
        p.width = pc_min(tile, window->stop[1] - x) + side - 1;
        read_patch(&p, image, y - side / 2, x - side / 2, channel, size);
        sort_patch(&p, image->dtype != PC_U16, size);
        char *corner = (char *)pc_row(out, y) + x * pixel + channel * size;
        find_medians(p, corner, out->stride[0], pixel, size);
      }
}

void sorted_median(const pc_job *job, const pc_window *window) {
  if (job->in[0]->itemsize == 2)
    filter_tiles(job, window, 2);
  else if (job->in[0]->itemsize == 4)
    filter_tiles(job, window, 4);
  else
    filter_tiles(job, window, 8);
}
