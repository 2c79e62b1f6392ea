// Cuts a window into column tiles, each tile into a middle piece and two edges, and their rows into
// bands for the filter.
//
// Build: no scheduling
#include "image/filters/patches.h"
#include "image/filters/two_pass.h"
#include "image/filters/wide.h"
#include "image/filters/widening.h"
#include "platform/overflow.h"
#include "platform/vendor.h"

const pc_field stencil_fields[] = {
    PC_FIELD(stencil_params, height),
    PC_FIELD(stencil_params, width),
    PC_FIELD(stencil_params, border),
    PC_FIELD(stencil_params, rounding),
    PC_VARYING_FIELD(stencil_params, divisor),
    PC_VARYING_FIELD(stencil_params, offset),
    {0},
};

enum {
  // Wide images go in column tiles. Wider tiles have fewer edges, but the ring must stay in the
  // cache.
  TILE_ELEMENTS = 4096,
  // A tile may always be this many filters wide, so that its halo is a small part of it.
  TILE_FILTER_WIDTHS = 4,
  // Aligning the stores may cost one more block, which only rows this long win back.
  LEAST_ALIGNED_BYTES = 4096,
  // A band is widened in chunks of about this many elements, which stay in a level 1 cache.
  CHUNK_ELEMENTS = 256,
  // A column of one pixel through a band has at most this many bytes, which bounds the scratch.
  MOST_COLUMN_BYTES = 16384,
};

// The height of a band. Taller ones save and load the state less often, but use more rows at once.
enum {
  // Addresses this far apart fall into the same set of a level 1 cache.
  CACHE_WAY_BYTES = 4096,
  // With more of a band's rows in one set, evictions cost more than a shorter band does.
  MOST_LINES_IN_A_SET = 16,
  // Operands of this many bytes come from distant memory, which is fast only along a few rows at a
  // time. For Intel's processors that is beyond the level 2 cache, and for others beyond level 3.
  DISTANT_BYTES_INTEL = 4000000,
  DISTANT_BYTES = 16000000,
  DISTANT_ROWS_INTEL = 8,
  DISTANT_ROWS = 16,
};

// How far along a row AMD's processors prefetch, in bytes. Further hides a longer wait, but holds
// more lines in the cache. A tall band takes longer over each column, so it needs less.
enum { AHEAD_IN_TALL_BANDS = 192, AHEAD_IN_SHORT_BANDS = 256 };

// The bytes of each part of the scratch, and the pixels of a tile.
typedef struct {
  int64_t tile, step, tallest;     // band
  int64_t chunk, widened, results; // pixels that are converted at once, and the bytes of their rows
  int64_t gap; // pixels between the pieces' parts of the ring, for functions that keep their halo
  int64_t ring_rows, pointers, kept, work, constant, patch, outside, spill;
} sizes;

static int64_t padded(int64_t bytes) { return pc_round_up(bytes + VECTOR_BYTES, PC_ALIGNMENT); }

static sizes find_sizes(const pc_job *job, const stencil *filter) {
  const stencil_params *params = job->params;
  const int64_t channels = pc_channels(job->in[0]), pixel = pc_pixel_size(job->in[0]);
  const int64_t step = filter->halves ? 2 : 1, width = job->out[0]->shape[1];
  const int64_t widest =
      pc_max(TILE_ELEMENTS / channels / step, TILE_FILTER_WIDTHS * params->width);
  const int64_t tile =
      pc_round_up(pc_divide_up(width, pc_divide_up(pc_max(width, 1), widest)), STENCIL_BLOCK);
  const int64_t span = tile * step + params->width;
  const int64_t edge = pc_min(params->width + 3 * STENCIL_BLOCK, tile);
  const int64_t gap = filter->row ? pc_round_up(params->width - 1, STENCIL_BLOCK) : 0;
  const int64_t kept = (tile + 3 * gap + 2 * STENCIL_BLOCK) * channels;
  const int64_t ring_rows = filter->row ? params->height : 0;
  const bool converts = widens(job, filter) || narrows(job, filter);
  const int64_t chunk =
      filter->row ? tile
                  : pc_round_up(pc_divide_up(CHUNK_ELEMENTS / step, channels), STENCIL_BLOCK);
  const int64_t tallest =
      converts && filter->row ? 1 : pc_clamp(MOST_COLUMN_BYTES / pixel, 1, STENCIL_BAND);
  const int64_t widened = (chunk * step + params->width) * channels * read_size(job, filter);
  return (sizes){
      .tile = tile,
      .step = step,
      .tallest = tallest,
      .chunk = chunk,
      .widened = widens(job, filter) ? padded(widened) : 0,
      .results = narrows(job, filter) ? padded(chunk * channels * written_size(job, filter)) : 0,
      .gap = gap,
      .ring_rows = ring_rows,
      .pointers = padded(2 * ring_rows * sizeof(char *)),
      // An odd number of cache lines keeps the rows out of each other's cache sets.
      .kept = padded(kept * (filter->ring_size + filter->state_size)) | PC_ALIGNMENT,
      .work = padded(span * channels * filter->work_size),
      .constant = padded(span * pixel),
      .patch = tallest * step * padded((edge * step + params->width) * pixel),
      .outside = padded(2 * params->width * sizeof(int64_t)),
      .spill = padded(pc_max(tile, tallest * edge) * pc_pixel_size(job->out[0])),
  };
}

int64_t stencil_scratch(const pc_job *job, const stencil *filter) {
  const sizes size = find_sizes(job, filter);
  return size.pointers + (size.ring_rows + 1) * size.kept + size.work + size.constant +
         2 * (size.patch + size.outside) + job->outputs * size.spill +
         size.tallest * (size.step * size.widened + job->outputs * size.results);
}

// Output pixels of a tile that the filter makes in one call.
typedef struct {
  int64_t start, padded, valid; // in pixels
  int64_t kept_at;              // the element where its part of the state or ring starts
  int64_t offset;               // bytes from the start of a source row to its first tap inside
  patch patch;                  // which a piece at an edge reads
  const char *sources[2 * STENCIL_BAND];
} piece;

typedef struct {
  const pc_job *job;
  const stencil_params *params;
  const stencil *filter;
  sizes size;
  int64_t band_rows;
  char **pointers, *state, *constant;
  char *spills[2]; // for results that are not wanted, or only in part
  char *widened, *results;
  piece middle, edges[2];
  stencil_band band;
  stencil_row row;
} driver;

static void place_piece(const driver *d, piece *p, int64_t start, int64_t pixels, int64_t *kept) {
  const pc_view *image = d->job->in[0];
  const int64_t step = d->size.step, width = d->params->width, first = start * step - width / 2;
  p->start = start;
  p->valid = pixels;
  p->padded = pc_round_up(pixels, STENCIL_BLOCK);
  p->offset = pc_max(first, 0) * pc_pixel_size(image);
  p->kept_at = *kept;
  *kept += (p->padded + d->size.gap) * d->band.channels;
  if (p == &d->middle || !pixels)
    return;
  patch *own = &p->patch;
  own->stride = pc_round_up((p->padded * step + width - 1) * own->pixel, VECTOR_BYTES);
  place_patch(own, first, (pixels - 1) * step + width, image->shape[1], d->params->border);
  for (int64_t r = 0; r < d->band_rows * step; r++)
    p->sources[r] = own->data + r * own->stride;
  if (d->params->border == PC_CONSTANT)
    for (int64_t r = 0; r < d->band_rows * step; r++)
      copy_short(own->data + r * own->stride, d->constant, own->stride);
  else if (p->valid != p->padded)
    fill_vectors(own->data, d->band_rows * step * own->stride, v_zero());
}

// The first column from `x` on whose results are aligned in every row, or else `x`.
static int64_t aligned_column(const pc_view *out, int64_t x) {
  for (int64_t k = x; k < x + STENCIL_BLOCK && out->stride[0] % VECTOR_BYTES == 0; k++)
    if (((uintptr_t)out->data + k * pc_pixel_size(out)) % VECTOR_BYTES == 0)
      return k;
  return x;
}

// The middle piece is whole blocks whose taps all lie inside the image. The edges are whole blocks
// too, and overlap it. A tile without a middle is one padded piece.
static void cut_tile(driver *d, int64_t left, int64_t right) {
  const int64_t halves = d->filter->halves, anchor = d->params->width / 2;
  const int64_t first = pc_max((anchor + halves) >> halves, left);
  const int64_t last =
      pc_min((d->job->in[0]->shape[1] + anchor - (d->params->width - 1)) >> halves, right);
  const int64_t start = (right - left) * pc_pixel_size(d->job->out[0]) >= LEAST_ALIGNED_BYTES
                            ? aligned_column(d->job->out[0], first)
                            : left + pc_round_up(first - left, STENCIL_BLOCK);
  const int64_t middle = pc_max(last - start, 0) & -STENCIL_BLOCK;
  const int64_t before = middle ? pc_round_up(start - left, STENCIL_BLOCK) : 0;
  const int64_t after = middle ? pc_round_up(right - start - middle, STENCIL_BLOCK) : right - left;
  int64_t kept = 0;
  place_piece(d, &d->edges[0], left, before, &kept);
  place_piece(d, &d->middle, start, middle, &kept);
  place_piece(d, &d->edges[1], right - after, after, &kept);
}

static void run_rows(driver *d, const piece *p, const stencil_band *band, bool emits) {
  stencil_row *row = &d->row;
  row->at = p->kept_at;
  row->count = band->count;
  for (int64_t r = 0, phase = band->pushed % row->height; r < band->rows; r++) {
    row->source = band->sources[r];
    row->out = emits ? band->out[0] + r * band->out_stride[0] : NULL;
    row->ring = d->pointers + phase;
    row->pushed = band->pushed + r;
    row->next_source = (uintptr_t)row->source + (band->source_ahead ? d->job->in[0]->stride[0] : 0);
    row->next_out = (uintptr_t)band->out[0] + (r + 1) * band->out_stride[0];
    phase = phase + 1 == row->height ? 0 : phase + 1;
    d->filter->row(row);
  }
}

PC_INLINE void run_band(driver *d, const piece *p, const stencil_band *band, bool emits) {
  if (d->filter->band)
    d->filter->band(band);
  else
    run_rows(d, p, band, emits);
}

// The band's elements from `at` on, through rows of the filter's own types.
static void run_chunk(driver *d, const piece *p, int64_t at, bool emits) {
  const stencil_band *band = &d->band;
  const pc_view *image = d->job->in[0], *out = d->job->out[0];
  const sizes *size = &d->size;
  const char *sources[2 * STENCIL_BAND];
  stencil_band part = *band;
  part.sources = sources;
  part.count = pc_min(size->chunk * band->channels, band->count - at);
  part.state += at * d->filter->state_size;
  for (int64_t r = 0; r < band->rows * size->step; r++) {
    sources[r] = band->sources[r] + at * size->step * image->itemsize;
    if (size->widened) {
      widen_row(d->widened + r * size->widened, d->filter->reads, sources[r], image->dtype,
                part.count * size->step + (band->width - 1) * band->channels);
      sources[r] = d->widened + r * size->widened;
      part.source_ahead = 0;
    }
  }
  for (int k = 0; k < d->job->outputs; k++) {
    part.out[k] += at * out->itemsize;
    if (size->results) {
      part.out[k] = d->results + k * band->rows * size->results;
      part.out_stride[k] = size->results, part.out_ahead[k] = 0;
    }
  }
  run_band(d, p, &part, emits);
  for (int k = 0; k < d->job->outputs && size->results && emits; k++)
    for (int64_t r = 0; r < band->rows; r++)
      narrow_row(band->out[k] + r * band->out_stride[k] + at * out->itemsize, out->dtype,
                 part.out[k] + r * size->results, d->filter->writes, part.count);
}

// AMD's processors lose by fetching as far ahead as the next band, so they look along the row.
static int64_t fetching_distance(int64_t rows, int64_t stride) {
  return !pc_is_amd()              ? rows * stride
         : rows > STENCIL_BAND / 2 ? AHEAD_IN_TALL_BANDS
                                   : AHEAD_IN_SHORT_BANDS;
}

// The band's results belong to the rows from `y` on, or to none if that is negative.
static void run_piece(driver *d, const piece *p, int64_t y) {
  if (!p->valid)
    return;
  const pc_job *job = d->job;
  stencil_band *band = &d->band;
  const int64_t pixel = band->channels * job->out[0]->itemsize;
  const bool spills = y < 0 || p->valid != p->padded;
  band->sources = p->sources;
  band->count = p->padded * band->channels;
  band->state = d->state + p->kept_at * d->filter->state_size;
  band->source_ahead =
      p == &d->middle ? fetching_distance(band->rows * d->size.step, job->in[0]->stride[0]) : 0;
  for (int k = 0; k < job->outputs; k++) {
    band->out[k] = spills ? d->spills[k] : (char *)pc_row(job->out[k], y) + p->start * pixel;
    band->out_stride[k] = y < 0 ? 0 : spills ? p->padded * pixel : job->out[k]->stride[0];
    band->out_ahead[k] = spills ? 0 : fetching_distance(band->rows, band->out_stride[k]);
  }
  if (d->size.widened || d->size.results)
    for (int64_t at = 0; at < band->count; at += d->size.chunk * band->channels)
      run_chunk(d, p, at, y >= 0);
  else
    run_band(d, p, band, y >= 0);
  for (int k = 0; k < job->outputs && spills && y >= 0; k++) {
    char *target = (char *)pc_row(job->out[k], y) + p->start * pixel;
    const int64_t stride = job->out[k]->stride[0];
    for (int64_t r = 0; r < band->rows; r++)
      copy_short(target + r * stride, d->spills[k] + r * p->padded * pixel, p->valid * pixel);
  }
}

// `lines` has NULL for a row of the border value.
static void read_piece(const driver *d, piece *p, const char *const lines[], int64_t count) {
  if (!p->valid)
    return;
  const char *inside[2 * STENCIL_BAND], **sources = p == &d->middle ? p->sources : inside;
  const char *constant = d->constant;
  const int64_t offset = p->offset;
  for (int64_t r = 0; r < count; r++)
    sources[r] = lines[r] ? lines[r] + offset : constant;
  if (p != &d->middle)
    fill_patch(&p->patch, inside, count, count * d->job->in[0]->stride[0],
               d->params->border == PC_CONSTANT);
}

static void run_tile(driver *d, int64_t top, int64_t bottom) {
  const pc_view *image = d->job->in[0];
  const int64_t step = d->size.step, lead = (d->params->height - 1) >> d->filter->halves;
  const int64_t first = top * step - d->params->height / 2, height = image->shape[0];
  const pc_border border = d->params->border;
  stencil_band *band = &d->band;
  for (band->pushed = 0; band->pushed < lead + bottom - top; band->pushed += band->rows) {
    const int64_t y = band->pushed < lead ? -1 : top + band->pushed - lead;
    band->rows = pc_min(y < 0 ? lead - band->pushed : bottom - y, d->band_rows);
    // A filter that halves gets its very first row twice, to make pairs.
    const int64_t count = band->rows * step, from = first + band->pushed * step - (step - 1);
    const char *lines[2 * STENCIL_BAND];
    for (int64_t r = 0; r < count; r++) {
      const int64_t index = pc_border_index(pc_max(from + r, first), height, border);
      lines[r] = index < 0 ? NULL : pc_row(image, index);
    }
    // Other work is put between filling a patch and reading it, so that no load waits for its many
    // small stores.
    read_piece(d, &d->edges[0], lines, count);
    read_piece(d, &d->middle, lines, count);
    run_piece(d, &d->middle, y);
    read_piece(d, &d->edges[1], lines, count);
    run_piece(d, &d->edges[0], y);
    run_piece(d, &d->edges[1], y);
  }
}

// How many of CACHE_WAY_BYTES rows fall into one set of a level 1 cache: the largest power of two
// that divides the stride, up to that number.
static int64_t crowding(const pc_view *image) {
  const int64_t stride = image->stride[0] | CACHE_WAY_BYTES;
  return stride & -stride;
}

static int64_t lasting_bytes(const pc_view *view) {
  return view->temporary ? 0 : pc_size(view) * view->itemsize;
}

// Bands are half as tall where a column covers more bytes, and shorter still if their rows are
// distant or crowd the cache.
static int64_t rows_of_band(const pc_job *job, int64_t step) {
  const int64_t crowd = step * crowding(job->in[0]) + job->outputs * crowding(job->out[0]);
  int64_t rows =
      STENCIL_BAND / (step * job->in[0]->itemsize > 1 || job->out[0]->itemsize > 2 ? 2 : 1);
  const int64_t bytes = lasting_bytes(job->in[0]) + job->outputs * lasting_bytes(job->out[0]);
  if (bytes >= (pc_is_intel() ? DISTANT_BYTES_INTEL : DISTANT_BYTES))
    rows =
        pc_min(rows, (pc_is_intel() ? DISTANT_ROWS_INTEL : DISTANT_ROWS) / (step * job->outputs));
  while (rows * crowd > MOST_LINES_IN_A_SET * CACHE_WAY_BYTES)
    rows /= 2;
  return rows;
}

void stencil_apply(const pc_job *job, const pc_window *window, const stencil *filter,
                   const void *context, char *scratch) {
  const stencil_params *params = job->params;
  const sizes size = find_sizes(job, filter);
  const int64_t channels = pc_channels(job->in[0]);
  driver d; // not cleared, which would take a good part of a small image's time
  d.job = job, d.params = params, d.filter = filter, d.size = size;
  d.band_rows = pc_min(rows_of_band(job, size.step), size.tallest);
  d.state = take_scratch(&scratch, size.kept);
  d.band = (stencil_band){
      .channels = channels, .height = params->height, .width = params->width, .context = context};
  d.row = (stencil_row){.channels = channels,
                        .height = params->height,
                        .width = params->width,
                        .totals = d.state,
                        .work = take_scratch(&scratch, size.work),
                        .context = context};
  // The pointers are listed twice, so that turning the ring only moves where the list starts.
  d.pointers = take_scratch(&scratch, size.pointers);
  for (int64_t k = 0; k < size.ring_rows; k++)
    d.pointers[k] = d.pointers[k + size.ring_rows] = take_scratch(&scratch, size.kept);
  d.constant = take_scratch(&scratch, size.constant);
  if (params->border == PC_CONSTANT) {
    copy_short(d.constant, border_pixel(job), pc_pixel_size(job->in[0]));
    repeat_pixel(d.constant, pc_pixel_size(job->in[0]), size.constant);
  }
  d.widened = take_scratch(&scratch, size.tallest * size.step * size.widened);
  d.results = take_scratch(&scratch, size.tallest * job->outputs * size.results);
  for (int k = 0; k < 2; k++) {
    d.edges[k].patch.pixel = pc_pixel_size(job->in[0]);
    d.edges[k].patch.data = take_scratch(&scratch, size.patch);
    d.edges[k].patch.outside = take_scratch(&scratch, size.outside);
  }
  for (int k = 0; k < job->outputs; k++)
    d.spills[k] = take_scratch(&scratch, size.spill);
  for (int64_t x = window->start[1]; x < window->stop[1]; x += size.tile) {
    cut_tile(&d, x, pc_min(x + size.tile, window->stop[1]));
    run_tile(&d, window->start[0], window->stop[0]);
  }
}

static const stencil *choose(const pc_job *job) {
  const stencil_params *params = job->params;
  const stencil *filter = job->variant;
  while (filter->side && (filter->side != params->height || filter->side != params->width))
    filter++;
  return filter;
}

// Narrower pixels stay far from the ends of the floats that they are widened to.
static bool may_overflow(const pc_job *job, const stencil *filter) {
  return filter->tap && !widens(job, filter);
}

void stencil_prepare(const pc_job *job, pc_needs *needs) {
  const stencil *filter = choose(job);
  needs->scratch = filter->down ? two_pass_scratch(job, filter) : stencil_scratch(job, filter);
  if (may_overflow(job, filter))
    needs->scratch = pc_max(needs->scratch, wide_scratch(job));
}

void stencil_run(const pc_job *job, const pc_window *window) {
  const stencil *filter = choose(job);
  if (may_overflow(job, filter))
    forget_overflows();
  if (filter->down)
    two_pass_apply(job, window, filter);
  else
    stencil_apply(job, window, filter, job, job->scratch);
  if (may_overflow(job, filter) && has_overflowed())
    wide_repair(job, window, &(wide_filter){filter->tap, .halves = filter->halves});
}
