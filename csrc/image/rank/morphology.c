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

// That of the whole square, or 0 if this size has no outlines.
static outline square_outline(const morphology *m) {
  const int radius = m->height / 2;
  if (m->height != m->width || m->height % 2 == 0 || radius > LARGEST_RADIUS)
    return 0;
  return radius * (0x11111 >> 4 * (LARGEST_RADIUS - radius));
}

// With any pixel outside the image, an outline also covers the nearest one inside. So a
// replicated border changes none of its extremes.
static pc_job as_stencil(const pc_job *job, stencil_params *params) {
  const morphology_params *own = job->params;
  *params = (stencil_params){.height = own->height, .width = own->width, .border = PC_REPLICATE};
  pc_job replicating = *job;
  replicating.params = params, replicating.inputs = 1;
  return replicating;
}

static void prepare(const pc_job *job, pc_needs *needs) {
  const morphology m = describe(job);
  needs->scratch = pc_max(rectangle_scratch(&m), job->inputs > 1 ? footprint_scratch(&m) : 0);
  if (square_outline(&m)) {
    stencil_params params;
    const pc_job replicating = as_stencil(job, &params);
    const stencil filter = outline_filter(m.folds->by, square_outline(&m));
    needs->scratch = pc_max(needs->scratch, stencil_scratch(&replicating, &filter));
  }
}

static void run(const pc_job *job, const pc_window *window) {
  const morphology m = describe(job);
  const bool is_whole = job->inputs == 1 || is_rectangle(job->in[1]);
  const outline square = square_outline(&m);
  const stencil filter =
      outline_filter(m.folds->by, is_whole || !square ? square : outline_of(job->in[1]));
  if (filter.band) {
    stencil_params params;
    const pc_job replicating = as_stencil(job, &params);
    stencil_apply(&replicating, window, &filter, NULL, job->scratch);
  } else if (is_whole) {
    fold_rectangle(&m, window, job->scratch);
  } else {
    const morphology_params *params = job->params;
    fold_footprint(&m, job->in[1], params->mirrored, window, job->scratch);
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
