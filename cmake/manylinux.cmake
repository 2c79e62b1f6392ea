# Compiles with Debian's GCC for $WHEEL_ARCH, against the older glibc in $WHEEL_SYSROOT.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR $ENV{WHEEL_ARCH})
set(CMAKE_C_COMPILER $ENV{WHEEL_ARCH}-linux-gnu-gcc)

# Debian's compilers look in Debian's own folders before those of a sysroot.
set(root $ENV{WHEEL_SYSROOT})
execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=include OUTPUT_VARIABLE own_headers
                OUTPUT_STRIP_TRAILING_WHITESPACE)
set(CMAKE_C_FLAGS_INIT "--sysroot=${root} -nostdinc -isystem ${own_headers} -isystem ${root}/usr/include")
string(APPEND CMAKE_C_FLAGS_INIT " -B${root}/usr/lib64 -L${root}/usr/lib64 -L${root}/lib64")
