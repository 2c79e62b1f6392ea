# Sets `isas`, slowest first, and each one's compiler flags.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  set(possible_isas scalar sse4 avx2 avx512)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  set(possible_isas scalar neon)
else()
  set(possible_isas scalar)
endif()

set(PYCOMPUTE_ISAS "" CACHE STRING "Instruction sets to build, such as scalar;avx2. Empty for all.")
string(REPLACE "," ";" chosen_isas "${PYCOMPUTE_ISAS}")
foreach(isa IN LISTS chosen_isas)
  if(NOT isa IN_LIST possible_isas)
    message(FATAL_ERROR "PYCOMPUTE_ISAS names ${isa}, but this target has: ${possible_isas}")
  endif()
endforeach()

set(isas "")
foreach(isa IN LISTS possible_isas)
  if(NOT chosen_isas OR isa IN_LIST chosen_isas)
    list(APPEND isas ${isa})
  endif()
endforeach()

# Short loops over arrays of vectors must be unrolled for the vectors to stay in registers, and
# not turned into memcpy.
# GCC's own vectoriser only moves pointers and counters into vector registers, which costs time.
# Scheduling interleaves independent chains of arithmetic.
if(CMAKE_C_COMPILER_ID STREQUAL GNU)
  set(tuning -fpeel-loops -fno-tree-vectorize -fno-tree-loop-distribute-patterns
             -fschedule-insns -fsched-pressure)
  # For loops that already need every register, which scheduling would spill.
  set(full_registers -fno-schedule-insns)
  # Without inlining, GCC cannot see that loops fill the arrays that they read.
  set(not_inlined -Wno-maybe-uninitialized)
  if(CMAKE_C_FLAGS MATCHES -fsanitize) # see PC_INLINE
    list(APPEND tuning ${not_inlined})
  endif()
endif()
# Inlining the emulated vectors takes longer than compiling all the rest.
set(scalar_flags -Os ${not_inlined})
set(sse4_flags ${tuning} -msse4.1)
set(avx2_flags ${tuning} -mavx2 -mfma -mno-avx256-split-unaligned-load -mno-avx256-split-unaligned-store)
set(avx512_flags ${avx2_flags} -mavx512f -mavx512bw -mavx512dq -mavx512vl)
set(neon_flags ${tuning})

# These files also use VBMI or VNNI. A CPU that lacks either runs their AVX2 builds, so no other
# file may call them.
set(byte_extensions -mavx512vbmi -mavx512vnni)
set(byte_extension_files "^color" _blend _convert_kernel geometry_columns "resize_(nearest|weighted)"
                         lowp quantized_ _rearrange stddev_u8)
list(JOIN byte_extension_files "|" byte_extension_files)

# Whether each family's AVX-512 build has vectors of 64 bytes. The others keep AVX2's 32, and gain
# the registers and instructions. Files that share a driver must agree.
set(color_is_wide ON)

set(dense_is_wide ON)
# Short rows and columns would leave lanes empty.
set(dense_narrow_files "^dense_(small|lanes|rows|gemv|reduce|gemm_small$|blocked_(vector|panel|moves|pivots))")

set(elementwise_is_wide ON)
set(elementwise_narrow_files "add|subtract|multiply$|multiply_floats|absdiff|bitwise|floor") # they only stream

set(features_is_wide ON)
set(features_narrow_files "fast|flow|hog|list") # wider ones are skipped, or filled, less often

set(filters_is_wide ON)

set(geometry_is_wide ON)

set(nn_is_wide ON)

set(sparse_is_wide OFF)

set(statistics_is_wide ON)
set(statistics_narrow_files integral) # carries cost more across blocks
