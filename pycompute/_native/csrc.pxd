from cpython.object cimport PyObject
from libc.stdint cimport int8_t, int64_t


cdef extern from "kernel.h" nogil:
    enum:
        PC_MAX_DIMS
        PC_MAX_OPERANDS
        PC_ALIGNMENT

    ctypedef enum pc_dtype:
        PC_U8, PC_U16, PC_I16, PC_I32, PC_F32, PC_F64, PC_BOOL
        PC_I8, PC_U32, PC_I64, PC_U64, PC_F16, PC_C64, PC_C128

    ctypedef struct pc_view:
        char *data
        int64_t first_row
        pc_dtype dtype
        int itemsize, ndim
        bint constant, temporary
        int64_t shape[PC_MAX_DIMS]
        int64_t stride[PC_MAX_DIMS]

    ctypedef struct pc_window:
        int ndim
        int64_t start[PC_MAX_DIMS]
        int64_t stop[PC_MAX_DIMS]

    ctypedef struct pc_needs:
        int64_t packed, packing

    ctypedef struct pc_field:
        const char *name
        size_t offset, capacity
        bint real, varies

    ctypedef struct pc_kernel:
        const void *variant
        const pc_field *fields
        size_t params_size
        void *prepare
        void *pack


cdef extern from "runtime/cpu.h" nogil:
    ctypedef struct pc_isa:
        const char *name

    const pc_isa pc_isas[]
    bint pc_cpu_supports(const pc_isa *isa)
    const pc_kernel *pc_find_kernel(const pc_isa *isa, const char *name)


cdef extern from "runtime/pool.h" nogil:
    enum:
        PC_MAX_THREADS

    int pycompute_get_num_threads()
    void pycompute_set_num_threads(int threads)


cdef extern from "platform/memory.h" nogil:
    void pc_release(void *memory)


cdef extern from "runtime/scratch.h" nogil:
    void *pc_allocate(int64_t size)
    void pc_trim_thread_scratch()


cdef extern from "runtime/program.h" nogil:
    enum:
        PC_MOST_ENDINGS

    ctypedef struct pc_span:
        int64_t size, step, offset, per
        bint reflects

    ctypedef struct pc_pass:
        const pc_kernel *kernel
        int64_t params
        int inputs, outputs
        int reads "in"[PC_MAX_OPERANDS]
        int writes "out"[PC_MAX_OPERANDS]
        pc_span reach[PC_MAX_OPERANDS][2]
        int64_t steps[PC_MAX_DIMS]
        double cost
        bint forks, in_strips, has_ending
        int batched_inputs
        pc_needs needs

    ctypedef struct pc_stage:
        pc_pass *passes
        int count

    ctypedef struct pc_cut:
        int64_t reshapes
        int8_t axes[PC_MAX_DIMS]
        int64_t steps[PC_MAX_DIMS]
        int64_t starts[PC_MAX_DIMS]

    ctypedef struct pc_slot:
        pc_view view
        int64_t offset
        const pc_cut *cut
        int base

    ctypedef struct pc_program:
        pc_pass *passes
        pc_slot *slots
        pc_stage *stages
        int pass_count, stage_count, slot_count, operand_count, shared_axes
        int64_t temporaries, scratch

    ctypedef struct pc_run:
        const pc_view **operands
        const char *params
        const void **packed
        const pc_window *window
        int (*is_interrupted)() noexcept nogil
        double *stage_seconds

    ctypedef enum pc_outcome:
        PC_DONE, PC_NO_MEMORY, PC_NO_EXTRA_MEMORY, PC_INTERRUPTED

    bint pc_prepare(pc_program *program, const char *params)
    void pc_pack(const pc_program *program, int index, const pc_run *run, void *packed)
    bint pc_find_windows(const pc_program *program, const pc_window *window, pc_window *windows)
    pc_outcome pc_execute(const pc_program *program, const pc_run *run)
    int64_t pc_cut_strides(pc_view *view, const pc_cut *cut, const pc_view *base)


cdef extern from "Python.h":
    # Declared without `except`, since their callers deal with the exception.
    int get_buffer "PyObject_GetBuffer"(object exporter, Py_buffer *buffer, int flags)
    int check_signals "PyErr_CheckSignals"()

    enum:
        Py_tp_call
        Py_TPFLAGS_BASETYPE

    ctypedef struct PyType_Slot:
        int slot
        void *pfunc

    ctypedef struct PyType_Spec:
        const char *name
        int basicsize, itemsize
        unsigned int flags
        PyType_Slot *slots

    object PyType_FromSpec(PyType_Spec *spec)
    const char *PyUnicode_AsUTF8AndSize(object text, Py_ssize_t *size) except NULL
    Py_ssize_t reference_count "Py_REFCNT"(PyObject *value)
    unsigned long thread_identity "PyThread_get_thread_ident"()


cdef extern from *:
    """
    static _Thread_local void *pc_context;
    """
    # The template or the recording to which this thread's operations add, or NULL. Only compiled
    # code sets it, which no KeyboardInterrupt can stop halfway.
    void *context "pc_context"


cdef extern from "fenv.h" nogil:
    ctypedef struct fenv_t:
        pass

    const fenv_t *FE_DFL_ENV
    int fegetenv(fenv_t *environment)
    int fesetenv(const fenv_t *environment)
