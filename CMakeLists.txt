cmake_minimum_required(VERSION 3.26)
project(pycompute LANGUAGES C)

option(PYCOMPUTE_WERROR "Treat compiler warnings as errors" OFF)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_FLAGS_RELEASE "-O2 -DNDEBUG")

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
find_package(Threads REQUIRED)

include_directories(csrc)
# Fusing a multiply and an add would change results between ISAs; FMA is an explicit word.
add_compile_options(-ffp-contract=off -fno-strict-aliasing -fno-math-errno -Wall
                    -Werror=implicit-function-declaration)
if(PYCOMPUTE_WERROR)
  add_compile_options(-Werror)
endif()
set(STRICT_WARNINGS -Wextra -Wshadow -Wno-missing-field-initializers)

file(GLOB runtime_sources CONFIGURE_DEPENDS csrc/runtime/*.c csrc/platform/*.c)
set_source_files_properties(${runtime_sources} PROPERTIES COMPILE_OPTIONS "${STRICT_WARNINGS}")

file(GLOB_RECURSE cython_sources CONFIGURE_DEPENDS pycompute/_native/*.pyx pycompute/_native/*.pxd)
add_custom_command(
  OUTPUT _pycompute.c
  COMMAND Python::Interpreter -m cython --warning-errors --module-name pycompute._pycompute
          -I ${CMAKE_CURRENT_SOURCE_DIR}/pycompute/_native
          ${CMAKE_CURRENT_SOURCE_DIR}/pycompute/_native/_pycompute.pyx -o _pycompute.c
  DEPENDS ${cython_sources}
  VERBATIM)

python_add_library(_pycompute MODULE WITH_SOABI USE_SABI 3.11 _pycompute.c ${runtime_sources})
target_link_libraries(_pycompute PRIVATE Threads::Threads m)

include(cmake/isas.cmake)
include(cmake/kernels.cmake)
add_kernels(_pycompute)

install(TARGETS _pycompute DESTINATION pycompute)
