// A copy of a dense table, with some entries replaced or combined with updates. Each thread owns a
// range of entries and goes through all places in order, so repeated ones have one outcome.
#include "indexing/combine.h"
#include "indexing/entries.h"

enum { TABLE, PLACES, UPDATES };
// Each thread reads all places, which pays only if there are this many bytes to move for each.
enum { BYTES_PER_SHARED_PLACE = 64 };

typedef struct {
  int64_t function;
} scatter_params;

static int64_t count_parts(const pc_job *job) {
  const int64_t moved =
      (pc_size(job->in[TABLE]) + pc_size(job->in[UPDATES])) * job->out[0]->itemsize;
  return moved >= BYTES_PER_SHARED_PLACE * pc_size(job->in[PLACES]) ? job->threads : 1;
}

PC_FUNCTION(scatter_part, void *context, int64_t part, void *scratch) {
  (void)scratch;
  const pc_job *job = context;
  const scatter_params *params = job->params;
  const pc_view *table = job->in[TABLE];
  const int64_t length = table->shape[0], width = pc_size(table) / length;
  const int64_t size = width * table->itemsize, count = pc_size(job->in[PLACES]);
  const uint64_t first = pc_share(length, part, count_parts(job));
  const uint64_t owned = pc_share(length, part + 1, count_parts(job)) - first;
  const uint64_t *places = (const uint64_t *)job->in[PLACES]->data;
  const char *update = job->in[UPDATES]->data;
  combiner *combine =
      params->function == COMBINE_REPLACE ? NULL : combiner_for(table->dtype, params->function);
  char *out = job->out[0]->data + first * size;
  memcpy(out, table->data + first * size, owned * size);
  for (int64_t i = 0; i < count; i++, update += size) {
    const uint64_t place = places[i];
    if (place - first >= owned)
      continue;
    char *entry = out + (place - first) * size;
    if (combine)
      combine(entry, entry, update, width);
    else if (size <= LONGEST_SHORT_ENTRY)
      copy_short(entry, update, size);
    else
      memcpy(entry, update, size);
  }
}

static void scatter_entries(const pc_job *job, const pc_window *window) {
  (void)window;
  pc_fork(job, count_parts(job), scatter_part, (void *)job);
}

static const pc_field FIELDS[] = {PC_FIELD(scatter_params, function), {0}};

PC_KERNELS({"scatter_entries", scatter_entries, NULL, FIELDS, sizeof(scatter_params)});
