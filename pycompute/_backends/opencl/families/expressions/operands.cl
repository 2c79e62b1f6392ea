// Finding and loading a pack: PIXELS steps along the last of AXES axes, of CHANNELS elements each.
//
// INPUTS and OUTPUTS call a macro with the name of each array, its position, its type, the type of
// the words that it moves in, and how it moves. TERMS works on the lane `k` of the packs.
//
// PICKED lists the inputs that are some channels of a dense image. It gives that image's number of
// channels, the first that is picked, and the step to the next.
#include "expressions/functions.cl"

#define LANES (PIXELS * CHANNELS)
enum { MOVES_BY_CHANNEL = 1, MOVES_BY_PIXEL = 2, DENSE = 4, IS_PICKED = 8 };

// The length of each axis, and then each array's offset and strides, the channels' last.
#if LAYOUT_BY_VALUE
typedef struct {
  long numbers[LAYOUT_BY_VALUE];
} layout_argument;
#define LAYOUT layout.numbers
#else
typedef global const long *layout_argument;
#define LAYOUT layout
#endif
#define OFFSET(position) LAYOUT[AXES + (position) * (AXES + 2)]
#define STRIDE(position, axis) LAYOUT[AXES + (position) * (AXES + 2) + 1 + (axis)]
#define WIDTH ((INDEX)LAYOUT[AXES - 1])
#define PACKS_IN_A_ROW ((WIDTH + PIXELS - 1) / PIXELS)

#define BUFFER(name, position, type, word, moves) global char *name##_data,
#define ARGUMENTS INPUTS(BUFFER) OUTPUTS(BUFFER) NUMBERS layout_argument layout

// Sets `at` for the axes from `first` to before `end`. Along the last of all, `index` counts packs.
#define UNRAVEL(index, first, end)                                                                 \
  do {                                                                                             \
    INDEX rest = index;                                                                            \
    UNROLLED_FOR (int axis = end - 1; axis >= first; axis--) {                                     \
      const INDEX count = axis == AXES - 1 ? PACKS_IN_A_ROW : (INDEX)LAYOUT[axis];                 \
      at[axis] = (axis == first ? rest : rest % count) * (axis == AXES - 1 ? PIXELS : 1);          \
      rest /= count;                                                                               \
    }                                                                                              \
  } while (0)

#define LOCATE(name, position, type, word, moves)                                                  \
  global char *name##_start = name##_data + OFFSET(position);                                      \
  UNROLLED_FOR (int axis = 0; axis < AXES; axis++)                                                 \
    name##_start += (long)at[axis] * STRIDE(position, axis);                                       \
  union {                                                                                          \
    type lanes[LANES];                                                                             \
    word words[LANES * sizeof(type) / sizeof(word)];                                               \
  } name;

#define ELEMENT(name, position, type, moves, pixel, channel)                                       \
  *(global type *)(name##_start +                                                                  \
                   ((moves) & MOVES_BY_PIXEL ? STRIDE(position, AXES - 1) * (pixel) : 0) +         \
                   ((moves) & MOVES_BY_CHANNEL ? STRIDE(position, AXES) * (channel) : 0))

// Lanes beyond the row repeat its last pixel.
#define LOAD_UP_TO(pixels, name, position, type, moves)                                            \
  EACH_LANE(int k = 0; k < LANES; k++)                                                             \
  name.lanes[k] = ELEMENT(name, position, type, moves, min(k / CHANNELS, pixels - 1), k % CHANNELS);
#define LOAD_PART(name, position, type, word, moves) LOAD_UP_TO(pixels, name, position, type, moves)
#define LOAD_WHOLE(name, position, type, word, moves)                                              \
  if ((moves) & DENSE)                                                                             \
    UNROLLED_FOR (int k = 0; k < sizeof(name) / sizeof(word); k++)                                 \
      name.words[k] = ((global word *)name##_start)[k];                                            \
  else if (!((moves) & IS_PICKED))                                                                 \
  LOAD_UP_TO(PIXELS, name, position, type, moves)
#define PICK(name, type, word, channels, first, step)                                              \
  {                                                                                                \
    union {                                                                                        \
      type lanes[PIXELS * channels];                                                               \
      word words[PIXELS * channels * sizeof(type) / sizeof(word)];                                 \
    } image;                                                                                       \
    UNROLLED_FOR (int k = 0; k < sizeof(image) / sizeof(word); k++)                                \
      image.words[k] = ((global word *)((global type *)name##_start - first))[k];                  \
    EACH_LANE(int k = 0; k < LANES; k++)                                                           \
    name.lanes[k] = image.lanes[k / CHANNELS * channels + first + k % CHANNELS * step];            \
  }
// The channels after those of a row's last pixel may lie outside the buffer.
#define UNLESS_LAST(name, type, word, channels, first, step) &&WIDTH - at[AXES - 1] > PIXELS

// The inputs' packs at `at`, and how many `pixels` of them lie in the row.
#define LOAD_INPUTS                                                                                \
  const int pixels = PIXELS == 1 ? 1 : min(WIDTH - at[AXES - 1], (INDEX)PIXELS);                   \
  INPUTS(LOCATE)                                                                                   \
  if (pixels == PIXELS PICKED(UNLESS_LAST)) {                                                      \
    INPUTS(LOAD_WHOLE)                                                                             \
    PICKED(PICK)                                                                                   \
  } else {                                                                                         \
    INPUTS(LOAD_PART)                                                                              \
  }
