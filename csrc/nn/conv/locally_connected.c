// A convolution with its own filters for each output pixel: a product for each, of the images'
// patches and those filters.
#include "nn/geometry.h"
#include "nn/products.h"

enum { X, FILTERS, BIAS };
enum { MOST_IMAGES = 96, MOST_DOTS = 2048 }; // of one product

typedef struct {
  GEOMETRY_MEMBERS;
} parameters;

typedef struct {
  const pc_job *job;
  const pc_window *window;
  int64_t tasks;
} work;

static product shapes_of(const pc_job *job) {
  const int64_t *shape = job->in[FILTERS]->shape, images = job->in[X]->shape[0];
  const int64_t filters = shape[2], terms = shape[3] * shape[4] * shape[5];
  product p = {.a = {NULL, images, terms, terms, 1},
               .b = {NULL, terms, filters, 1, terms},
               .out = {NULL, images, filters, filters, 1},
               .addend = {NULL, images, filters, 0, 1},
               .alpha = 1,
               .beta = 1};
  gemm_choose(&p);
  return p;
}

// One pixel's filters: where they lie if they are dense, and else in `spare`.
static float *filters_at(const pc_view *weights, int64_t y, int64_t x, float *spare) {
  const int64_t *shape = weights->shape, *stride = weights->stride;
  const int64_t row = shape[4] * shape[5] * sizeof(float);
  char *first = pixel_at(weights, y, x, 0);
  if (stride[3] == row && stride[2] == shape[3] * row)
    return (float *)first;
  for (int64_t filter = 0; filter < shape[2]; filter++)
    for (int64_t i = 0; i < shape[3]; i++)
      memcpy((char *)spare + (filter * shape[3] + i) * row,
             first + filter * stride[2] + i * stride[3], row);
  return spare;
}

static void gather_patch(const pc_job *job, float *patch, int64_t image, int64_t y, int64_t x) {
  const parameters *params = job->params;
  const int64_t *shape = job->in[X]->shape, *size = params->size, channels = shape[3];
  const int64_t top = y * params->stride[0] - params->padding[0],
                left = x * params->stride[1] - params->padding[1];
  const int64_t first = pc_max(-left, 0), stop = pc_min(size[1], shape[2] - left);
  if (top < 0 || top + size[0] > shape[1] || stop - first < size[1])
    memset(patch, 0, size[0] * size[1] * channels * sizeof(float));
  for (int64_t i = pc_max(-top, 0); i < pc_min(size[0], shape[1] - top) && first < stop; i++)
    memcpy(patch + (i * size[1] + first) * channels,
           pixel_at(job->in[X], image, top + i, left + first),
           (stop - first) * channels * sizeof(float));
}

// For a single image, the driver of gemv reads the filters faster.
static bool suits_gemv(const pc_job *job, const product *p) {
  return job->in[X]->shape[0] == 1 && p->b.rows > 0 && p->b.rows <= BLOCK_ALONG &&
         p->b.columns <= MOST_DOTS;
}

static void multiply_patch(const product *p, float *sums) {
  const int64_t terms = p->b.rows, filters = p->b.columns;
  const line_block block = {p->b.data, p->a.data, filters, terms, terms, 1, 1};
  fold_block(FOLD_DOT, order_along(FOLD_DOT, terms), &block, sums);
  for (int64_t i = 0; p->addend.data && i < filters; i += REAL_LANES) {
    const float *bias = p->addend.data + i;
    const vf32 some = i + REAL_LANES <= filters ? f32_load(bias) : load_part(bias, filters - i);
    f32_store(sums + i, f32_add(f32_load(sums + i), some));
  }
  memcpy(p->out.data, sums, filters * sizeof(float));
}

static void make_pixels(void *context, int64_t index, void *scratch) {
  const work *w = context;
  const pc_job *job = w->job;
  const pc_view *out = job->out[0];
  const int64_t *start = w->window->start, *stop = w->window->stop, width = out->shape[2];
  const int64_t pixels = (stop[1] - start[1]) * width;
  product p = shapes_of(job);
  float *spare = (float *)((char *)scratch + GEMM_SCRATCH);
  p.a.data = spare + p.b.rows * p.b.columns;
  p.out.row_step = out->stride[0] / (int64_t)sizeof(float);
  for (int64_t n = pc_share(pixels, index, w->tasks); n < pc_share(pixels, index + 1, w->tasks);
       n++) {
    const int64_t y = start[1] + n / width, x = n % width;
    if (job->packed)
      p.packed = (const float *)job->packed + (y * width + x) * gemm_packed_size(p.b);
    p.b.data = filters_at(job->in[FILTERS], y, x, spare);
    p.addend.data = job->inputs > BIAS ? pixel_at(job->in[BIAS], y, x, 0) : NULL;
    for (int64_t image = start[0]; image < stop[0]; image += MOST_IMAGES) {
      p.a.rows = p.out.rows = p.addend.rows = pc_min(stop[0] - image, MOST_IMAGES);
      for (int64_t i = 0; i < p.a.rows; i++)
        gather_patch(job, element(p.a, i, 0), image + i, y, x);
      p.out.data = pixel_at(out, image, y, x);
      if (suits_gemv(job, &p))
        multiply_patch(&p, scratch);
      else
        gemm_serial(&p, scratch);
    }
  }
}

PC_FUNCTION(locally_connected, const pc_job *job, const pc_window *window) {
  const int64_t pixels = (window->stop[1] - window->start[1]) * job->out[0]->shape[2];
  work w = {job, window, pc_min(pixels, 4 * job->threads)};
  if (pc_size(job->out[0]))
    pc_fork(job, w.tasks, make_pixels, &w);
}

static void prepare(const pc_job *job, pc_needs *needs) {
  const pc_view *weights = job->in[FILTERS];
  const product p = shapes_of(job);
  const int64_t rows = p.b.columns + pc_min(p.a.rows, MOST_IMAGES);
  needs->task_scratch = GEMM_SCRATCH + rows * p.b.rows * sizeof(float);
  if (weights->constant && p.method == GEMM_TILES && !suits_gemv(job, &p))
    needs->packed = weights->shape[0] * weights->shape[1] * gemm_packed_size(p.b) * sizeof(float);
}

static void pack(const pc_job *job, void *packed) {
  const pc_view *weights = job->in[FILTERS];
  matrix b = shapes_of(job).b;
  for (int64_t n = 0; n < weights->shape[0] * weights->shape[1]; n++) {
    b.data = (float *)weights->data + n * b.rows * b.columns; // a constant is dense
    gemm_pack((float *)packed + n * gemm_packed_size(b), b);
  }
}

static const pc_field fields[] = {GEOMETRY_FIELDS(parameters), {0}};

PC_KERNELS({"locally_connected", locally_connected, NULL, fields, sizeof(parameters), prepare,
            pack});
