# NumPy's functions that only give other views of an array, and so need none of its values.

def shape_of(array):
    return array.shape


def ndim_of(array):
    return array.ndim


def expand_dims(array, /, axis):
    return array.reshape(np.expand_dims(without_values(array.shape), axis).shape)


def ravel(Traced array, /, order="C"):
    if order == "C" and array.is_dense():
        return array.reshape(-1)
    return by_numpy(np.ravel, (array, order))


def squeeze(array, /, axis=None):
    return array.reshape(without_values(array.shape).squeeze(axis).shape)


def swapaxes(array, /, axis1, axis2):
    return array.transpose(without_values(tuple(range(array.ndim))).swapaxes(axis1, axis2).shape)


def transpose(array, /, axes=None):
    return array.transpose(axes)


def as_numpy_does(function, /, *args, **options):
    """For functions that use nothing of an array but its methods and indices."""
    return without_values(()).__array_function__(function, (ndarray,), args, options)


cdef dict VIEW_METHODS = {"ravel": ravel, "squeeze": squeeze, "swapaxes": swapaxes}
cdef dict VIEW_FUNCTIONS = {
    np.shape: shape_of, np.ndim: ndim_of, np.expand_dims: expand_dims, np.transpose: transpose,
    **{getattr(np, name): method for name, method in VIEW_METHODS.items()},
    **{
        function: functools.partial(as_numpy_does, function)
        for function in (np.reshape, np.size, np.flip, np.moveaxis, np.split, np.array_split)
    },
}
