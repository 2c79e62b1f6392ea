// Greedy non-maximum suppression, for each image and class. The boxes are taken by falling score,
// and each is compared with those that were kept, a vector of them at a time. Only as many scores
// are sorted as are likely to be needed.
// Build: 32-byte vectors
#include <math.h>

#include "indexing/ranking.h"
#include "nn/arithmetic.h"

enum { BOXES, SCORES };
enum { TOP, LEFT, BOTTOM, RIGHT, AREA, MEASURES };
enum { FIRST_SURPLUS = 2, GROWTH = 8 }; // how many times as many scores are sorted

typedef struct {
  int64_t centred, has_least_score;
  double most_overlap, least_score;
} suppress_params;

typedef struct {
  float of[MEASURES][F32_LANES];
} box_group;

static void measure(float box[MEASURES], const float *given, bool centred) {
  for (int axis = 0; axis < 2; axis++) {
    const float a = given[axis], b = given[2 + axis];
    box[TOP + axis] = centred ? a - b / 2 : a < b ? a : b;
    box[BOTTOM + axis] = centred ? a + b / 2 : a < b ? b : a;
  }
  box[AREA] = (box[BOTTOM] - box[TOP]) * (box[RIGHT] - box[LEFT]);
}

PC_INLINE vf32 shared_length(const box_group *group, const float box[MEASURES], int axis) {
  const vf32 start = at_least(f32_load(group->of[TOP + axis]), f32_splat(box[TOP + axis]));
  const vf32 end = at_most(f32_load(group->of[BOTTOM + axis]), f32_splat(box[BOTTOM + axis]));
  return at_least(f32_sub(end, start), f32_splat(0));
}

// A box without area, or with NaN, overlaps nothing. So do the unused lanes, which hold zeros.
PC_INLINE bool overlaps(const float box[MEASURES], const box_group *kept, int64_t count,
                        float most) {
  for (; count > 0; count -= F32_LANES, kept++) {
    const vf32 shared = f32_mul(shared_length(kept, box, 0), shared_length(kept, box, 1));
    const vf32 either = f32_sub(f32_plus(f32_load(kept->of[AREA]), box[AREA]), shared);
    if (v_any(f32_gt(f32_div(shared, either), f32_splat(most))))
      return true;
  }
  return false;
}

static int64_t kept_bytes(const pc_job *job) {
  return pc_divide_up(job->out[0]->shape[2], F32_LANES) * sizeof(box_group);
}

PC_FUNCTION(suppress_class, void *context, int64_t task, void *scratch) {
  const pc_job *job = context;
  const suppress_params *params = job->params;
  const int64_t classes = job->in[SCORES]->shape[1], length = job->in[SCORES]->shape[2];
  const int64_t most = job->out[0]->shape[2];
  const float *boxes = (const float *)job->in[BOXES]->data + task / classes * length * 4;
  const float *scores = (const float *)job->in[SCORES]->data + task * length;
  const float least = params->least_score;
  const contest line = {scores, PC_F32, length, true, params->has_least_score ? &least : NULL};
  int32_t *chosen = (int32_t *)job->out[0]->data + task * most;
  box_group *kept = scratch;
  int64_t count = 0, seen = 0;
  for (int64_t wanted = FIRST_SURPLUS * most; count < most; wanted *= GROWTH) {
    int64_t found = pc_min(wanted, length);
    const ranked *best = rank_best(&line, &found, (char *)scratch + kept_bytes(job));
    for (; seen < found && count < most; seen++) {
      const int64_t index = best[seen].index;
      float box[MEASURES];
      measure(box, boxes + 4 * index, params->centred);
      if ((line.bound && isnan(scores[index])) || overlaps(box, kept, count, params->most_overlap))
        continue;
      if (count % F32_LANES == 0)
        kept[count / F32_LANES] = (box_group){0};
      for (int k = 0; k < MEASURES; k++)
        kept[count / F32_LANES].of[k][count % F32_LANES] = box[k];
      chosen[count++] = index;
    }
    if (found < wanted)
      break;
  }
  memset(chosen + count, -1, (most - count) * sizeof *chosen);
}

static void suppress_boxes(const pc_job *job, const pc_window *window) {
  (void)window;
  pc_fork(job, job->out[0]->shape[0] * job->out[0]->shape[1], suppress_class, (void *)job);
}

static void prepare(const pc_job *job, pc_needs *needs) {
  const int64_t length = job->in[SCORES]->shape[2];
  needs->task_scratch = kept_bytes(job) + ranking_scratch(length, length);
}

static const pc_field FIELDS[] = {PC_FIELD(suppress_params, centred),
                                  PC_FIELD(suppress_params, has_least_score),
                                  PC_VARYING_FIELD(suppress_params, most_overlap),
                                  PC_VARYING_FIELD(suppress_params, least_score),
                                  {0}};

PC_KERNELS({"suppress_boxes", suppress_boxes, NULL, FIELDS, sizeof(suppress_params), prepare});
