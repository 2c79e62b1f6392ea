cmake_minimum_required(VERSION 3.26)
project(pycompute LANGUAGES C)

option(PYCOMPUTE_WERROR "Treat compiler warnings as errors" OFF)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_FLAGS_RELEASE "-O2 -DNDEBUG")

include_directories(csrc)
# Fusing a multiply and an add would change results between ISAs; FMA is an explicit word.
add_compile_options(-ffp-contract=off -fno-strict-aliasing -fno-math-errno -Wall
                    -Werror=implicit-function-declaration)
if(PYCOMPUTE_WERROR)
  add_compile_options(-Werror)
endif()
if(CMAKE_C_COMPILER_ID MATCHES Clang)
  add_compile_options(-Wno-pass-failed) # an unrolling pragma is only a wish
  foreach(sanitizer address thread) # GCC defines these by itself
    if(CMAKE_C_FLAGS MATCHES -fsanitize=${sanitizer})
      string(TOUPPER ${sanitizer} name)
      add_compile_definitions(__SANITIZE_${name}__)
    endif()
  endforeach()
endif()
set(STRICT_WARNINGS -Wextra -Wshadow -Wno-missing-field-initializers)

file(GLOB runtime_sources CONFIGURE_DEPENDS csrc/runtime/*.c csrc/platform/*.c)
set_source_files_properties(${runtime_sources} PROPERTIES COMPILE_OPTIONS "${STRICT_WARNINGS}")

if(SKBUILD)
  include(cmake/module.cmake)
else() # only the C sources, which need no Python
  add_library(_pycompute OBJECT ${runtime_sources})
endif()

include(cmake/isas.cmake)
include(cmake/kernels.cmake)
add_kernels(_pycompute)
