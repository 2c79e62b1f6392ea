// Constant tables that the compiler works out: `entry` is a macro of an index.
#pragma once

#define TABLE_OF_4(entry, i) entry((i)), entry((i + 1)), entry((i + 2)), entry((i + 3))
#define TABLE_OF_16(entry, i)                                                                      \
  TABLE_OF_4(entry, i), TABLE_OF_4(entry, i + 4), TABLE_OF_4(entry, i + 8),                        \
      TABLE_OF_4(entry, i + 12)
#define TABLE_OF_64(entry, i)                                                                      \
  TABLE_OF_16(entry, i), TABLE_OF_16(entry, i + 16), TABLE_OF_16(entry, i + 32),                   \
      TABLE_OF_16(entry, i + 48)
#define TABLE_OF_256(entry, i)                                                                     \
  TABLE_OF_64(entry, i), TABLE_OF_64(entry, i + 64), TABLE_OF_64(entry, i + 128),                  \
      TABLE_OF_64(entry, i + 192)
#define TABLE_OF_512(entry) TABLE_OF_256(entry, 0), TABLE_OF_256(entry, 256)
