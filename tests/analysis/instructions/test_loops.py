import pytest

from gpuprof.analysis.instructions.code import KernelCode
from gpuprof.analysis.instructions.listing import listing_of
from gpuprof.analysis.instructions.loops import loops_in
from gpuprof.analysis.kernels import kernels_of
from tests.listings import BASKET, GRADIENT, MINHASH, derived_kernel, recorded_kernel
from tests.recordings import recording


def test_the_hot_loop_is_the_loop_over_tiles():
    (loop,) = KernelCode.of(recorded_kernel(f"{GRADIENT} defaults")).loops
    assert (loop.place, loop.passes_per_warp) == ("block_products.cuh:10", 64)
    assert sum(op.name == "FFMA" for op in loop.ops) == 8 * 8 * 8
    assert (loop.share, loop.stall_share) == pytest.approx((1, 0.96), abs=0.01)


def test_a_loop_has_the_subroutine_that_it_calls():
    """A 64-bit remainder, which has the line of its call and not the kernel's closing brace."""
    loop = KernelCode.of(recorded_kernel(f"{MINHASH} mersenne=False")).hot_loop
    assert loop.share > 0.99
    assert [op.line for op in loop.ops if op.name == "RET"] == [20]


def test_without_lines_a_derived_loop_is_its_addresses():
    assert KernelCode.of(derived_kernel("sum_scalars", lines=False)).hot_loop.place == "0x00d0-0x0120"


@pytest.mark.parametrize(("name", "opcode", "count"), [("bf16 TMA", "HMMA", 128), ("bf16 wgmma", "HGMMA", 4)])
def test_derived_polling_of_an_mbarrier_is_no_loop_and_splits_none(name, opcode, count):
    (loop,) = loops_in(listing_of(derived_kernel(name)))
    assert sum(op.name == opcode for op in loop.ops) == count


def test_an_outer_loop_leaves_out_the_inner_ones():
    loops = KernelCode.of(recorded_kernel(f"{BASKET} rolled=True")).loops
    dates, assets = 16, 24
    assert [(loop.branch.line, loop.passes_per_warp) for loop in loops] == [
        (16, dates),
        (18, dates * assets / 2),
        (33, dates * assets),
    ]
    assert set(loops[0].inner) == {*loops[1].ops, *loops[2].ops}
    assert not set(loops[0].inner) & set(loops[0].ops)


def test_unrolled_code_has_no_loop():
    codes = map(KernelCode.of, kernels_of(recording("reports/slow_kernels.source.csv")))
    assert [code.loops for code in codes] == [[], [], []]
