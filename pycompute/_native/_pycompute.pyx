# cython: language_level=3, binding=False, auto_pickle=False, cdivision=True
# cython: boundscheck=False, wraparound=False
# cython: embedsignature=True, embedsignature.format=clinic, annotation_typing=False
"""The bridge from Python objects to the C runtime."""

cimport cython
from cpython.buffer cimport PyBUF_RECORDS_RO, PyBuffer_Release, PyObject_CheckBuffer
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.exc cimport PyErr_Clear
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.memoryview cimport PyMemoryView_FromObject
from cpython.object cimport PyObject
from cpython.tuple cimport PyTuple_GetItem
from csrc cimport *
from libc.stdint cimport INT64_MAX, int64_t, uintptr_t
from libc.stdlib cimport calloc, free, llabs
from libc.string cimport memcmp, memcpy

import enum
import operator
import sys
import threading

import numpy as np

include "runtime.pyx"
include "device.pyx"
include "window.pyx"
include "foreign.pyx"
include "constant.pyx"
include "operands.pyx"
include "overlap.pyx"
include "arguments.pyx"
include "tracing.pyx"
include "program.pyx"
include "repeat.pyx"
include "operation.pyx"
include "kernel.pyx"
