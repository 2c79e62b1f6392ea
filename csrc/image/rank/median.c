// Chooses the median's method. They all give the same bytes.
#include "image/rank/median.h"

#include "image/rank/keys.h"

static const stencil *filter_for(const pc_job *job) {
  const pc_dtype type = *(const pc_dtype *)job->variant;
  const stencil *network = network_filter(type, side_of(job));
  return network ? network : bisecting_filter(type, side_of(job));
}

static void prepare(const pc_job *job, pc_needs *needs) {
  const stencil *filter = filter_for(job);
  needs->scratch = filter                      ? stencil_scratch(job, filter)
                   : job->in[0]->itemsize == 1 ? histogram_median_scratch(job)
                                               : sorted_median_scratch(job);
}

static void run(const pc_job *job, const pc_window *window) {
  const stencil *filter = filter_for(job);
  if (filter)
    stencil_apply(job, window, filter, NULL, job->scratch);
  else if (job->in[0]->itemsize == 1)
    histogram_median(job, window);
  else
    sorted_median(job, window);
}

#define KERNEL(suffix, type)                                                                       \
  {"median_" #suffix,      run,    &(const pc_dtype){type}, stencil_fields,                        \
   sizeof(stencil_params), prepare},

PC_KERNELS(FOR_EACH_TYPE(KERNEL){"median_b8", run, &(const pc_dtype){PC_U8}, stencil_fields,
                                 sizeof(stencil_params), prepare});
