// A product needs the sweep before it only as far ahead as the matrix reaches. So a thread runs the
// two down its band of rows together, and vectors come from memory once and not twice. The seams,
// which two bands need, are swept first. Sums are kept by chunk and by block, whatever the bands.
//
// Build: 32-byte vectors
#include "sparse/krylov/walk.h"

#include <math.h>

#include "simd/real.h"
#include "sparse/numbers.h"
#include "sparse/shares.h"
#include "sparse/spmv.h"
#include "sparse/spsv.h"

enum { LEAST_BAND = 4 }; // in seams' widths; narrower bands would leave too little to merge

typedef struct {
  const workspace *w;
  const sweep *s; // NULL for a product alone
  chunk_loop *loop;
  const multiplication *p;
  shares blocks;
  int64_t tasks;
} route;

int64_t partials_size(const pc_job *job) {
  const krylov_params *p = job->params;
  const int64_t chunks = job->out[WORK]->shape[1] * parts_of(job) / CHUNK + 1;
  const int64_t blocks = job->in[SLICES + 2]->shape[0];
  return (MOST_SUMS * chunks + 2 * (p->restart + 1) * blocks) * sizeof(scalar);
}

static scalar *partials_of_block(const route *r, int64_t block) {
  return r->w->partials + MOST_SUMS * count_chunks(r->w) + 2 * r->p->count * block;
}

static void add_partials(scalar *sums, int64_t count, const scalar *partials, int64_t items) {
  for (int64_t k = 0; k < count; k++)
    sums[k] = 0;
  for (int64_t item = 0; item < items; item++)
    for (int64_t k = 0; k < count; k++)
      sums[k] += partials[item * count + k];
}

static void fork_unless_alone(route *r, int64_t tasks, pc_task *task) {
  r->tasks = tasks;
  if (tasks == 1)
    task(r, 0, NULL);
  else
    pc_fork(&r->w->job, tasks, task, r);
}

static void sweep_chunks(const route *r, int64_t first, int64_t stop) {
  for (int64_t chunk = first; chunk < stop; chunk++)
    r->loop(r->s, chunk * CHUNK, pc_min((chunk + 1) * CHUNK, r->w->reals),
            partials_of(r->s, chunk));
}

static void sweep_share(void *context, int64_t task, void *scratch) {
  (void)scratch;
  const route *r = context;
  const int64_t chunks = count_chunks(r->w);
  sweep_chunks(r, pc_share(chunks, task, r->tasks), pc_share(chunks, task + 1, r->tasks));
}

static const block_start *blocks_of(const workspace *w) {
  return (const block_start *)w->job.in[SLICES + 2]->data;
}

// How many chunks it takes to hold the columns that the rows before this block can have.
static int64_t chunks_before(const route *r, int64_t block) {
  const int64_t columns = blocks_of(r->w)[block].row + r->w->params->reach;
  return pc_min(pc_divide_up(columns * r->w->parts, CHUNK), count_chunks(r->w));
}

// The seam at the start of a band. There is none at either end of the matrix.
static int64_t seam_stop(const route *r, int64_t band) {
  return band ? chunks_before(r, share_start(&r->blocks, band)) : 0;
}

static int64_t seam_start(const route *r, int64_t band) {
  if (band == r->blocks.tasks)
    return count_chunks(r->w);
  const int64_t row = blocks_of(r->w)[share_start(&r->blocks, band)].row;
  return pc_max((row - r->w->params->reach) * r->w->parts / CHUNK, seam_stop(r, band - 1));
}

static void sweep_seam(void *context, int64_t task, void *scratch) {
  (void)scratch;
  sweep_chunks(context, seam_start(context, task + 1), seam_stop(context, task + 1));
}

PC_FUNCTION(multiply_band, void *context, int64_t band, void *scratch) {
  (void)scratch;
  const route *r = context;
  const workspace *w = r->w;
  const multiplication *p = r->p;
  const sliced a = {(const real *)w->job.in[SLICES]->data,
                    (const int32_t *)w->job.in[SLICES + 1]->data,
                    w->params->conjugated[0] ? -1 : 1};
  const block_start *blocks = blocks_of(w);
  const int64_t *sources = (const int64_t *)w->job.in[SOURCES]->data;
  const int64_t stop = share_start(&r->blocks, band + 1), own = r->s ? seam_start(r, band + 1) : 0;
  int64_t swept = seam_stop(r, band);
  for (int64_t index = share_start(&r->blocks, band); index < stop; index++) {
    const int64_t needed = pc_max(pc_min(chunks_before(r, index + 1), own), swept);
    sweep_chunks(r, swept, needed);
    swept = needed;
    const int64_t start = blocks[index].row * w->parts, end = blocks[index + 1].row * w->parts;
    real *to = vector_of(w, p->to) + start;
    const block_start shared[] = {{blocks[index].word, sources[index], blocks[index].row},
                                  blocks[index + 1]};
    spmv_block(to, &a, shared, vector_of(w, p->from), w->parts);
    for (int64_t k = 0; k < p->count; k++)
      dot_pair(vector_of(w, p->first + k) + start, to, vector_of(w, p->other) + start, end - start,
               partials_of_block(r, index) + 2 * k, w->parts);
  }
}

static void multiply_in_bands(route *r, int64_t bands) {
  const int64_t blocks = r->w->job.in[SLICES + 2]->shape[0] - 1;
  r->blocks = (shares){&blocks_of(r->w)->value,
                       sizeof(block_start) / sizeof(int64_t),
                       BLOCK_ROWS * r->p->count,
                       0,
                       blocks,
                       pc_min(bands, blocks)};
  if (r->s && r->blocks.tasks > 1)
    fork_unless_alone(r, r->blocks.tasks - 1, sweep_seam);
  fork_unless_alone(r, r->blocks.tasks, multiply_band);
  add_partials(r->p->sums, 2 * r->p->count, partials_of_block(r, 0), blocks);
}

void solve_factors(const workspace *w) {
  if (w->params->preconditioner != FACTORED)
    return;
  pc_view z = *w->job.out[X];
  z.data = (char *)vector_of(w, Z);
  for (int which = 0; which < 2; which++) {
    const sparse_params params = {w->params->conjugated[1 + which],
                                  {ldexp(1, w->params->exponents[1 + which])}};
    pc_job job = w->job;
    for (int k = 0; k < 3; k++)
      job.in[k] = w->job.in[FACTORS + 3 * which + k];
    job.params = &params, job.in[3] = job.out[0] = &z;
    spsv(&job, NULL);
  }
}

void multiply(const workspace *w, const multiplication *p) {
  if (p->from == Z)
    solve_factors(w);
  multiply_in_bands(&(route){w, .p = p}, tasks_for(&w->job));
}

// 0 if the product has to wait for the whole sweep.
static int64_t count_bands(const workspace *w, const multiplication *p) {
  if (!p || (p->from == Z && w->params->preconditioner == FACTORED))
    return 0;
  const int64_t seam = 2 * w->params->reach * w->parts + CHUNK;
  const int64_t bands = pc_min(w->reals / (LEAST_BAND * seam), tasks_for(&w->job));
  return bands - bands % w->job.threads;
}

void walk(const sweep *s, chunk_loop *loop, scalar *sums, const multiplication *then) {
  const workspace *w = s->w;
  const int64_t bands = count_bands(w, then);
  route r = {w, s, loop, then};
  if (bands)
    multiply_in_bands(&r, bands);
  else
    fork_unless_alone(&r, pc_min(tasks_for(&w->job), count_chunks(w)), sweep_share);
  if (sums)
    add_partials(sums, s->sums, w->partials, count_chunks(w));
  if (then && !bands)
    multiply(w, then);
}
