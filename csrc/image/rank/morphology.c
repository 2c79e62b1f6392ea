// Erosion and dilation. A second input is the footprint; without one it is a whole rectangle.
#include "image/rank/morphology.h"

static morphology describe(const pc_job *job) {
  const morphology_params *params = job->params;
  const order *by = job->variant;
  return (morphology){job->in[0],
                      job->out[0],
                      folds_for(by->type, by->end),
                      params->height,
                      params->width,
                      (params->height - params->mirrored) / 2,
                      (params->width - params->mirrored) / 2,
                      pc_pixel_size(job->in[0])};
}

static const stencil *square_of(const morphology *m) {
  return m->height == m->width ? square_filter(m->folds->by, m->height) : NULL;
}

// A square holds its anchor, so a replicated border changes none of its extremes.
static pc_job as_stencil(const pc_job *job, const morphology *m, stencil_params *params) {
  *params = (stencil_params){.height = m->height, .width = m->width, .border = PC_REPLICATE};
  pc_job square = *job;
  square.params = params, square.inputs = 1;
  return square;
}

static void prepare(const pc_job *job, pc_needs *needs) {
  const morphology m = describe(job);
  stencil_params params;
  const pc_job square = as_stencil(job, &m, &params);
  needs->scratch = square_of(&m) ? stencil_scratch(&square, square_of(&m)) : rectangle_scratch(&m);
  if (job->inputs > 1)
    needs->scratch = pc_max(needs->scratch, footprint_scratch(&m));
}

static void run(const pc_job *job, const pc_window *window) {
  const morphology m = describe(job);
  const stencil *filter = square_of(&m);
  if (job->inputs > 1 && !is_rectangle(job->in[1])) {
    const morphology_params *params = job->params;
    fold_footprint(&m, job->in[1], params->mirrored, window, job->scratch);
  } else if (filter) {
    stencil_params params;
    const pc_job square = as_stencil(job, &m, &params);
    stencil_apply(&square, window, filter, NULL, job->scratch);
  } else {
    fold_rectangle(&m, window, job->scratch);
  }
}

static const pc_field fields[] = {PC_FIELD(morphology_params, height),
                                  PC_FIELD(morphology_params, width),
                                  PC_FIELD(morphology_params, mirrored),
                                  {0}};

#define KERNEL(name, type, end)                                                                    \
  {name, run, &(const order){type, end}, fields, sizeof(morphology_params), prepare}
#define BOTH(suffix, type)                                                                         \
  KERNEL("erode_" #suffix, type, LEAST), KERNEL("dilate_" #suffix, type, GREATEST),

PC_KERNELS(FOR_EACH_TYPE(BOTH) KERNEL("erode_b8", PC_U8, LEAST),
           KERNEL("dilate_b8", PC_U8, GREATEST));
