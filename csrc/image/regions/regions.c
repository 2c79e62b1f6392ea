// Measures each piece from its runs, and then adds the pieces of each region up, in order.
//
// Build: 32-byte vectors
#include <stdlib.h>

#include "extra_memory.h"
#include "image/lists.h"
#include "image/regions/connect.h"
#include "image/regions/run_sums.h"

typedef struct {
  int64_t connectivity, unlimited;
} regions_params;

static const pc_field fields[] = {
    PC_VARYING_FIELD(regions_params, connectivity), PC_FIELD(regions_params, unlimited), {0}};

enum { MASK, INTENSITY };
enum { AREA, BOX, CENTROID, MEAN }; // the total comes last
enum { EDGES_AT_ONCE = 4, ROWS_AHEAD = 2 };

typedef struct {
  int64_t twice_x, y; // summed over the pixels
  double intensity;
  int32_t area, left, top, right, bottom; // the last two are past the end
} measures;

typedef struct {
  connections found;
  measures *pieces;
} survey;

// Lists where each run of a row starts and stops. Writing a few spare ones saves most branches.
PC_INLINE void list_edges(int32_t *edges, const bit_mask *mask, int64_t y) {
  const uint64_t *bits = bits_of_row(mask, y);
  for (int64_t part = 0; part < summary_words(mask); part++)
    for (uint64_t changing = summary_of_row(mask, y)[part]; changing; changing &= changing - 1) {
      const int64_t w = part * WORD_BITS + __builtin_ctzll(changing);
      uint64_t changes = bits[w] ^ left_neighbours(bits[w], bits[w - 1]);
      int32_t *next = edges;
      edges += count_bits(changes);
      do {
        for (int k = 0; k < EDGES_AT_ONCE; k++, changes &= changes - 1)
          *next++ = w * WORD_BITS + __builtin_ctzll(changes | 1ull << (WORD_BITS - 1));
      } while (changes);
    }
}

PC_INLINE void add_runs(measures *pieces, const int32_t *piece_of_run, const int32_t *edges,
                        int64_t runs, int64_t y) {
  for (int64_t run = 0; run < runs; run++) {
    const int64_t start = edges[2 * run], stop = edges[2 * run + 1], length = stop - start;
    measures *piece = pieces + piece_of_run[run];
    piece->twice_x += (start + stop - 1) * length;
    piece->y += y * length;
    piece->area += length;
    piece->left = pc_min(piece->left, start);
    piece->top = pc_min(piece->top, y);
    piece->right = pc_max(piece->right, stop);
    piece->bottom = y + 1;
  }
}

// Regions go on downwards, so each run asks for the pixels a few rows below it.
PC_INLINE void add_typed(measures *pieces, const int32_t *piece_of_run, const int32_t *edges,
                         int64_t runs, const pc_view *intensity, int64_t y, pc_dtype type) {
  const char *row = pc_row(intensity, y);
  const char *ahead = pc_row(intensity, pc_min(y + ROWS_AHEAD, intensity->shape[0] - 1));
  const int size = intensity->itemsize;
  for (int64_t run = 0; run < runs; run++) {
    const int64_t start = edges[2 * run], stop = edges[2 * run + 1];
    __builtin_prefetch(ahead + start * size), __builtin_prefetch(ahead + stop * size);
    pieces[piece_of_run[run]].intensity += sum_run(row, start, stop, type);
  }
}

PC_FUNCTION(regions_add_intensity, measures *pieces, const int32_t *piece_of_run,
            const int32_t *edges, int64_t runs, const pc_view *intensity, int64_t y) {
  switch (intensity->dtype) {
  case PC_U8:
    return add_typed(pieces, piece_of_run, edges, runs, intensity, y, PC_U8);
  case PC_U16:
    return add_typed(pieces, piece_of_run, edges, runs, intensity, y, PC_U16);
  case PC_I16:
    return add_typed(pieces, piece_of_run, edges, runs, intensity, y, PC_I16);
  case PC_F32:
    return add_typed(pieces, piece_of_run, edges, runs, intensity, y, PC_F32);
  case PC_F64:
    return add_typed(pieces, piece_of_run, edges, runs, intensity, y, PC_F64);
  default:
    abort(); // the definition converts all others
  }
}

PC_FUNCTION(regions_measure_band, void *context, int64_t band, void *scratch) {
  const survey *all = context;
  const bit_mask *mask = &all->found.mask;
  const pc_view *intensity = mask->job->inputs > INTENSITY ? mask->job->in[INTENSITY] : NULL;
  measures *pieces = all->pieces + all->found.first_piece[band];
  for (measures *each = pieces; each < all->pieces + all->found.first_piece[band + 1]; each++)
    *each = (measures){.left = INT32_MAX, .top = INT32_MAX};
  for (int64_t y = top_of_band(mask, band), bottom = top_of_band(mask, band + 1); y < bottom; y++) {
    const int32_t *piece_of_run = all->found.piece_of_run + mask->first_run[y];
    const int64_t runs = runs_in_row(mask, y);
    if (!runs)
      continue;
    list_edges(scratch, mask, y);
    add_runs(pieces, piece_of_run, scratch, runs, y);
    if (intensity)
      regions_add_intensity(pieces, piece_of_run, scratch, runs, intensity, y);
  }
}

// Leaves the regions' measures in place of the first pieces'.
static void merge_pieces(measures *pieces, const connections *found) {
  for (int32_t index = 0, regions = 0; index < found->first_piece[found->mask.bands]; index++) {
    const measures piece = pieces[index];
    measures *region = pieces + found->region_of_piece[index];
    if (region == pieces + regions) {
      *region = piece;
      regions++;
      continue;
    }
    region->twice_x += piece.twice_x;
    region->y += piece.y;
    region->intensity += piece.intensity;
    region->area += piece.area;
    region->left = pc_min(region->left, piece.left);
    region->right = pc_max(region->right, piece.right);
    region->bottom = pc_max(region->bottom, piece.bottom);
  }
}

static void write_regions(const pc_job *job, const measures *regions, int64_t count) {
  for (int64_t row = 0; row < count; row++) {
    const measures own = regions[row];
    int32_t *box = pc_row(job->out[BOX], row);
    double *centroid = pc_row(job->out[CENTROID], row);
    *(int64_t *)pc_row(job->out[AREA], row) = own.area;
    box[0] = own.left, box[1] = own.top;
    box[2] = own.right - own.left, box[3] = own.bottom - own.top;
    centroid[0] = (double)(own.twice_x / 2) / own.area, centroid[1] = (double)own.y / own.area;
    if (job->inputs > INTENSITY)
      *(double *)pc_row(job->out[MEAN], row) = own.intensity / own.area;
  }
}

// False if memory ran out.
static bool measure(survey *all, const pc_job *job, int64_t count) {
  const connections *found = &all->found;
  all->pieces = pc_allocate_extra(found->first_piece[found->mask.bands] * sizeof(measures));
  if (!all->pieces)
    return false;
  pc_fork(job, found->mask.bands, regions_measure_band, all);
  merge_pieces(all->pieces, found);
  write_regions(job, all->pieces, count);
  free(all->pieces);
  return true;
}

static void regions(const pc_job *job, const pc_window *window) {
  (void)window;
  const regions_params *p = job->params;
  survey all;
  if (connect_runs(&all.found, job, p->connectivity)) {
    const int64_t total = all.found.regions, capacity = job->out[AREA]->shape[0];
    const bool will_be_repeated = p->unlimited && total > capacity;
    if (!total || will_be_repeated || measure(&all, job, pc_min(total, capacity))) {
      *(int64_t *)job->out[job->outputs - 1]->data = total;
      if (!p->unlimited)
        clear_spare_rows(job, total);
    }
  }
  free_connections(&all.found);
}

static void prepare(const pc_job *job, pc_needs *needs) {
  prepare_to_connect(job, needs);
  needs->task_scratch =
      pc_max(needs->task_scratch, (2 * most_runs_in_row(job) + EDGES_AT_ONCE) * sizeof(int32_t));
}

PC_KERNELS({"regions", regions, NULL, fields, sizeof(regions_params), prepare});
