"""The yardstick for products: the best of cuBLASLt's heuristics, with a workspace. CuPy lacks it."""

import ctypes
from collections.abc import Mapping
from ctypes import byref, c_float, c_int, c_int8, c_int64, c_size_t, c_uint64, c_void_p
from functools import cache, partial
from typing import Any

from gpuprof.suite import Array, Gpu, Step, Unsupported

_WORKSPACE_BYTES = 32 * 2**20  # what NVIDIA recommends for Hopper
_HEURISTICS = 16  # asked for; it seldom offers as many

# From cublasLt.h and library_types.h.
_TYPES = {"float32": 0, "bfloat16": 14, "uint8": 28}  # bytes are E4M3
_COMPUTE_32F, _MAX_WORKSPACE_BYTES = 68, 1
_TRANSA, _EPILOGUE, _BIAS = 3, 7, 8
_A_SCALE, _B_SCALE, _FAST_ACCUM, _A_SCALE_MODE, _B_SCALE_MODE = 17, 18, 25, 31, 32
_GELU_BIAS, _VEC128, _BLK128X128 = 36, 4, 5

Options = Mapping[int, Any]  # attributes of the operation: arrays, or values of ctypes


class _Heuristic(ctypes.Structure):
    _fields_ = (("algorithm", c_uint64 * 8), ("workspace_bytes", c_size_t), ("rest", c_int * 6))


def bias_gelu(bias: Array) -> Options:
    return {_EPILOGUE: c_int(_GELU_BIAS), _BIAS: bias}


def tensor_scales(of_a: Array, of_w: Array, promoted: bool) -> Options:
    return {_A_SCALE: of_w, _B_SCALE: of_a, _FAST_ACCUM: c_int8(not promoted)}


def block_scales(of_a: Array, of_w: Array) -> Options:
    """A's are [k / 128][m], and W's [n / 128][k / 128], in rows of a multiple of 4."""
    return {_A_SCALE: of_w, _B_SCALE: of_a, _A_SCALE_MODE: c_int(_BLK128X128), _B_SCALE_MODE: c_int(_VEC128)}


def matmul(
    gpu: Gpu, a: Array, w: Array, c: Array, options: Options | None = None, w_is_transposed: bool = True
) -> Step:
    """C = A times the transpose of W, or times W itself, with FP32 sums.

    cuBLAS reads a row-major matrix as its transpose, so W is its first operand.
    """
    operation = _create("MatmulDesc", _COMPUTE_32F, _TYPES["float32"])
    for attribute, value in {_TRANSA: c_int(w_is_transposed), **(options or {})}.items():
        _set("MatmulDesc", operation, attribute, _pointer(value) if hasattr(value, "data") else value)
    w_layout, a_layout, c_layout = map(_layout, (w, a, c))
    preference = _create("MatmulPreference")
    _set("MatmulPreference", preference, _MAX_WORKSPACE_BYTES, c_uint64(_WORKSPACE_BYTES))
    offered, count = (_Heuristic * _HEURISTICS)(), c_int()
    problem = _handle(), operation, w_layout, a_layout, c_layout, c_layout
    _call("MatmulAlgoGetHeuristic", *problem, preference, _HEURISTICS, offered, byref(count))

    workspace = gpu.empty(_WORKSPACE_BYTES, "uint8")
    inputs = byref(c_float(1)), _pointer(w), w_layout, _pointer(a), a_layout
    outputs = byref(c_float(0)), _pointer(c), c_layout, _pointer(c), c_layout
    scratch = _pointer(workspace), c_size_t(_WORKSPACE_BYTES)

    def candidate(heuristic: _Heuristic) -> Step:
        def step(_owned: object = (a, w, workspace, options)) -> None:
            stream = c_void_p(gpu.xp.cuda.get_current_stream().ptr)
            _call("Matmul", _handle(), operation, *inputs, *outputs, byref(heuristic), *scratch, stream)

        step()  # an algorithm may still refuse
        return step

    return gpu.fastest(partial(candidate, heuristic) for heuristic in offered[: count.value])


@cache
def _library() -> ctypes.CDLL:
    from cuda.pathfinder import load_nvidia_dynamic_lib

    library = ctypes.CDLL(load_nvidia_dynamic_lib("cublasLt").abs_path)
    library.cublasLtGetStatusName.restype = ctypes.c_char_p
    return library


@cache
def _handle() -> c_void_p:
    return _create("")


def _call(function: str, *arguments: object) -> None:
    if status := getattr(_library(), f"cublasLt{function}")(*arguments):
        raise Unsupported(f"cublasLt{function} answers {_library().cublasLtGetStatusName(status).decode()}")


def _create(kind: str, *arguments: object) -> c_void_p:
    """Descriptors are a few hundred bytes of the host's memory, and last as long as the process."""
    _call(f"{kind}Create", byref(created := c_void_p()), *arguments)
    return created


def _set(kind: str, descriptor: c_void_p, attribute: int, value: Any) -> None:
    _call(f"{kind}SetAttribute", descriptor, attribute, byref(value), c_size_t(ctypes.sizeof(value)))


def _layout(matrix: Array) -> c_void_p:
    rows, cols = matrix.shape
    return _create("MatrixLayout", _TYPES[matrix.dtype.name], c_uint64(cols), c_uint64(rows), c_int64(cols))


def _pointer(array: Array) -> c_void_p:
    return c_void_p(array.data.ptr)
