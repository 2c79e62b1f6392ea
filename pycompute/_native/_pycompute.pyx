# cython: language_level=3, binding=False, auto_pickle=False, cdivision=True
# cython: boundscheck=False, wraparound=False, freethreading_compatible=True
# cython: embedsignature=True, embedsignature.format=clinic, annotation_typing=False
"""The way from a call to the C runtime. docs/architecture.md explains its words."""

cimport cython
from cpython.buffer cimport PyBUF_RECORDS_RO, PyBuffer_Release, PyObject_CheckBuffer
from cpython.buffer cimport PyObject_GetBuffer
from cpython.bytearray cimport PyByteArray_AsString
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.dict cimport PyDict_GetItem, PyDict_Next
from cpython.exc cimport PyErr_Clear
from cpython.float cimport PyFloat_AsDouble
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.memoryview cimport PyMemoryView_FromObject
from cpython.object cimport PyObject_GenericGetAttr
from cpython.object cimport Py_GE, Py_GT, Py_LE, Py_LT, Py_NE, PyObject, PyObject_RichCompare
from cpython.ref cimport Py_INCREF, Py_XDECREF
from cpython.tuple cimport PyTuple_GetItem, PyTuple_Size
from csrc cimport *
from libc cimport math as libm
from libc.stdint cimport INT64_MAX, int16_t, int32_t, int64_t, intptr_t, uintptr_t
from libc.stdlib cimport calloc, free, llabs, realloc
from libc.string cimport memcmp, memcpy, memset

import _thread
import enum
import functools
import math
import opcode
import operator
import os
import sys
import time
import types
import typing

import numpy as np

include "lock.pyx"
include "process.pyx"
include "buffers.pyx"
include "cache.pyx"
include "arrays/window.pyx"
include "arrays/device.pyx"
include "arrays/foreign.pyx"
include "arrays/constant.pyx"
include "arrays/operands.pyx"
include "arrays/overlap.pyx"
include "graph/numbers.pyx"
include "graph/views.pyx"
include "graph/nodes.pyx"
include "graph/tensor_views.pyx"
include "graph/broadcasting.pyx"
include "graph/checks.pyx"
include "graph/template.pyx"
include "graph/batches.pyx"
include "graph/graph.pyx"
include "program/endings.pyx"
include "program/stages.pyx"
include "program/memory.pyx"
include "program/reach.pyx"
include "program/passes.pyx"
include "program/folding.pyx"
include "program/program.pyx"
include "program/running.pyx"
include "calls/call.pyx"
include "calls/stand_ins.pyx"
include "calls/operation.pyx"
include "calls/operators.pyx"
include "calls/traced.pyx"
include "calls/rearranging.pyx"
include "calls/escapes.pyx"
include "calls/tape.pyx"
include "calls/lists.pyx"
include "calls/array_locks.pyx"
include "calls/recording.pyx"
include "calls/fusing.pyx"
include "calls/small_steps.pyx"
include "calls/transposing.pyx"
include "calls/sealing.pyx"
include "calls/liveness.pyx"
include "calls/writing.pyx"
include "calls/device_arrays.pyx"
include "calls/pipeline.pyx"
include "calls/values.pyx"
include "calls/kernel.pyx"
include "opencl/order.pyx"
include "opencl/recipe.pyx"
include "opencl/binding.pyx"
