// activation(convolution + bias + residual). The whole shape chooses the method.
#include "nn/conv.h"

static const pc_field fields[] = {
    GEOMETRY_FIELDS(conv_params),        ACTIVATION_FIELDS(conv_params),
    PC_FIELD(conv_params, groups),       PC_FIELD(conv_params, has_bias),
    PC_FIELD(conv_params, has_residual), {0}};

// Larger tiles need fewer products but more weights, which few pixels cannot pay for.
static conv_form form_for(const conv_params *p, const pc_view *x, const pc_view *out) {
  for (int axis = 0; axis < 2; axis++)
    if (p->size[axis] != 3 || p->stride[axis] != p->stride[0] || p->dilation[axis] != 1)
      return DIRECT;
  if (p->stride[0] > 2 || p->groups != 1 || x->shape[3] < 8 || out->shape[3] < 8)
    return DIRECT;
  const int64_t images = out->shape[0], height = out->shape[1], width = out->shape[2];
  const int64_t large = images * pc_divide_up(height, 4) * pc_divide_up(width, 4);
  const int64_t small = images * pc_divide_up(height, 2) * pc_divide_up(width, 2);
  if (p->stride[0] == 2) {
    const int64_t pixels = images * height * width;
    if (x->shape[3] < 16 || out->shape[3] < 24 || small < 9)
      return DIRECT;
    return large >= 12 && 81 * large < 25 * small ? LARGE_STRIDED
           : 25 * small < 9 * pixels              ? SMALL_STRIDED
                                                  : DIRECT;
  }
  if (large >= 12 && 36 * large < 16 * small)
    return LARGE_TILES;
  return small >= 9 && height > 1 && width > 1 ? SMALL_TILES : DIRECT;
}

static convolution convolution_of(const pc_job *job) {
  const conv_params *p = job->params;
  return (convolution){p,
                       job->in[X],
                       job->in[FILTERS],
                       p->has_residual ? job->in[job->inputs - 1] : NULL,
                       job->out[0],
                       p->has_bias ? (const float *)job->in[BIAS]->data : NULL,
                       job->packed,
                       .form = form_for(p, job->in[X], job->out[0])};
}

static const conv_method *method_of(const convolution *c) {
  return c->form == DIRECT ? &direct_method : &winograd_method;
}

static void prepare(const pc_job *job, pc_needs *needs) {
  const convolution c = convolution_of(job);
  const int64_t packed = method_of(&c)->packed_size(&c) * sizeof(float);
  needs->task_scratch = method_of(&c)->task_scratch(&c) * sizeof(float);
  needs->packing = c.params->groups * 8 + c.form;
  *(c.weights->constant ? &needs->packed : &needs->scratch) = packed;
}

static void pack(const pc_job *job, void *packed) {
  const convolution c = convolution_of(job);
  for (int64_t piece = 0; piece < method_of(&c)->pieces(&c); piece++)
    method_of(&c)->pack_piece(&c, piece, packed);
}

static void pack_afresh(void *context, int64_t piece, void *scratch) {
  (void)scratch;
  const convolution *c = context;
  method_of(c)->pack_piece(c, piece, (float *)c->packed);
}

static void conv2d(const pc_job *job, const pc_window *window) {
  convolution c = convolution_of(job);
  c.first_image = window->start[0], c.images = window->stop[0] - window->start[0];
  c.top = window->start[1], c.bottom = window->stop[1];
  if (!c.packed) {
    c.packed = job->scratch;
    pc_fork(job, method_of(&c)->pieces(&c), pack_afresh, &c);
  }
  method_of(&c)->run(job, &c);
}

PC_KERNELS({"conv2d", conv2d, NULL, fields, sizeof(conv_params), prepare, pack});
