# NumPy's functions that only give other views of an array, and so need none of its values.

def shape_of(array):
    return array.shape


def ndim_of(array):
    return array.ndim


def expand_dims(array, /, axis):
    if type(axis) is int and 0 <= axis <= array.ndim:
        return array[(slice(None),) * axis + (None,)]
    return array.reshape(np.expand_dims(without_values(array.shape), axis).shape)


def ravel(Traced array, /, order="C"):
    hold_lock()
    if order == "C" and array.is_dense():
        return array.reshape(-1)
    return by_numpy(np.ravel, (array, order))


def squeeze(array, /, axis=None):
    return array.reshape(without_values(array.shape).squeeze(axis).shape)


def swapaxes(array, /, axis1, axis2):
    return array.transpose(without_values(tuple(range(array.ndim))).swapaxes(axis1, axis2).shape)


def transpose(array, /, axes=None):
    return array.transpose(axes)


def retyped(Traced array, /, *args, **options):
    """`view`, which NumPy does unless it gives another dtype of the same size."""
    hold_lock()
    given = [*args, options.pop("dtype")] if list(options) == ["dtype"] else list(args)
    dtype = np.dtype(given[0]) if len(given) == 1 and given[0] is not None and not options else None
    if dtype is None or code_of(<void *>dtype) < 0 or dtype.itemsize != array.itemsize:
        return by_numpy(ndarray.view, (array, *given), options)
    if array.has_host_values():
        return array.related(array.array.view(dtype))
    cdef View view = array.as_view().permuted(range(array.ndim))
    view.dtype = dtype
    return array.viewed(view)


def broadcast_to(Traced array, /, shape, subok=False):
    """Its result is read-only. Without values it is a step, which joins the loop that reads it."""
    hold_lock()
    cdef Traced result
    if array.recording.runs and array.__class__ is ndarray:
        view = np.broadcast_to(array.memory(), shape)
        related = array.related(view)
        (<ArrayFields *><void *>view).flags &= ~ARRAY_WRITEABLE
    elif array.recording.runs:
        outline = np.broadcast_to(outline_of(array), shape)
        related = laid_out_on_device(array, outline.shape, outline.strides)
    else:
        lengths = np.broadcast_to(without_values(array.shape), shape).shape
        related = fused_step("assigned", (array,), (array, array.dtype, lengths, "no"))
        if related is None:
            refuse_values(array.recording)
        array.has_views = True
    if type(related) is Traced:
        result = related
        result.is_writable, result.has_views = False, True
    return related


def as_numpy_does(function, /, *args, **options):
    """For functions that use nothing of an array but its methods and indices."""
    return as_for_an_ndarray(function, (ndarray,), args, options)


cdef object as_for_an_ndarray = without_values(()).__array_function__
cdef dict VIEW_METHODS = {"ravel": ravel, "squeeze": squeeze, "swapaxes": swapaxes, "view": retyped}
cdef dict VIEW_FUNCTIONS = {
    np.shape: shape_of, np.ndim: ndim_of, np.expand_dims: expand_dims, np.transpose: transpose,
    np.ravel: ravel, np.squeeze: squeeze, np.swapaxes: swapaxes, np.broadcast_to: broadcast_to,
    **{
        function: functools.partial(as_numpy_does, function)
        for function in (np.reshape, np.size, np.flip, np.moveaxis, np.split, np.array_split)
    },
}
