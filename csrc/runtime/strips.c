#include "runtime/strips.h"

#include <math.h>
#include <stdatomic.h>
#include <string.h>

#include "platform/memory.h"
#include "runtime/batch.h"
#include "runtime/crowding.h"
#include "runtime/pass.h"
#include "runtime/pool.h"
#include "runtime/tapering.h"
#include "runtime/views.h"

enum {
  USUAL_CACHE = 512 << 10, // the level 2 cache counts as half to twice this; a larger one is shared
  CACHE_SIXTEENTHS = 5,    // that all buffers together take, so that inputs and outputs fit too
  FEWEST_STRIPS = 16,      // so that buffers are small beside the arrays that they stand for
  MOST_STRIPS = 1 << 16,
  ROWS_PER_REACH = 3,       // a stencil starts afresh in each strip, so strips are taller than it
  TALL_ROWS_PER_REACH = 12, // and this much taller, as far as the whole cache allows
  LEAST_SUMMARY_RATIO = 8,  // an input this much larger than the buffers is what must stay cached
};

// Bands are cut at each run, for the threads that it has. They may start inside a strip.
enum {
  PARTS = 1 << 10, // of a strip, in which places are counted
  // More bands even out a late start, but each makes its halo again.
  BANDS_PER_THREAD = 4,
  ROWS_PER_HALO = 16, // of a band, unless there would be fewer than FEWEST_BANDS
  FEWEST_BANDS = 8,
};

typedef struct {
  int64_t start, stop;
} range;

static const pc_view *first_output(const pc_program *program, const pc_pass *pass) {
  return &program->slots[pass->out[0]].view;
}

static range parts_of_strip(int64_t index) { return (range){index * PARTS, (index + 1) * PARTS}; }

// The rows that some parts take of a pass whose results leave the stage.
static range rows_of(const pc_program *program, const pc_stage *stage, const pc_pass *pass,
                     range parts) {
  const int64_t height = first_output(program, pass)->shape[0], step = pass->steps[0];
  const int64_t granules = pc_divide_up(height, step), all = stage->strips * PARTS;
  return (range){pc_share(granules, parts.start, all) * step,
                 pc_min(pc_share(granules, parts.stop, all) * step, height)};
}

static pc_box with_rows(pc_box box, range rows) {
  box.start[0] = pc_max(box.start[0], rows.start);
  box.stop[0] = pc_min(box.stop[0], rows.stop);
  return box;
}

static pc_box take_wanted(const pc_program *program, const pc_pass *pass, pc_box *wanted) {
  const pc_box box = pc_box_to_make(program, pass, wanted);
  for (int i = 0; i < pass->outputs; i++)
    wanted[pass->out[i]] = (pc_box){0};
  return box;
}

static int64_t cache_size(void) {
  static _Atomic int64_t known; // asking is slow in a virtual machine
  if (!known) {
    const int64_t stated = pc_level2_cache();
    known = stated ? pc_clamp(stated, USUAL_CACHE / 2, USUAL_CACHE * 2) : USUAL_CACHE;
  }
  return known;
}

static int64_t count_strips(const pc_program *program, const pc_stage *stage) {
  int64_t bytes = 0, summed = 0, most = MOST_STRIPS, tall = MOST_STRIPS;
  for (const pc_pass *pass = stage->passes; pass < stage->passes + stage->count; pass++) {
    for (int i = 0; i < pass->outputs && pass->in_strips; i++) {
      const pc_view *view = &program->slots[pass->out[i]].view;
      bytes += view->shape[0] * view->stride[0];
    }
    for (int i = 0; i < pass->inputs && pass->in_strips; i++) {
      const pc_view *view = &program->slots[pass->in[i]].view;
      if (pass->reach[i][0].size == 1 && pass->reach[i][0].step == 1)
        summed = pc_max(summed, pc_size(view) * view->itemsize);
    }
    const int64_t height = first_output(program, pass)->shape[0];
    const int64_t reach = 1 + pc_rows_repeated(pass);
    most = pc_min(most, height / (ROWS_PER_REACH * reach));
    tall = reach > 1 ? pc_min(tall, height / (TALL_ROWS_PER_REACH * reach)) : tall;
  }
  bytes = summed > LEAST_SUMMARY_RATIO * bytes ? summed : bytes;
  const int64_t cache = cache_size();
  const int64_t cached = pc_clamp(tall, bytes / cache, bytes / (cache / 16 * CACHE_SIXTEENTHS));
  const int64_t strips = pc_clamp(pc_max(cached, FEWEST_STRIPS), 1, pc_max(most, 1));
  if (strips <= pc_max(tall, FEWEST_STRIPS))
    return strips;
  // A stencil also starts afresh where a band cuts a strip. The usual thread counts then cut none.
  return pc_min(strips + FEWEST_STRIPS / 2, most) / FEWEST_STRIPS * FEWEST_STRIPS;
}

// What one thread keeps while it works down a band of strips.
typedef struct {
  const pc_view **views; // for each slot
  pc_view *strips;       // for each slot
  pc_box *wanted;        // for each slot
  pc_box *fresh;         // for each pass: what it makes of this strip
  range *held;           // for each pass: the rows in its buffers
  range taken;           // of the parts
} band;

static int64_t band_size(const pc_program *program, const pc_stage *stage) {
  const int64_t slot = sizeof(pc_view *) + sizeof(pc_view) + sizeof(pc_box);
  const int64_t pass = sizeof(pc_box) + sizeof(range);
  return pc_round_up(program->slot_count * slot + stage->count * pass, PC_ALIGNMENT);
}

int64_t pc_prepare_strips(pc_program *program, pc_stage *stage, pc_box *wanted) {
  stage->strips = count_strips(program, stage);
  for (int64_t index = 0; index < stage->strips; index++)
    for (int k = stage->count - 1; k >= 0; k--) {
      pc_pass *pass = &stage->passes[k];
      pc_window whole;
      pc_whole_window(&whole, first_output(program, pass));
      const pc_box box =
          pass->in_strips
              ? take_wanted(program, pass, wanted)
              : with_rows(pc_box_of(&whole), rows_of(program, stage, pass, parts_of_strip(index)));
      pass->strip_rows = pc_max(pass->strip_rows, box.stop[0] - box.start[0]);
      pc_want_inputs(program, pass, box, wanted);
    }
  int64_t size = band_size(program, stage), kernels = 0;
  for (const pc_pass *pass = stage->passes; pass < stage->passes + stage->count; pass++) {
    for (int i = 0; i < pass->outputs && pass->in_strips; i++) {
      pc_slot *slot = &program->slots[pass->out[i]];
      slot->offset = size;
      size += pc_round_up(pass->strip_rows * slot->view.stride[0], PC_ALIGNMENT);
    }
    kernels = pc_max(kernels, pc_pass_scratch(pass));
    if (!strcmp(pass->kernel->name, "copy") && pass->out[0] < program->operand_count)
      program->slots[pass->in[0]].copy = pass;
  }
  stage->kernel_scratch = size;
  return size + kernels;
}

typedef struct {
  const pc_program *program;
  const pc_stage *stage;
  const pc_view *const *views;
  const pc_window *windows; // of the stage's passes
  const pc_run *run;
  range parts;        // that meet the window
  int64_t ways, each; // threads that the bands are cut for, and bands for each
} work;

static band open_band(const work *all, int64_t index, char *scratch) {
  const pc_program *program = all->program;
  band own = {.views = (const pc_view **)scratch};
  own.strips = (pc_view *)(own.views + program->slot_count);
  own.wanted = (pc_box *)(own.strips + program->slot_count);
  own.fresh = own.wanted + program->slot_count;
  own.held = (range *)(own.fresh + all->stage->count);
  const int64_t count = all->parts.stop - all->parts.start;
  own.taken = (range){all->parts.start + pc_tapered_share(count, index, all->ways, all->each),
                      all->parts.start + pc_tapered_share(count, index + 1, all->ways, all->each)};
  memcpy(own.views, all->views, program->slot_count * sizeof(pc_view *));
  memset(own.wanted, 0, program->slot_count * sizeof(pc_box));
  for (int k = 0; k < all->stage->count; k++) {
    const pc_pass *pass = &all->stage->passes[k];
    own.held[k] = (range){0};
    for (int i = 0; i < pass->outputs && pass->in_strips; i++) {
      const int slot = pass->out[i];
      own.strips[slot] = program->slots[slot].view;
      own.strips[slot].data = scratch + program->slots[slot].offset;
      own.views[slot] = &own.strips[slot];
    }
  }
  return own;
}

static bool has_layout(const pc_view *view, const pc_view *dense) {
  return view->ndim == dense->ndim &&
         !memcmp(view->stride, dense->stride, dense->ndim * sizeof(int64_t));
}

// Rows that this band would copy to an output are made there instead. NULL for any others.
static char *place_in_output(const work *all, const band *own, const pc_slot *slot, range rows) {
  const pc_pass *copy = slot->copy;
  if (!copy || !has_layout(all->views[copy->out[0]], &slot->view))
    return NULL;
  const pc_window *window = &all->windows[copy - all->stage->passes];
  for (int axis = 1; axis < window->ndim; axis++)
    if (window->stop[axis] - window->start[axis] != slot->view.shape[axis])
      return NULL;
  const range taken = rows_of(all->program, all->stage, copy, own->taken);
  const bool is_own = rows.start >= pc_max(taken.start, window->start[0]) &&
                      rows.stop <= pc_min(taken.stop, window->stop[0]);
  return is_own ? pc_row(all->views[copy->out[0]], rows.start) : NULL;
}

// Moves the rows that are needed again to the top of the buffers. Returns those still to make.
static range slide(const work *all, const band *own, int k, pc_box needed, char *scratch) {
  if (pc_box_is_empty(needed))
    return (range){0};
  const pc_pass *pass = &all->stage->passes[k];
  range *held = &own->held[k];
  const int64_t start = needed.start[0];
  const int64_t kept = start >= held->start ? pc_max(held->stop - start, 0) : 0;
  *held = (range){start, pc_max(start + kept, needed.stop[0])};
  for (int i = 0; i < pass->outputs; i++) {
    const pc_slot *slot = &all->program->slots[pass->out[i]];
    pc_view *strip = &own->strips[pass->out[i]];
    char *in_output = place_in_output(all, own, slot, *held);
    char *top = in_output ? in_output : scratch + slot->offset;
    if (kept && top != pc_row(strip, start))
      memmove(top, pc_row(strip, start), kept * strip->stride[0]);
    strip->data = top, strip->first_row = start;
  }
  return (range){start + kept, held->stop};
}

// A view moves with the strip that it looks into.
static void follow_base(const pc_program *program, const band *own, int slot) {
  const pc_slot *view = &program->slots[slot];
  if (!view->cut)
    return;
  follow_base(program, own, view->base);
  pc_locate_view(&own->strips[slot], view, own->views[view->base]);
  own->views[slot] = &own->strips[slot];
}

// The parts lie in one strip, so the buffers hold what they need.
static void run_strip(const work *all, const band *own, range parts, char *scratch) {
  const pc_stage *stage = all->stage;
  for (int k = stage->count - 1; k >= 0; k--) {
    const pc_pass *pass = &stage->passes[k];
    const range rows =
        pass->in_strips ? slide(all, own, k, take_wanted(all->program, pass, own->wanted), scratch)
                        : rows_of(all->program, stage, pass, parts);
    own->fresh[k] = with_rows(pc_box_of(&all->windows[k]), rows);
    pc_want_inputs(all->program, pass, own->fresh[k], own->wanted);
  }
  for (int k = 0; k < stage->count; k++) {
    if (pc_box_is_empty(own->fresh[k]))
      continue;
    pc_window window = all->windows[k];
    pc_fit_window(&window, own->fresh[k]);
    for (int i = 0; i < stage->passes[k].inputs; i++)
      follow_base(all->program, own, stage->passes[k].in[i]);
    pc_job job;
    pc_make_job(&job, all->program, stage->passes - all->program->passes + k, all->run, own->views);
    job.scratch = scratch + stage->kernel_scratch;
    pc_run_kernel(&stage->passes[k], &job, &window);
  }
}

static void run_band(void *context, int64_t index, void *scratch) {
  const work *all = context;
  const band own = open_band(all, index, scratch);
  for (int64_t start = own.taken.start, stop; start < own.taken.stop; start = stop) {
    stop = pc_min(parts_of_strip(start / PARTS).stop, own.taken.stop);
    run_strip(all, &own, (range){start, stop}, scratch);
  }
}

static bool meets_window(const work *all, range parts) {
  for (int k = 0; k < all->stage->count; k++) {
    const pc_pass *pass = &all->stage->passes[k];
    if (!pass->in_strips &&
        !pc_box_is_empty(
            with_rows(pc_box_of(&all->windows[k]), rows_of(all->program, all->stage, pass, parts))))
      return true;
  }
  return false;
}

// Drops the parts at both ends that have no rows in the window.
static void trim_to_window(work *all) {
  range *parts = &all->parts;
  for (int64_t step = MOST_STRIPS * PARTS; step; step /= 2) {
    if (step <= parts->stop - parts->start &&
        !meets_window(all, (range){parts->start, parts->start + step}))
      parts->start += step;
    if (step <= parts->stop - parts->start &&
        !meets_window(all, (range){parts->stop - step, parts->stop}))
      parts->stop -= step;
  }
}

static void count_bands(work *all, int threads) {
  // A pass makes the rows again that later ones reach, and takes a while to start its own stencil.
  int64_t rows = 0, reached = 0;
  double cost = 1, repeated = 0;
  for (int k = all->stage->count - 1; k >= 0; k--) {
    const pc_pass *pass = &all->stage->passes[k];
    rows = pc_max(rows, all->windows[k].stop[0] - all->windows[k].start[0]);
    cost += pass->cost, repeated += pass->cost * (reached + pc_rows_repeated(pass) / 2.0);
    reached += pc_rows_repeated(pass);
  }
  const int64_t halo = (int64_t)ceil(repeated / cost); // in rows of the whole stage
  const int64_t each = pc_clamp(rows / (threads * ROWS_PER_HALO * halo + 1),
                                pc_divide_up(FEWEST_BANDS, threads), BANDS_PER_THREAD);
  // A band that is hardly taller than its halo would only repeat its neighbours' work.
  const int64_t most = pc_max(rows / pc_max(2 * halo, 1), 1);
  all->ways = pc_min(threads, most), all->each = pc_min(each, most / all->ways);
}

void pc_run_strips(const pc_program *program, const pc_stage *stage, const pc_run *run,
                   const pc_view *const *views, const pc_window *windows, char *scratch) {
  const int64_t first = stage->passes - program->passes;
  work all = {program, stage, views, windows + first, run, {0, stage->strips * PARTS}, 1, 1};
  if (run->window)
    trim_to_window(&all);
  double cost = 0;
  int64_t kernels = 0;
  for (int k = 0; k < stage->count; k++) {
    kernels = pc_max(kernels, pc_pass_scratch(&stage->passes[k]));
    cost += pc_pass_cost(&stage->passes[k], views[stage->passes[k].out[0]], &all.windows[k]);
  }
  const int threads = pc_threads_for(cost);
  if (threads > 1)
    count_bands(&all, pc_threads_worth_a_halo(threads));
  pc_pool_run(threads, all.ways * all.each, run_band, &all, scratch,
              stage->kernel_scratch + kernels);
}
