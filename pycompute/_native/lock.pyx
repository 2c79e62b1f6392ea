# The core's lock, which does on a free-threaded Python what the GIL does on others.
#
# It is a critical section, so Python releases it wherever it would release the GIL: under `nogil`,
# and while the thread waits for anything. It therefore cannot deadlock with other locks.
#
# Cython lets go of an attribute's old value before it stores the new one, and another thread may
# get its turn in between. Where threads share the attribute, a local keeps the old value alive.

cdef extern from *:
    """
    #ifdef Py_GIL_DISABLED
    #if PY_VERSION_HEX < 0x030e0000
    #error "pycompute needs version 3.14 or later of free-threaded Python"
    #endif

    static PyMutex pc_core_mutex;

    // The array's type has a variable size, so that a jump past these lines does not compile.
    #define PC_HOLD_UNTIL_RETURN(mutex) \\
      const int pc_one = 1; \\
      typedef char pc_must_come_first[pc_one] __attribute__((unused)); \\
      PyCriticalSection pc_section __attribute__((cleanup(PyCriticalSection_End))); \\
      PyCriticalSection_BeginMutex(&pc_section, mutex)

    #define pc_hold_lock() PC_HOLD_UNTIL_RETURN(&pc_core_mutex)

    // A thread that detaches releases all its sections, and then takes back only the innermost.
    #define pc_leave_lock() \\
      PyMutex pc_own_mutex = {0}; \\
      PC_HOLD_UNTIL_RETURN(&pc_own_mutex); \\
      PyEval_RestoreThread(PyEval_SaveThread())

    #define pc_reset_lock() (pc_core_mutex = (PyMutex){0})
    #define pc_lock_deallocation(type) \\
      (pc_deallocate = ((PyTypeObject *)(type))->tp_dealloc, \\
       ((PyTypeObject *)(type))->tp_dealloc = pc_deallocate_locked)

    static destructor pc_deallocate;
    static void pc_deallocate_locked(PyObject *dying) {
      pc_hold_lock();
      pc_deallocate(dying);
    }

    #define PC_FREE_THREADED 1
    #define pc_allow_borrowing PyUnstable_EnableTryIncRef
    #define pc_try_reference PyUnstable_TryIncRef
    #define pc_is_only_reference PyUnstable_Object_IsUniquelyReferenced
    #else
    #define PC_FREE_THREADED 0
    #define pc_hold_lock()
    #define pc_leave_lock()
    #define pc_reset_lock()
    #define pc_lock_deallocation(type)
    #define pc_allow_borrowing(value)
    #define pc_try_reference(value) (Py_INCREF(value), 1)
    #define pc_is_only_reference(value) (Py_REFCNT(value) == 1)
    #endif
    """
    const bint FREE_THREADED "PC_FREE_THREADED"

    # Each is the first statement of a function, and lasts until that returns. A function holds the
    # lock if Python can call it and it touches what may change in another thread.
    void hold_lock "pc_hold_lock"()
    void leave_lock "pc_leave_lock"()
    void reset_lock "pc_reset_lock"() nogil

    # For the one type to which the core keeps borrowed pointers. Such an object may have lost its
    # last reference in another thread, which now waits for the lock to withdraw the pointer.
    void lock_deallocation "pc_lock_deallocation"(PyObject *kind)
    void allow_borrowing "pc_allow_borrowing"(PyObject *value)
    bint try_reference "pc_try_reference"(PyObject *value)

    bint is_only_reference "pc_is_only_reference"(PyObject *value)


cdef inline call_unlocked(function, args, dict options):
    """For users' code, which may take long, or spin until another thread has made a call."""
    leave_lock()
    return function(*args) if options is None else function(*args, **options)


def reset_lock_after_fork():
    """The parent may just have handed it to a thread that the child does not have."""
    with nogil:
        reset_lock()


if FREE_THREADED and hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=reset_lock_after_fork)
