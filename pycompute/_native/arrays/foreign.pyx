# Arrays whose numbers alone do not say what they mean.

# Pillow's modes that store indices, inks, other colour spaces or premultiplied colours.
cdef frozenset CODED_MODES = frozenset(["P", "PA", "CMYK", "YCbCr", "LAB", "HSV", "La", "RGBa"])


cdef inline bint can_be_masked(value) except -1:
    if type(value) is ndarray:
        return False
    masked = sys.modules.get("numpy.ma")
    return masked is not None and isinstance(value, masked.MaskedArray)


cpdef refuse_masked(array):
    if can_be_masked(array) and np.ma.is_masked(array):
        raise TypeError("a masked array's mask would be ignored; pass array.filled(value) instead")


cdef int refuse_coded_image(value) except -1:
    pillow = sys.modules.get("PIL.Image")
    if pillow is not None and isinstance(value, pillow.Image) and value.mode in CODED_MODES:
        raise TypeError(
            f"the array of a Pillow image in mode {value.mode!r} is not its colours; pass"
            " image.convert('RGB') or image.convert('RGBA'), or np.asarray(image) for the"
            " numbers as they are stored"
        )
    return 0


cpdef as_host_array(value):
    """Like `np.asarray`, but it refuses to drop a mask or a palette."""
    refuse_coded_image(value)
    array = np.asanyarray(value)
    refuse_masked(array)
    return np.asarray(array)
