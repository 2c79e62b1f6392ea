// Attention for many queries. Each has a lane of a panel, so a softmax never crosses lanes, and a
// query's result does not depend on its neighbours.
//
// Masked keys are passed over only where that changes nothing: where their values are finite, and
// no score of theirs could come near the peak.
#include "nn/attention/attention.h"
#include "nn/attention/tiles.h"

// From here on, dense copies of a block's keys and values repay making them.
enum { LEAST_COPYING_QUERIES = 33 };

typedef struct {
  panel_line peak, total;
  panel_line size;    // of each query: the sum of its magnitudes
  panel_line lines[]; // the scaled queries' columns, and then those of the weighted sums
} panel_state;

typedef struct {
  panel_line weights[BLOCK_KEYS]; // scores at first
  masking masks[BLOCK_KEYS][TILE_VECTORS];
  float copies[];
} block_memory;

typedef struct {
  spaced_rows k, v;
  int64_t first, count;
  float largest; // magnitude in k; infinite if that is not known, or if a value is not finite
} key_block;

static int64_t panel_bytes(int64_t width, int64_t value_width) {
  return sizeof(panel_state) + (width + value_width) * sizeof(panel_line);
}

static int64_t block_bytes(int64_t width, int64_t value_width) {
  return sizeof(block_memory) + BLOCK_KEYS * (width + value_width) * sizeof(float);
}

int64_t scratch_for_panels(int64_t queries, int64_t width, int64_t value_width) {
  const int64_t panels = pc_divide_up(queries, PANEL) * panel_bytes(width, value_width);
  return pc_round_up(block_bytes(width, value_width) + panels, PC_ALIGNMENT);
}

static int vectors_from(const attention_head *head, int64_t query) {
  return pc_min(TILE_VECTORS, pc_divide_up(head->queries - query, F32_LANES));
}

// The last query fills any lanes that are left, here and in the masks.
static void start_panel(const attention_head *head, panel_state *panel, int64_t query) {
  const float scale = head->params->scale;
  for (int v = 0, vectors = vectors_from(head, query); v < vectors; v++, query += F32_LANES) {
    vf32 size = VZERO, square[F32_LANES];
    for (int64_t x = 0, left; (left = head->width - x) > 0; x += F32_LANES) {
      if (left >= F32_LANES && query + F32_LANES <= head->queries) {
        load_transposed(square, row_at(head->q, query) + x, head->q.step / 4);
      } else {
        for (int k = 0; k < F32_LANES; k++)
          square[k] = load_up_to(row_at(head->q, pc_min(query + k, head->queries - 1)) + x, left);
        transpose(square);
      }
      EACH(k, F32_LANES) {
        if (k < left)
          size = f32_add(size, f32_abs(panel->lines[x + k][v] = f32_times(square[k], scale)));
      }
    }
    panel->peak[v] = f32_splat(FIRST_PEAK), panel->total[v] = VZERO, panel->size[v] = size;
  }
  memset(panel->lines + head->width, 0, head->value_width * sizeof(panel_line));
}

static void finish_panel(const attention_head *head, const panel_state *panel, int64_t query) {
  const panel_line *sums = panel->lines + head->width;
  for (int v = 0, vectors = vectors_from(head, query); v < vectors; v++, query += F32_LANES) {
    const vf32 share = share_of(head, panel->total[v]);
    const int64_t rows = pc_min(F32_LANES, head->queries - query);
    for (int64_t x = 0, left; (left = head->value_width - x) > 0; x += F32_LANES) {
      vf32 square[F32_LANES];
      EACH(k, F32_LANES) { square[k] = k < left ? f32_mul(sums[x + k][v], share) : VZERO; }
      transpose(square);
      if (rows == F32_LANES && left >= F32_LANES)
        EACH(k, F32_LANES) { f32_store(row_at(head->out, query + k) + x, square[k]); }
      else
        for (int k = 0; k < rows; k++)
          store_up_to(row_at(head->out, query + k) + x, square[k], left);
    }
    float totals[F32_LANES];
    f32_store(totals, panel->total[v]);
    for (int k = 0; k < rows; k++)
      clear_if_undefined(head, query + k, totals[k]);
  }
}

// Makes the rows dense. Returns their largest magnitude, for which NaN counts as infinite.
static float copy_rows(spaced_rows *rows, int64_t count, int64_t width, float *to) {
  enum { AHEAD = 8 };
  const spaced_rows from = *rows;
  *rows = (spaced_rows){(char *)to, width * sizeof *to};
  vint largest = v_zero();
  for (int64_t y = 0; y < count; y++, to += width) {
    const float *row = row_at(from, y);
    for (int64_t x = 0; x < width; x += F32_LANES) {
      __builtin_prefetch(row_at(from, y + AHEAD) + x);
      const vf32 part = load_up_to(row + x, width - x);
      store_up_to(to + x, part, width - x);
      largest = i32_max(largest, f32_bits(f32_abs(part)));
    }
  }
  float lanes[F32_LANES], most = 0;
  v_store(lanes, i32_min(largest, f32_bits(f32_splat(INFINITE))));
  EACH(k, F32_LANES) { most = lanes[k] > most ? lanes[k] : most; }
  return most;
}

static key_block open_block(const attention_head *head, block_memory *memory, int64_t first) {
  key_block block = {{(char *)row_at(head->k, first), head->k.step},
                     {(char *)row_at(head->v, first), head->v.step},
                     first,
                     pc_min(BLOCK_KEYS, head->keys - first),
                     INFINITE};
  if (head->queries >= LEAST_COPYING_QUERIES) {
    const float largest = copy_rows(&block.k, block.count, head->width, memory->copies);
    float *values = memory->copies + BLOCK_KEYS * head->width;
    if (copy_rows(&block.v, block.count, head->value_width, values) < INFINITE)
      block.largest = largest;
  }
  return block;
}

// Adds one mask to the masking of a vector of queries, whose lines are TILE_VECTORS apart.
PC_INLINE void gather_mask(const attention_head *head, int index, masking *lines, int64_t query,
                           const key_block *block, int64_t count, bool is_first) {
  const score_mask mask = head->masks[index];
  const bool is_square =
      !mask.is_boolean && mask.key_step == sizeof(float) && query + F32_LANES <= head->queries;
  for (int64_t y = 0; y < count; y += F32_LANES) {
    const int64_t key = block->first + y, left = head->keys - key;
    vf32 square[F32_LANES];
    if (!mask.rows.step) {
      float entries[F32_LANES];
      f32_store(entries, mask_entries(&mask, 0, key, left));
      EACH(k, F32_LANES) { square[k] = f32_splat(entries[k]); }
    } else if (is_square && left >= F32_LANES) {
      load_transposed(square, row_at(mask.rows, query) + key, mask.rows.step / 4);
    } else {
      vf32 rows[F32_LANES];
      for (int k = 0; k < F32_LANES; k++)
        rows[k] = mask_entries(&mask, pc_min(query + k, head->queries - 1), key, left);
      load_transposed(square, (const float *)rows, F32_LANES);
    }
    EACH(k, F32_LANES) {
      masking *line = lines + (y + k) * TILE_VECTORS;
      *line = with_mask(is_first ? unmasked() : *line, head, index, square[k]);
    }
  }
}

// For the first `count` keys of the block.
static void gather_masks(const attention_head *head, block_memory *memory, int64_t query,
                         const key_block *block, int64_t count) {
  for (int v = 0, vectors = vectors_from(head, query); v < vectors; v++, query += F32_LANES) {
    if (head->mask_count)
      gather_mask(head, 0, *memory->masks + v, query, block, count, true);
    else
      for (int64_t y = 0; y < count; y++)
        memory->masks[y][v] = unmasked();
    for (int m = 1; m < head->mask_count; m++)
      gather_mask(head, m, *memory->masks + v, query, block, count, false);
    const int64_t last_seen = query + head->diagonal - block->first; // by the first lane
    for (int64_t y = pc_max(last_seen + 1, 0); y < count; y++) {
      const vint hidden = i32_gt(i32_splat(pc_min(y - last_seen, F32_LANES)), lane_numbers());
      memory->masks[y][v] = hiding(memory->masks[y][v], hidden, -INFINITE);
    }
  }
}

// Whether a key has no weight if the scores are at most `bound` and the peaks at least `peak`.
PC_INLINE bool is_weightless(const masking *line, const vf32 *bound, const vf32 *peak,
                             int vectors) {
  vint is_light = i32_splat(-1);
  for (int v = 0; v < vectors; v++) {
    const vf32 below = f32_sub(masked(bound[v], line[v]), peak[v]);
    is_light = v_and(is_light, f32_gt(f32_splat(WEIGHTLESS), below));
  }
  return !v_any(v_not(is_light));
}

// Moves `start` and `stop` past the keys at both ends that have no weight.
static void trim(const panel_state *panel, const block_memory *memory, float largest, int vectors,
                 int64_t *start, int64_t *stop) {
  panel_line bound, peak;
  for (int v = 0; v < vectors; v++) {
    bound[v] = f32_times(f32_times(panel->size[v], largest), 2); // with room for rounding
    // The block's first and last keys say how high the peak will be at least.
    const vf32 least = f32_sub(VZERO, bound[v]);
    peak[v] = at_least(at_least(panel->peak[v], masked(least, memory->masks[0][v])),
                       masked(least, memory->masks[*stop - 1][v]));
  }
  while (*stop > 0 && is_weightless(memory->masks[*stop - 1], bound, peak, vectors))
    --*stop;
  while (*start < *stop && is_weightless(memory->masks[*start], bound, peak, vectors))
    ++*start;
}

// Turns one vector of each line from scores into weights. Returns the decay of the earlier sums.
PC_INLINE vf32 weigh(panel_state *panel, block_memory *memory, int v, int64_t start, int64_t stop,
                     bool is_masked) {
  enum { CHAINS = 4 };
  panel_line *lines = memory->weights;
  if (is_masked)
    for (int64_t y = start; y < stop; y++)
      lines[y][v] = masked(lines[y][v], memory->masks[y][v]);
  vf32 peaks[CHAINS], total = VZERO;
  EACH(k, CHAINS) { peaks[k] = panel->peak[v]; }
  int64_t y = start;
  for (; y + CHAINS <= stop; y += CHAINS)
    EACH(k, CHAINS) { peaks[k] = at_least(lines[y + k][v], peaks[k]); }
  for (; y < stop; y++)
    peaks[0] = at_least(lines[y][v], peaks[0]);
  const vf32 peak = at_least(at_least(peaks[0], peaks[1]), at_least(peaks[2], peaks[3]));
  for (y = start; y + CHAINS <= stop; y += CHAINS) {
    vf32 weights[CHAINS];
    EACH(k, CHAINS) { weights[k] = weight_of(f32_sub(lines[y + k][v], peak)); }
    EACH(k, CHAINS) { total = f32_add(total, lines[y + k][v] = weights[k]); }
  }
  for (; y < stop; y++)
    total = f32_add(total, lines[y][v] = weight_of(f32_sub(lines[y][v], peak)));
  const vf32 decay = weight_of(f32_sub(panel->peak[v], peak));
  panel->peak[v] = peak, panel->total[v] = f32_fma(panel->total[v], decay, total);
  return decay;
}

// Whether a mask leaves all of a panel's scores in the block as they are, as many do.
static bool changes_nothing(const attention_head *head, int index, int64_t query,
                            const key_block *block) {
  const score_mask mask = head->masks[index];
  const int64_t rows = mask.rows.step ? pc_min(PANEL, head->queries - query) : 1;
  const int64_t bytes = block->count * mask.key_step;
  const bool hides_zeros = mask.is_boolean && !head->params->hides_where[index];
  if (mask.key_step != (mask.is_boolean ? 1 : 4))
    return false;
  for (int64_t y = 0; y < rows; y++) {
    const char *row = (const char *)row_at(mask.rows, query + y) + block->first * mask.key_step;
    vint changes = v_zero();
    for (int64_t x = 0; x < bytes && bytes >= VECTOR_BYTES; x += VECTOR_BYTES) {
      const vint entries = v_load(row + pc_min(x, bytes - VECTOR_BYTES));
      changes = v_or(changes, hides_zeros ? u8_eq(entries, v_zero()) : entries);
    }
    if (bytes < VECTOR_BYTES || v_any(changes))
      return false;
  }
  return true;
}

// Whether the masking that the first panel gathers for this block serves the others too.
static bool shares_masks(const attention_head *head, const key_block *block) {
  bool shares = head->diagonal >= block->first + block->count - 1;
  for (int m = 0; m < head->mask_count; m++)
    shares &= !head->masks[m].rows.step;
  return shares;
}

PC_FUNCTION(attend_block, const attention_head *head, block_memory *memory, const key_block *block,
            panel_state *panel, int64_t query) {
  const int vectors = vectors_from(head, query);
  const int64_t seen = query + head->diagonal + 1 - block->first; // by the first query
  int64_t start = 0, stop = block->count;
  if (block->largest < INFINITE)
    stop = pc_min(stop, seen + vectors * F32_LANES - 1);
  if (stop <= 0)
    return;
  bool is_masked = seen < stop;
  for (int m = 0; m < head->mask_count && !is_masked; m++)
    is_masked = !changes_nothing(head, m, query, block);
  if (is_masked && !(query && shares_masks(head, block)))
    gather_masks(head, memory, query, block, stop);
  if (is_masked && head->mask_count && block->largest < INFINITE)
    trim(panel, memory, block->largest, vectors, &start, &stop);
  if (start == stop)
    return;
  multiply_panel(&(panel_product){row_at(block->k, start), block->k.step / 4, 1, stop - start,
                                  head->width, panel->lines, memory->weights + start, NULL},
                 vectors);
  panel_line decay;
  for (int v = 0; v < vectors; v++)
    decay[v] = weigh(panel, memory, v, start, stop, is_masked);
  multiply_panel(&(panel_product){row_at(block->v, start), 1, block->v.step / 4, head->value_width,
                                  stop - start, memory->weights + start, panel->lines + head->width,
                                  decay},
                 vectors);
}

void attend_by_panels(const attention_head *head, void *scratch) {
  char *const panels = (char *)scratch + block_bytes(head->width, head->value_width);
  const int64_t step = panel_bytes(head->width, head->value_width);
  for (int64_t first = 0; !first || first < head->keys; first += BLOCK_KEYS) {
    const key_block block = open_block(head, scratch, first);
    for (int64_t query = 0; query < head->queries; query += PANEL) {
      panel_state *panel = (panel_state *)(panels + query / PANEL * step);
      if (!first)
        start_panel(head, panel, query);
      attend_block(head, scratch, &block, panel, query);
      if (first + BLOCK_KEYS >= head->keys)
        finish_panel(head, panel, query);
    }
  }
}
