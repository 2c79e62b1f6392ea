"""A CLKernel of your own: it darkens a photo's corners, on any window, beside built-in kernels."""

import argparse

import numpy as np
import pyopencl as cl
from photos import add_photo_arguments, read_photo, write_picture
from pyopencl.array import Array, empty_like, to_device

import pycompute as pc
from pycompute.cl import CLKernel

SOURCE = """
// What add_tensor_argument sets for two axes. All count bytes.
#define IMAGE(name) global uchar *name, long name##_stride_x, long name##_step_x, \\
                    long name##_stride_y, long name##_step_y, long name##_offset
#define PIXEL(name) name[name##_offset + get_global_id(0) * name##_step_x \\
                                       + get_global_id(1) * name##_step_y]

// (left, top) is the window's first pixel, counted from the image's centre.
kernel void vignette(IMAGE(src), IMAGE(dst), float left, float top, float radius) {
  const float2 place = (float2)(left + get_global_id(0), top + get_global_id(1)) / radius;
  PIXEL(dst) = convert_uchar_sat_rte(PIXEL(src) * (1 - dot(place, place)));
}
"""


class Vignette(CLKernel):
    def __init__(self, context: cl.Context) -> None:
        super().__init__(cl.Kernel(cl.Program(context, SOURCE).build(), "vignette"))

    def configure(self, src: Array, dst: Array, *, radius: float) -> None:
        self.src, self.dst, self.radius = src, dst, radius
        super().configure(pc.Window(*((0, length) for length in dst.shape)))

    def run(
        self, window: pc.Window | None = None, queue: cl.CommandQueue | None = None
    ) -> cl.Event:
        window = window or self.window()
        (rows, columns), (height, width) = window.slices, self.dst.shape
        idx = self.add_tensor_argument(0, self.src, window)
        idx = self.add_tensor_argument(idx, self.dst, window)
        for number in (columns.start - width / 2, rows.start - height / 2, self.radius):
            idx = self.add_argument(idx, np.float32(number))
        return self.enqueue(queue or self.src.queue, window, reads=[self.src], writes=[self.dst])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_photo_arguments(parser)
    arguments = parser.parse_args()
    queue = cl.CommandQueue(cl.create_some_context(interactive=False))
    photo = read_photo(arguments.image)
    gray = pc.color_convert(to_device(queue, photo), "rgb", "gray")
    height, width = gray.shape
    radius = 0.6 * np.hypot(height, width)

    kernel = Vignette(queue.context)
    kernel.configure(gray, empty_like(gray), radius=radius)
    for window in kernel.window().split(4):
        kernel.run(window)
    result = pc.gaussian_blur(kernel.dst).get()

    y, x = np.ogrid[:height, :width]
    shade = 1 - ((x - width / 2) ** 2 + (y - height / 2) ** 2) / radius**2
    expected = pc.gaussian_blur(np.uint8(np.rint(gray.get() * shade)))
    error = pc.absdiff(result, expected).max()
    print(f"{kernel.config_id()} on {queue.device.name}: within {error} of NumPy")
    write_picture(arguments.output / "vignette.png", result)


if __name__ == "__main__":
    main()
