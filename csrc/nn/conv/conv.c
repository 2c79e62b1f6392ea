// activation(convolution + bias + residual), and the transposed convolution. The whole shape
// chooses the method.
//
// Build: no scheduling
#include "nn/conv/conv.h"

static const pc_field fields[] = {
    GEOMETRY_FIELDS(conv_params),        ACTIVATION_FIELDS(conv_params),
    PC_FIELD(conv_params, groups),       PC_FIELD(conv_params, has_bias),
    PC_FIELD(conv_params, has_residual), {0}};

static int64_t count_tiles(const pc_view *out, int64_t side) {
  return out->shape[0] * pc_divide_up(out->shape[1], side) * pc_divide_up(out->shape[2], side);
}

// With a stride of 2, each phase of the input meets half of the taps along each axis.
static conv_form folded_form(int64_t size, const pc_view *x, const pc_view *out) {
  const conv_form form = size == 4 ? TWO_TAPS : size <= 6 ? LARGE_TILES : FOUR_TAPS;
  const int64_t tiles = count_tiles(out, tile_of(form)), channels = x->shape[3],
                filters = out->shape[3];
  const int64_t pixels = count_tiles(out, 1), terms = 4 * side_of(form) * side_of(form);
  const bool is_deep = size >= 7 ? channels >= 2 : channels >= 8;
  return is_deep && filters >= 24 && tiles >= 12 && 3 * terms * tiles < 2 * size * size * pixels
             ? form
             : DIRECT;
}

// Filters of twice the stride give each phase of the output two taps along each axis.
static conv_form transposed_form(const conv_params *p, const pc_view *x, const pc_view *out) {
  const int64_t stride = p->stride[0];
  if (stride < 2 || p->stride[1] != stride || p->size[0] != 2 * stride ||
      p->size[1] != 2 * stride || x->shape[3] < 16 || out->shape[3] < 24)
    return DIRECT;
  const int64_t tiles = out->shape[0] * pc_divide_up(out->shape[1] + p->padding[0], 3 * stride) *
                        pc_divide_up(out->shape[2] + p->padding[1], 3 * stride);
  return tiles >= 12 && 5 * tiles < count_tiles(x, 1) ? TWO_TAPS : DIRECT;
}

// For filters that lie along one axis. A dilation makes a tile longer, and a line must have
// several.
static conv_form line_form(const conv_params *p, const pc_view *x, const pc_view *out) {
  enum { MOST_DILATION = 32, MOST_LINE_TAPS = 32, FEWEST_PIXELS = 48 };
  const int along = p->size[0] == 1, across = !along;
  const int64_t taps = p->size[along], dilation = p->dilation[along];
  const bool is_plain = p->groups == 1 && p->stride[0] == 1 && p->stride[1] == 1 &&
                        !p->padding[across] && !p->padding[across + 2];
  return is_plain && taps >= 3 && taps <= MOST_LINE_TAPS && dilation <= MOST_DILATION &&
                 x->shape[3] >= 16 && out->shape[3] >= 16 &&
                 out->shape[1 + along] >= pc_max(FEWEST_PIXELS, 16 * dilation)
             ? LINE_TILES
             : DIRECT;
}

// Larger tiles need fewer products but more weights, which few pixels cannot pay for.
static conv_form form_for(const conv_params *p, const pc_view *x, const pc_view *out) {
  if (p->size[0] == 1 || p->size[1] == 1)
    return line_form(p, x, out);
  for (int axis = 0; axis < 2; axis++)
    if (p->size[axis] != p->size[0] || p->stride[axis] != p->stride[0] || p->dilation[axis] != 1 ||
        p->groups != 1)
      return DIRECT;
  if (p->stride[0] == 2 && p->size[0] >= 4 && p->size[0] <= 8)
    return folded_form(p->size[0], x, out);
  if (p->size[0] != 3 || p->stride[0] > 2 || x->shape[3] < 8 || out->shape[3] < 8)
    return DIRECT;
  const int64_t large = count_tiles(out, 4), small = count_tiles(out, 2),
                pixels = count_tiles(out, 1);
  if (p->stride[0] == 2) {
    if (x->shape[3] < 16 || out->shape[3] < 24 || small < 9)
      return DIRECT;
    return large >= 12 && 81 * large < 25 * small ? LARGE_STRIDED
           : 25 * small < 9 * pixels              ? SMALL_STRIDED
                                                  : DIRECT;
  }
  if (large >= 12 && 36 * large < 16 * small)
    return LARGE_TILES;
  return small >= 9 && out->shape[1] > 1 && out->shape[2] > 1 ? SMALL_TILES : DIRECT;
}

static convolution convolution_of(const pc_job *job) {
  const conv_params *p = job->params;
  const bool is_transposed = job->variant;
  return (convolution){p,
                       job->in[X],
                       job->in[FILTERS],
                       p->has_residual ? job->in[job->inputs - 1] : NULL,
                       job->out[0],
                       p->has_bias ? (const float *)job->in[BIAS]->data : NULL,
                       job->packed,
                       .form =
                           (is_transposed ? transposed_form : form_for)(p, job->in[X], job->out[0]),
                       is_transposed};
}

static const conv_method *method_of(const convolution *c) {
  return c->form == LINE_TILES ? &line_method
         : c->form != DIRECT   ? &winograd_method
         : c->is_transposed    ? &transposed_method
                               : &direct_method;
}

static int64_t packed_bytes(const convolution *c) {
  return pc_round_up(method_of(c)->packed_size(c) * sizeof(float), PC_ALIGNMENT);
}

// Weights that are packed at each run come first in the scratch.
static void prepare(const pc_job *job, pc_needs *needs) {
  convolution c = convolution_of(job);
  const conv_method *method = method_of(&c);
  c.images = c.out->shape[0], c.bottom = c.out->shape[1];
  needs->task_scratch = method->task_scratch(&c) * sizeof(float);
  needs->packing = c.params->groups * 8 + c.form;
  *(c.weights->constant ? &needs->packed : &needs->scratch) = packed_bytes(&c);
  if (method->shared_scratch)
    needs->scratch += method->shared_scratch(&c) * sizeof(float);
}

static void pack_piece(void *context, int64_t piece, void *scratch) {
  (void)scratch;
  const convolution *c = context;
  method_of(c)->pack_piece(c, piece, (float *)c->packed);
}

static void pack(const pc_job *job, void *packed) {
  convolution c = convolution_of(job);
  c.packed = packed;
  pc_fork(job, method_of(&c)->pieces(&c), pack_piece, &c);
}

static void conv2d(const pc_job *job, const pc_window *window) {
  convolution c = convolution_of(job);
  c.first_image = window->start[0], c.images = window->stop[0] - window->start[0];
  c.top = window->start[1], c.bottom = window->stop[1];
  if (!pc_size(c.out))
    return;
  const int64_t own = c.packed ? 0 : packed_bytes(&c);
  c.shared = job->needs->scratch > own ? (float *)((char *)job->scratch + own) : NULL;
  if (!c.packed) {
    c.packed = job->scratch;
    pack(job, job->scratch);
  }
  method_of(&c)->run(job, &c);
}

PC_KERNELS({"conv2d", conv2d, NULL, fields, sizeof(conv_params), prepare, pack},
           {"deconv2d", conv2d, &transposed_method, fields, sizeof(conv_params), prepare, pack});
