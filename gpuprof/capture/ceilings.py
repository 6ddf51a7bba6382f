"""Measures the roofline's ceilings on this card. The micro-benchmarks are in ceilings.cu."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from gpuprof.capture.compiler import CompileError
from gpuprof.capture.gpu import CupyGpu
from gpuprof.capture.timing import Effort, stopwatch, time_step
from gpuprof.devices import WARP_SIZE
from gpuprof.model import Device, MeasuredCeiling
from gpuprof.model.suite import MMA_SYNC_BF16
from gpuprof.suite import Array, Kernel, Step, Unsupported

_THREADS, _IN_FLIGHT = 256, 4  # as in ceilings.cu
_TILE_BYTES = 16 * _THREADS * _IN_FLIGHT
_TARGET_NS = 2e6  # long enough to hide the launch, and too short for the card to throttle
_EFFORT = Effort(fewest=8, most=8, seconds=0)


@dataclass(frozen=True)
class _Benchmark:
    resource: str
    method: str
    kernel: Kernel
    work_per_block: int  # bytes or FLOPs


def _kernel(entry: str, passes: int, needs: str = "7.5", **defines: int | str) -> Kernel:
    source = Path(__file__).with_suffix(".cu")
    return Kernel(source, entry, defines={entry.upper(): 1, "PASSES": passes, **defines}, needs=needs)


def _stream(level: str, passes: int) -> _Benchmark:
    kernel = _kernel("stream", passes, LOAD="__ldca" if level == "l1" else "__ldcg")
    return _Benchmark(level, "16-byte loads", kernel, passes * _TILE_BYTES)


def _operands(first: int, count: int) -> str:
    return "{" + ",".join(f"%{first + index}" for index in range(count)) + "}"


def _fma(precision: str, kind: str, lanes: int = 1) -> _Benchmark:
    passes = 512
    text = "".join(f"fma.rn.{kind} %{sum},%{sum},%4,%4;" for sum in range(4))
    kernel = _kernel("arithmetic", passes, INSTRUCTION=f'"{text}"', BITS=64 if kind == "f64" else 32)
    return _Benchmark(precision, f"fma.{kind}", kernel, 2 * lanes * 4 * passes * _IN_FLIGHT * _THREADS)


def _mma(precision: str, shape: tuple[int, int, int], types: str, words: str, needs: str) -> _Benchmark:
    """`words` has a digit each for the registers that A, B and the accumulators take."""
    passes, (a, b, sums), name = 256, map(int, words), "m{}n{}k{}".format(*shape)
    operands = ",".join((_operands(0, sums), _operands(4, a), _operands(8, b), _operands(0, sums)))
    text = f"mma.sync.aligned.{name}.row.col.{types} {operands};"
    kernel = _kernel("arithmetic", passes, needs, INSTRUCTION=f'"{text}"', BITS=64 if "f64" in types else 32)
    work = 2 * math.prod(shape) * passes * _IN_FLIGHT * _THREADS // WARP_SIZE
    return _Benchmark(precision, f"mma.sync {name}.{types}", kernel, work)


def _wgmma(precision: str, depth: int, types: str, flags: str) -> _Benchmark:
    passes, name = 256, f"m64n128k{depth}.{types}"
    text = f"wgmma.mma_async.sync.aligned.{name} {_operands(0, 64)},{_operands(64, 4)},%68,{flags};"
    kernel = _kernel("warpgroup", passes, "9.0a", INSTRUCTION=f'"{text}"')
    work = 2 * 64 * 128 * depth * passes * _IN_FLIGHT * _THREADS // (4 * WARP_SIZE)
    return _Benchmark(precision, f"wgmma {name}", kernel, work)


# A resource's ceiling is the best of its benchmarks that the card can run.
_BENCHMARKS = (
    _stream("dram", 1),
    _stream("l2", 8),
    _stream("l1", 256),
    _Benchmark("shared", "16-byte loads", _kernel("read_shared", 256), 256 * _TILE_BYTES),
    _fma("fp64", "f64"),
    _fma("fp32", "f32"),
    _fma("fp16", "f16x2", lanes=2),
    _mma("tensor_fp64", (8, 8, 4), "f64.f64.f64.f64", "112", "8.0"),
    _mma("tensor_fp64", (16, 8, 8), "f64.f64.f64.f64", "424", "9.0"),
    _mma("tensor_tf32", (16, 8, 8), "f32.tf32.tf32.f32", "424", "8.0"),
    _mma("tensor_fp16", (16, 8, 8), "f16.f16.f16.f16", "212", "7.5"),
    _mma("tensor_fp16", (16, 8, 16), "f16.f16.f16.f16", "422", "8.0"),
    _mma("tensor_bf16", (16, 8, 16), "f32.bf16.bf16.f32", "424", "8.0"),
    _mma("tensor_fp8", (16, 8, 32), "f16.e4m3.e4m3.f16", "422", "8.9"),
    _mma("tensor_int8", (8, 8, 16), "s32.s8.s8.s32", "112", "7.5"),
    _mma("tensor_int8", (16, 8, 32), "s32.s8.s8.s32", "424", "8.0"),
    _wgmma("tensor_tf32", 8, "f32.tf32.tf32", "1,1,1"),
    _wgmma("tensor_fp16", 16, "f32.f16.f16", "1,1,1,0"),
    _wgmma("tensor_bf16", 16, "f32.bf16.bf16", "1,1,1,0"),
    _wgmma("tensor_fp8", 32, "f32.e4m3.e4m3", "1,1,1"),
    _wgmma("tensor_int8", 32, "s32.s8.s8", "1"),
)
KERNELS = tuple(benchmark.kernel for benchmark in _BENCHMARKS)


def measure_ceilings(gpu: CupyGpu) -> tuple[MeasuredCeiling, ...]:
    """The best rate of each memory level and precision that the card has."""
    slowest_first = sorted(_measurements(gpu), key=lambda ceiling: ceiling.per_second)
    best = {ceiling.resource: ceiling for ceiling in slowest_first}
    in_order = dict.fromkeys(benchmark.resource for benchmark in _benchmarks_for(str(gpu.device.cc)))
    return tuple(best[name] for name in in_order if name in best)


def _measurements(gpu: CupyGpu) -> Iterator[MeasuredCeiling]:
    zeros = gpu.xp.zeros(_tiles("dram", gpu.device) * _TILE_BYTES, "uint8")
    for benchmark in _benchmarks_for(str(gpu.device.cc)):
        try:
            yield _measure(gpu, benchmark, zeros)
        except (Unsupported, CompileError):  # the card, or an older NVRTC, lacks the instruction
            continue


def _benchmarks_for(cc: str) -> Iterator[_Benchmark]:
    """Where the peak takes wgmma or tcgen05, mma.sync falls short of it or is only emulated."""
    for benchmark in _BENCHMARKS:
        legacy = benchmark.method.startswith("mma.sync") and benchmark.resource != "tensor_fp64"
        if not (legacy and cc.startswith(("9.", "10.", "11."))):
            yield benchmark
        elif benchmark.resource == "tensor_bf16":  # still the roof of a kernel written for Ampere
            yield replace(benchmark, resource=MMA_SYNC_BF16)


def _measure(gpu: CupyGpu, benchmark: _Benchmark, zeros: Array) -> MeasuredCeiling:
    kernel = gpu.load(benchmark.kernel)
    wave = kernel.blocks_per_sm(_THREADS) * (gpu.device.sm_count or 1)
    tile_mask = _tiles(benchmark.resource, gpu.device) - 1

    def launch(waves: int) -> Step:
        return kernel.launch(waves * wave, _THREADS, zeros, tile_mask)

    waves = 1
    while (duration := min(time_step(launch(waves), 1))) < _TARGET_NS / 2:
        waves = math.ceil(waves * _TARGET_NS / duration)
    samples = stopwatch().interleave({"": launch(waves)}, _EFFORT, cold=False)[""]
    best = min(samples, key=lambda sample: sample.duration_ns)
    rate = waves * wave * benchmark.work_per_block / best.duration_ns * 1e9
    return MeasuredCeiling(benchmark.resource, rate, benchmark.method, best.sm_clock_hz)


def _tiles(resource: str, device: Device) -> int:
    """A power of two: far more than L2 holds for DRAM, well within it for L2, and otherwise one."""
    l2_bytes = device.l2_bytes or 2**22
    footprints = {"dram": min(64 * l2_bytes, (device.memory_bytes or 2**32) // 4), "l2": l2_bytes // 3}
    return 1 << int(math.log2(footprints.get(resource, _TILE_BYTES) // _TILE_BYTES))
