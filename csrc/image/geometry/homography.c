// The 3x3 matrix that maps some points nearest to others. A linear estimate in normalised
// coordinates is refined by Levenberg and Marquardt's method.
#include <math.h>
#include <string.h>

#include "kernel.h"

enum { SOURCE, TARGET };
enum { N = 9, MOST_ITERATIONS = 50 };

// Points are degenerate if a second matrix fits them almost as well, as a share of the sum of
// squares, or if the matrix of norm 1 has a determinant this near to 0.
static const double LEAST_SECOND_MISFIT = 1e-13, LEAST_DETERMINANT = 0x1p-24;

typedef struct {
  double at[N];
} vector;

typedef struct {
  double at[N][N]; // only its lower triangle counts
} square;

// Float64 points, with the motion that puts their centre at 0 and their mean distance at 1.
typedef struct {
  const pc_view *points;
  double centre[2], scale;
} cloud;

static double given(const pc_view *points, int64_t i, int axis) {
  return *(const double *)((char *)pc_row(points, i) + axis * points->stride[points->ndim - 1]);
}

static double normalised(const cloud *of, int64_t i, int axis) {
  return (given(of->points, i, axis) - of->centre[axis]) * of->scale;
}

static cloud cloud_of(const pc_view *points) {
  const int64_t count = points->shape[0];
  cloud made = {points, {0, 0}, 1};
  for (int64_t i = 0; i < count; i++)
    for (int axis = 0; axis < 2; axis++)
      made.centre[axis] += given(points, i, axis) / count;
  double distance = 0;
  for (int64_t i = 0; i < count; i++)
    distance += hypot(normalised(&made, i, 0), normalised(&made, i, 1)) / count;
  made.scale = 1 / distance;
  return made;
}

static double dot(const vector *a, const vector *b) {
  double sum = 0;
  for (int i = 0; i < N; i++)
    sum += a->at[i] * b->at[i];
  return sum;
}

static void make_unit(vector *a) {
  const double scale = 1 / sqrt(dot(a, a));
  for (int i = 0; i < N; i++)
    a->at[i] *= scale;
}

static void add_outer_product(square *sum, const vector *a, double weight) {
  for (int i = 0; i < N; i++)
    for (int j = 0; j <= i; j++)
      sum->at[i][j] += weight * a->at[i] * a->at[j];
}

static double trace(const square *a) {
  double sum = 0;
  for (int i = 0; i < N; i++)
    sum += a->at[i][i];
  return sum;
}

// Cholesky's factor of a + shift * I, with the reciprocals on its diagonal.
static square factor(square a, double shift) {
  for (int i = 0; i < N; i++)
    for (int j = 0; j <= i; j++) {
      double sum = a.at[i][j];
      for (int k = 0; k < j; k++)
        sum -= a.at[i][k] * a.at[j][k];
      a.at[i][j] = j < i ? sum * a.at[j][j] : 1 / sqrt(fmax(sum + shift, shift / 2));
    }
  return a;
}

static vector solve(const square *lower, vector b) {
  for (int i = 0; i < N; i++) {
    for (int k = 0; k < i; k++)
      b.at[i] -= lower->at[i][k] * b.at[k];
    b.at[i] *= lower->at[i][i];
  }
  for (int i = N - 1; i >= 0; i--) {
    for (int k = i + 1; k < N; k++)
      b.at[i] -= lower->at[k][i] * b.at[k];
    b.at[i] *= lower->at[i][i];
  }
  return b;
}

// The least eigenvalue as a share of the trace, and its vector, by inverse iteration.
static double least_eigenpair(const square *a, vector *found, int iterations) {
  const square lower = factor(*a, 0x1p-48 * trace(a));
  double growth = 0;
  for (int i = 0; i < N; i++)
    found->at[i] = sqrt(i + M_PI) - 2; // which no symmetry makes orthogonal to the answer
  for (double change = 1; iterations-- && change > 0x1p-50;) {
    vector next = solve(&lower, *found);
    growth = sqrt(dot(&next, &next));
    make_unit(&next);
    change = fabs(1 - dot(&next, found));
    *found = next;
  }
  return 1 / (growth * trace(a));
}

// The row that, times the entries, is 0 if they map (x, y) to `to` along an axis.
static vector equation(double x, double y, double to, int axis) {
  vector row = {{[6] = -to * x, -to * y, -to}};
  row.at[3 * axis] = x, row.at[3 * axis + 1] = y, row.at[3 * axis + 2] = 1;
  return row;
}

static bool estimate(const cloud clouds[2], vector *entries) {
  square normal = {0};
  for (int64_t i = 0; i < clouds->points->shape[0]; i++)
    for (int axis = 0; axis < 2; axis++) {
      const vector row =
          equation(normalised(clouds + SOURCE, i, 0), normalised(clouds + SOURCE, i, 1),
                   normalised(clouds + TARGET, i, axis), axis);
      add_outer_product(&normal, &row, 1);
    }
  least_eigenpair(&normal, entries, MOST_ITERATIONS);
  add_outer_product(&normal, entries, trace(&normal));
  return least_eigenpair(&normal, &(vector){0}, 3) > LEAST_SECOND_MISFIT;
}

// The sum of the squared distances from the targets, with the normal equations of a step.
typedef struct {
  vector entries, descent;
  square normal;
  double misfit;
} fit;

static fit fit_of(const cloud clouds[2], vector entries) {
  make_unit(&entries);
  fit made = {.entries = entries};
  const double *h = entries.at;
  for (int64_t i = 0; i < clouds->points->shape[0]; i++) {
    const double x = normalised(clouds + SOURCE, i, 0), y = normalised(clouds + SOURCE, i, 1);
    const double scale = 1 / (h[6] * x + h[7] * y + h[8]);
    for (int axis = 0; axis < 2; axis++) {
      const double mapped = (h[3 * axis] * x + h[3 * axis + 1] * y + h[3 * axis + 2]) * scale;
      const double miss = normalised(clouds + TARGET, i, axis) - mapped;
      const vector row = equation(x, y, mapped, axis);
      add_outer_product(&made.normal, &row, scale * scale);
      for (int k = 0; k < N; k++)
        made.descent.at[k] += row.at[k] * scale * miss;
      made.misfit += miss * miss;
    }
  }
  add_outer_product(&made.normal, &entries, trace(&made.normal)); // scaling them changes nothing
  return made;
}

static vector refine(const cloud clouds[2], vector entries) {
  fit best = fit_of(clouds, entries);
  double damping = 0x1p-48;
  for (int i = 0; i < MOST_ITERATIONS && isfinite(best.misfit); i++) {
    const square lower = factor(best.normal, damping * trace(&best.normal));
    vector step = solve(&lower, best.descent);
    const bool is_settled = dot(&step, &step) < 0x1p-70;
    for (int k = 0; k < N; k++)
      step.at[k] += best.entries.at[k];
    const fit tried = fit_of(clouds, step);
    if (tried.misfit < best.misfit)
      best = tried, damping = fmax(damping / 16, 0x1p-48);
    else
      damping = fmax(damping * 16, 0x1p-24);
    if (is_settled)
      break;
  }
  return best.entries;
}

static double determinant(const double *h) {
  return h[0] * (h[4] * h[8] - h[5] * h[7]) - h[1] * (h[3] * h[8] - h[5] * h[6]) +
         h[2] * (h[3] * h[7] - h[4] * h[6]);
}

// Returns false for degenerate points.
static bool find(const cloud clouds[2], double rows[3][3]) {
  vector entries;
  if (!estimate(clouds, &entries))
    return false;
  entries = refine(clouds, entries);
  if (!(fabs(determinant(entries.at)) > LEAST_DETERMINANT))
    return false;
  memcpy(rows, entries.at, sizeof entries);
  const cloud *from = clouds + SOURCE, *to = clouds + TARGET;
  for (int i = 0; i < 3; i++)
    for (int axis = 0; axis < 2; axis++) {
      rows[i][axis] *= from->scale;
      rows[i][2] -= rows[i][axis] * from->centre[axis];
    }
  // The last entry becomes 1, unless the origin is on the horizon and it is 0 but for rounding.
  const double divisor = fabs(rows[2][2]) > 0x1p-40 ? rows[2][2] : 1;
  bool finite = true;
  for (int i = 0; i < 3; i++)
    for (int j = 0; j < 3; j++) {
      if (i < 2)
        rows[i][j] = rows[i][j] / to->scale + to->centre[i] * rows[2][j];
      rows[i][j] /= divisor;
      finite &= isfinite(rows[i][j]);
    }
  return finite;
}

static void homography(const pc_job *job, const pc_window *window) {
  (void)window;
  double rows[3][3];
  const bool found = find((cloud[]){cloud_of(job->in[SOURCE]), cloud_of(job->in[TARGET])}, rows);
  for (int i = 0; i < 3; i++)
    for (int j = 0; j < 3; j++)
      ((double *)pc_row(job->out[0], i))[j] = found ? rows[i][j] : NAN;
}

PC_KERNELS({"homography", homography});
