// Cuts lines into tiles, blocks and segments, merges their results, and writes them.
//
// Build: 32-byte vectors, no scheduling
#include <float.h>

#include "dense/reduce/rows_fold.h"
#include "simd/real.h"

enum {
  TILE = 2048,             // the most lines that are folded together
  CACHED_ELEMENTS = 4096,  // of a tile that is read twice
  BLOCK_ACROSS = 512,      // bounds the error of a sum
  DOT_BLOCK_ACROSS = 4096, // merges less often
  MOST_SEGMENTS = 16,
  SEGMENT_ELEMENTS = 32768, // at least, of all lines together
  FEW_DENSE_LINES = 32,     // more than these are better shared out whole
  FEW_ADJACENT_LINES = 512,
  ENOUGH_SEGMENTS = 4, // to share a whole tile by its length instead
  WIDE_LINES = 16 * REAL_LANES,
  MANY_BLOCKS = 16, // of a line that makes long streams by itself
};

// The result of a line so far.
typedef struct {
  double value;
  union {
    double lost; // to the rounding of a sum
    int64_t place;
  };
} total;

typedef struct {
  real values[TILE], places[TILE];
  real line[BLOCK_ALONG], weights[BLOCK_ALONG]; // dense copies
  total totals[TILE];
} workspace;

typedef struct {
  const folding *f;
  int64_t block, tile, segments, tasks;
  bool wide;
  total *partials; // for each segment and line
} plan;

static const real *gathered(real *to, const real *from, int64_t step, int64_t count) {
  if (step == 1)
    return from;
  for (int64_t i = 0; i < count; i++)
    to[i] = from[i * step];
  return to;
}

// The lines' elements from `at` on, made dense if need be.
static line_block block_at(const plan *p, const batch_run *lines, int64_t at, int64_t length,
                           workspace *w) {
  const folding *f = p->f;
  line_block b = {.data = (const real *)lines->data[LINES] + at * f->step,
                  .count = lines->count,
                  .length = length,
                  .line_step = step_of(lines, LINES),
                  .step = f->step,
                  .weight_step = f->weight_step,
                  .greatest = f->greatest,
                  .wide = p->wide,
                  .extremes = w->values};
  if (f->kind == FOLD_DOT)
    b.weights = (const real *)lines->data[WEIGHTS] + at * f->weight_step;
  if (f->order != LINES_ACROSS) {
    b.data = gathered(w->line, b.data, b.step, length);
    if (f->kind == FOLD_DOT)
      b.weights = gathered(w->weights, b.weights, b.weight_step, length);
  }
  return b;
}

// Folds a block into `values`, or into `places` if one reading finds them. Returns whether the
// places still need a second reading.
static bool fold_values(const folding *f, const line_block *b, workspace *w) {
  const bool places = f->kind == FOLD_PLACE, twice = places && f->order != LINES_SINGLY;
  fold_block(twice ? FOLD_LEAST : f->kind, f->order, b, places && !twice ? w->places : w->values);
  return twice;
}

PC_INLINE void add_to(total *sum, double value) {
  const double term = value + sum->lost, next = sum->value + term;
  const double lost = term - (next - sum->value);
  *sum = (total){next, {isfinite(lost) ? lost : 0}};
}

PC_INLINE bool beats(const folding *f, double value, double best) {
  return !isnan(best) && !(f->greatest ? value <= best : value >= best);
}

// `later` is the result of elements that follow those of `so_far`.
PC_INLINE void merge(const folding *f, total *so_far, total later) {
  if (f->kind < FOLD_LEAST)
    add_to(so_far, later.value);
  else if (beats(f, later.value, so_far->value))
    *so_far = later;
  else if (f->kind == FOLD_LEAST && later.value == so_far->value &&
           !signbit(later.value) == f->greatest)
    so_far->value = later.value; // -0 is below 0, as within a block
}

PC_INLINE void take_in(const folding *f, total *so_far, const workspace *w, int64_t i, int64_t at,
                       bool first) {
  const total own = {w->values[i], .place = f->kind == FOLD_PLACE ? at + (int64_t)w->places[i] : 0};
  if (first)
    *so_far = own;
  else
    merge(f, so_far, own);
}

PC_INLINE bool blocks_can_be_lines(const folding *f) {
  return f->order == LINES_SINGLY && f->kind != FOLD_DOT && f->step == 1;
}

// Folds the whole blocks of one line as if each were a line, and returns where they end.
static int64_t fold_blocks(const plan *p, const batch_run *line, int64_t start, int64_t stop,
                           total *so_far, workspace *w) {
  int64_t at = start;
  while (at + p->block <= stop) {
    line_block b = block_at(p, line, at, p->block, w);
    b.count = pc_min((stop - at) / p->block, TILE), b.line_step = p->block;
    fold_values(p->f, &b, w);
    for (int64_t i = 0; i < b.count; i++, at += p->block)
      take_in(p->f, so_far, w, i, at, at == start);
  }
  return at;
}

static void fold_range(const plan *p, const batch_run *lines, int64_t start, int64_t stop,
                       total *totals, workspace *w) {
  const folding *f = p->f;
  int64_t at = start;
  if (lines->count == 1 && blocks_can_be_lines(f))
    at = fold_blocks(p, lines, start, stop, totals, w);
  for (; at < stop; at += p->block) {
    const line_block b = block_at(p, lines, at, pc_min(p->block, stop - at), w);
    if (fold_values(f, &b, w)) {
      bool improves = at == start;
      for (int64_t i = 0; i < b.count && !improves; i++)
        improves = beats(f, w->values[i], totals[i].value);
      if (!improves)
        continue;
      fold_block(FOLD_PLACE, f->order, &b, w->places);
    }
    for (int64_t i = 0; i < b.count; i++)
      take_in(f, &totals[i], w, i, at, at == start);
  }
}

static void write_values(const folding *f, const batch_run *lines, real divisor, workspace *w) {
  const int last = f->all->operands - 1;
  const int64_t step = step_of(lines, last), count = lines->count;
  real *out = (real *)lines->data[last], *dense = step == 1 ? out : w->values;
  const real *addends =
      f->adds ? gathered(w->places, (real *)lines->data[ADDENDS], step_of(lines, ADDENDS), count)
              : NULL;
  const bool scales = f->kind == FOLD_DOT;
  const real alpha = f->alpha, beta = f->beta;
  for (int64_t i = 0; i < count; i += REAL_LANES) {
    const int64_t part = pc_min(REAL_LANES, count - i);
    vreal results = REAL(load)(w->values + i);
    if (scales)
      results = scale_dots(results, alpha, addends ? addends + i : NULL, beta, part);
    else if (divisor != 1)
      results = REAL(div)(results, REAL(splat)(divisor));
    store_head(dense + i, results, part);
  }
  for (int64_t i = 0; step != 1 && i < count; i++)
    out[i * step] = dense[i];
}

PC_INLINE int64_t *place_of(const folding *f, const batch_run *lines, int64_t i) {
  return (int64_t *)run_data(lines, f->all->operands - 1, i);
}

static void write_totals(const folding *f, const batch_run *lines, const total *totals,
                         workspace *w) {
  if (f->kind == FOLD_PLACE) {
    for (int64_t i = 0; i < lines->count; i++)
      *place_of(f, lines, i) = totals[i].place;
    return;
  }
  for (int64_t i = 0; i < lines->count; i++)
    w->values[i] = f->mean ? totals[i].value / f->length : totals[i].value;
  write_values(f, lines, 1, w);
}

static void fold_tile(const plan *p, const batch_run *lines, workspace *w) {
  const folding *f = p->f;
  if (f->length > p->block) {
    fold_range(p, lines, 0, f->length, w->totals, w);
    write_totals(f, lines, w->totals, w);
    return;
  }
  const line_block b = block_at(p, lines, 0, f->length, w);
  const int last = f->all->operands - 1;
  const bool final = f->kind != FOLD_DOT && f->kind != FOLD_PLACE && !f->mean;
  if (final && f->order != LINES_ACROSS && step_of(lines, last) == 1 && b.count % REAL_LANES == 0) {
    fold_block(f->kind, f->order, &b, (real *)lines->data[last]);
    return;
  }
  if (fold_values(f, &b, w))
    fold_block(FOLD_PLACE, f->order, &b, w->places);
  if (f->kind != FOLD_PLACE) {
    write_values(f, lines, f->mean ? f->length : 1, w);
    return;
  }
  char *out = (char *)place_of(f, lines, 0);
  const int64_t stride = lines->stride[last];
  for (int64_t i = 0; i < b.count; i++)
    *(int64_t *)(out + i * stride) = w->places[i];
}

static batch_run tile_at(const plan *p, int64_t line, int64_t stop) {
  return run_at(p->f->all, line, pc_min(line + p->tile, stop));
}

// Shares start at whole vectors of lines.
static int64_t share_start(const plan *p, int64_t index) {
  const int64_t count = p->f->all->count, granule = count >= 16 * p->tasks ? 16 : 1;
  return pc_min(pc_round_up(pc_share(count, index, p->tasks), granule), count);
}

// Tests the sum of the values, so it is also true if they are finite and only that sum overflows.
static bool any_is_not_finite(const real *values, int64_t count) {
  vreal sums[4] = {VZERO, VZERO, VZERO, VZERO};
  int64_t i = 0;
  for (; i + 4 * REAL_LANES <= count; i += 4 * REAL_LANES)
    for (int k = 0; k < 4; k++)
      sums[k] = REAL(add)(sums[k], REAL(load)(values + i + k * REAL_LANES));
  vreal sum = REAL(add)(REAL(add)(sums[0], sums[1]), REAL(add)(sums[2], sums[3]));
  for (; i < count; i += REAL_LANES)
    sum = REAL(add)(sum, load_head(values + i, pc_min(count - i, REAL_LANES)));
  return v_any(v_not(REAL(gt)(REAL(splat)(INFINITY), REAL(abs)(sum))));
}

// A sum that is not finite may only have overflowed on the way. It is made again of shrunk terms.
static void mend_overflows(const plan *p, const batch_run *lines, workspace *w) {
  static const real shrink = 0x1p-64;
  const int last = p->f->all->operands - 1;
  real *out = (real *)lines->data[last];
  const int64_t step = step_of(lines, last);
  if (p->f->kind != FOLD_SUM || !p->f->length ||
      !any_is_not_finite(gathered(w->values, out, step, lines->count), lines->count))
    return;
  folding dots = *p->f;
  dots.kind = FOLD_DOT, dots.weight_step = 0;
  plan again = *p;
  again.f = &dots;
  batch_run weighted = *lines;
  weighted.data[WEIGHTS] = (char *)&shrink;
  fold_range(&again, &weighted, 0, dots.length, w->totals, w);
  const double most = (sizeof(real) == 4 ? FLT_MAX : DBL_MAX) * shrink;
  for (int64_t i = 0; i < lines->count; i++) {
    double result = w->totals[i].value / (dots.mean ? dots.length : 1);
    if (dots.mean && isfinite(result) && fabs(result) > most)
      result = copysign(most, result); // only rounding takes a mean beyond its terms
    if (!isfinite(out[i * step]))
      out[i * step] = result / shrink;
  }
}

static void fold_share(void *context, int64_t index, void *scratch) {
  const plan *p = context;
  for (int64_t line = share_start(p, index), stop = share_start(p, index + 1); line < stop;) {
    const batch_run lines = tile_at(p, line, stop);
    fold_tile(p, &lines, scratch);
    mend_overflows(p, &lines, scratch);
    line += lines.count;
  }
}

static void fold_segment(void *context, int64_t index, void *scratch) {
  const plan *p = context;
  const int64_t count = p->f->all->count, blocks = pc_divide_up(p->f->length, p->block);
  const int64_t start = pc_share(blocks, index, p->segments) * p->block;
  const int64_t stop = pc_min(pc_share(blocks, index + 1, p->segments) * p->block, p->f->length);
  for (int64_t line = 0; line < count;) {
    const batch_run lines = tile_at(p, line, count);
    fold_range(p, &lines, start, stop, p->partials + index * count + line, scratch);
    line += lines.count;
  }
}

static void merge_segments(const plan *p, workspace *w) {
  const int64_t count = p->f->all->count;
  for (int64_t segment = 1; segment < p->segments; segment++)
    for (int64_t i = 0; i < count; i++)
      merge(p->f, &p->partials[i], p->partials[segment * count + i]);
  for (int64_t line = 0; line < count;) {
    const batch_run lines = tile_at(p, line, count);
    write_totals(p->f, &lines, p->partials + line, w);
    mend_overflows(p, &lines, w);
    line += lines.count;
  }
}

static int64_t lines_in_tile(const folding *f) {
  if (f->order == LINES_ACROSS)
    return step_of(&f->all->axes[0], LINES) == 1 ? TILE : 1;
  if (f->step != 1)
    return 1;
  if (f->order == LINES_SINGLY)
    return blocks_can_be_lines(f) && f->length >= MANY_BLOCKS * BLOCK_ALONG ? 1 : TILE;
  if (f->kind != FOLD_PLACE)
    return TILE;
  return pc_min(pc_round_up(CACHED_ELEMENTS / pc_max(f->length, 1), REAL_LANES), TILE);
}

static void run_tasks(const pc_job *job, int64_t count, pc_task *task, plan *p) {
  if (job->threads > 1)
    pc_fork(job, count, task, p);
  else
    for (int64_t index = 0; index < count; index++)
      task(p, index, job->scratch);
}

void fold_lines(const pc_job *job, const folding *f) {
  const bool across = f->order == LINES_ACROSS;
  const int64_t whole_count = pc_size(job->out[0]);
  plan p = {f, .tile = lines_in_tile(f), .partials = (total *)((workspace *)job->scratch + 1)};
  p.wide = whole_count >= WIDE_LINES;
  p.block = !across ? BLOCK_ALONG : f->kind == FOLD_DOT ? DOT_BLOCK_ACROSS : BLOCK_ACROSS;
  if (whole_count <= (across ? FEW_ADJACENT_LINES : FEW_DENSE_LINES))
    p.segments = pc_min(pc_min(f->length / p.block, whole_count * f->length / SEGMENT_ELEMENTS),
                        MOST_SEGMENTS);
  else if (across && whole_count <= TILE && f->length > (ENOUGH_SEGMENTS - 1) * p.block)
    p.segments = pc_min(pc_divide_up(f->length, p.block), MOST_SEGMENTS);
  if (p.segments > 1) {
    run_tasks(job, p.segments, fold_segment, &p);
    merge_segments(&p, job->scratch);
    return;
  }
  // Narrow shares of adjacent lines would read memory in short pieces.
  const int64_t threads = job->threads, wide = f->all->count / (threads * TILE);
  p.tasks = threads == 1 ? 1 : threads * (across ? pc_clamp(wide, 1, 4) : 4);
  run_tasks(job, p.tasks, fold_share, &p);
}

void prepare_folding(const pc_job *job, pc_needs *needs) {
  const int64_t count = pc_size(job->out[0]), partials = count <= TILE ? MOST_SEGMENTS * count : 0;
  needs->scratch = sizeof(workspace) + partials * sizeof(total);
  needs->task_scratch = sizeof(workspace);
}
