// The one interface between the runtime and every kernel.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
  PC_MAX_DIMS = 16,
  PC_MAX_OPERANDS = 16, // inputs, or outputs, of one pass
  PC_ALIGNMENT = 64,    // of scratch, temporaries and packed constants
  // Operands this large push each other out of the cache, so stores should go around it, which
  // saves reading the old output.
  PC_STREAMED_BYTES = 40 << 20,
  // A block this large pays for starting an ending, and is still in the level 2 cache.
  PC_FINISHED_BYTES = 48 << 10,
};

typedef enum {
  PC_U8,
  PC_U16,
  PC_I16,
  PC_I32,
  PC_F32,
  PC_F64,
  PC_BOOL,
  PC_I8,
  PC_U32,
  PC_I64,
  PC_U64,
  PC_F16,
  PC_C64,
  PC_C128,
} pc_dtype;

// An array. A strip of one keeps the full shape, and `data` points at row `first_row`.
typedef struct {
  char *data;
  int64_t first_row;
  pc_dtype dtype;
  int itemsize;
  int ndim;
  bool constant;
  bool temporary; // made by one pass for another, so best left in the cache
  int64_t shape[PC_MAX_DIMS];
  int64_t stride[PC_MAX_DIMS]; // in bytes; an axis of length 1 has a dense array's stride
} pc_view;

// A half-open box over the axes of a pass's first output.
typedef struct {
  int ndim;
  int64_t start[PC_MAX_DIMS];
  int64_t stop[PC_MAX_DIMS];
} pc_window;

// What a kernel asks of the runtime, in bytes.
typedef struct {
  int64_t scratch;      // for one call of `run`
  int64_t task_scratch; // for each thread of a `pc_fork`
  int64_t packed;       // for `pack` to fill, once for each set of constant inputs
  int64_t packing;      // tells apart different packings of the same constants
} pc_needs;

// Element-wise passes that are to run on each block of another's output, as soon as it is finished.
typedef struct pc_ending pc_ending;

typedef struct {
  const void *params;
  const void *variant;
  const pc_view *in[PC_MAX_OPERANDS];
  const pc_view *out[PC_MAX_OPERANDS];
  int inputs, outputs;
  const void *packed; // NULL unless `prepare` asked for it
  void *scratch;
  const pc_needs *needs;
  int threads;             // how many a `pc_fork` may use; results must not depend on it
  const pc_ending *ending; // NULL for none
  // 0, unless the last call was for the item before in a batch. Then the window and the scratch are
  // as that left them, and this has a bit for each input that differs.
  int changed_inputs;
} pc_job;

// A member of a kernel's parameters: an int64_t, a double, or an array of either.
typedef struct {
  const char *name;
  size_t offset;
  size_t capacity;
  bool real;
  bool varies; // neither `prepare` nor `pack` reads it, so it may differ from run to run
} pc_field;

#define PC_MEMBER(type, member)                                                                    \
  #member, offsetof(type, member), sizeof(((type *)0)->member) / 8,                                \
      _Generic(((type *)0)->member,                                                                \
      int64_t: false,                                                                              \
      int64_t *: false,                                                                            \
      double: true,                                                                                \
      double *: true)
#define PC_FIELD(type, member) {PC_MEMBER(type, member), false}
// Only a kernel that has a `prepare` or a `pack` needs to tell the two apart.
#define PC_VARYING_FIELD(type, member) {PC_MEMBER(type, member), true}

typedef struct {
  const char *name;
  // Writes the window of the outputs. Reads and writes nothing outside an operand.
  void (*run)(const pc_job *job, const pc_window *window);
  const void *variant;    // lets one driver serve many kernels
  const pc_field *fields; // ends with {0}; NULL for none
  size_t params_size;
  // Optional. Sees parameters, shapes and dtypes, but no data and no strides.
  void (*prepare)(const pc_job *job, pc_needs *needs);
  // Reads only the constant inputs.
  void (*pack)(const pc_job *job, void *packed);
} pc_kernel;

// Runs `count` tasks in any order, and returns when all are done. It is for the kernels of passes
// that are planned with `forks`: the runtime cuts all others into windows itself.
typedef void pc_task(void *context, int64_t index, void *scratch);
void pc_fork(const pc_job *job, int64_t count, pc_task *task, void *context);

// A kernel whose lowering sets `takes_ending` hands each element of its window to one of these,
// once, and does not touch it again. A block may stick out of the window.
// `scratch` is that of a `pc_fork`'s task, or NULL outside one.
void pc_finish(const pc_job *job, const pc_window *block, void *scratch);
// For a kernel that forks. Lines run along the last axis, and both count from the window's start.
void pc_finish_lines(const pc_job *job, int64_t first_line, int64_t lines, int64_t first_column,
                     int64_t columns, void *scratch);

// Where speed does not matter, forced inlining would only multiply the time to compile.
#if defined(PC_SCALAR) || defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define PC_INLINE static inline
#else
#define PC_INLINE static inline __attribute__((always_inline))
#endif

PC_INLINE int64_t pc_min(int64_t a, int64_t b) { return a < b ? a : b; }
PC_INLINE int64_t pc_max(int64_t a, int64_t b) { return a > b ? a : b; }
PC_INLINE int64_t pc_clamp(int64_t x, int64_t low, int64_t high) {
  return pc_min(pc_max(x, low), high);
}
PC_INLINE int64_t pc_divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }
PC_INLINE int64_t pc_round_up(int64_t a, int64_t b) { return pc_divide_up(a, b) * b; }

// Where part `index` starts when `total` things are split evenly into `parts`.
PC_INLINE int64_t pc_share(int64_t total, int64_t index, int64_t parts) {
  return total / parts * index + total % parts * index / parts;
}

PC_INLINE int64_t pc_size(const pc_view *view) {
  int64_t size = 1;
  for (int axis = 0; axis < view->ndim; axis++)
    size *= view->shape[axis];
  return size;
}

PC_INLINE void *pc_row(const pc_view *view, int64_t y) {
  return view->data + (y - view->first_row) * view->stride[0];
}

// The build defines PC_ISA (`_avx2`), PC_TYPE (`_f32` or `_f64` in a file that includes
// simd/real.h, and empty elsewhere) and PC_FILE (`elementwise_add`).
#define PC_PASTE(a, b, c) a##b##c
#define PC_JOIN(a, b, c) PC_PASTE(a, b, c)
#define PC_QUOTE(text) #text
#define PC_STRING(text) PC_QUOTE(text)

// The linker's name for a function: it ends in type and ISA, so that builds do not clash and
// profiles say what ran. Put it after the declaration of a function that files share.
#define PC_SYMBOL(name)                                                                            \
  __asm__(PC_STRING(__USER_LABEL_PREFIX__) PC_STRING(PC_JOIN(name, PC_TYPE, PC_ISA)))

// Starts the definition of a file's own function under such a name.
#define PC_FUNCTION(name, ...)                                                                     \
  static void name(__VA_ARGS__) PC_SYMBOL(name);                                                   \
  static void name(__VA_ARGS__)

// Lists a file's kernels. The build finds the list, so no other file has to name them.
#define PC_KERNELS(...) const pc_kernel PC_JOIN(PC_FILE, PC_TYPE, PC_ISA)[] = {__VA_ARGS__, {0}}
