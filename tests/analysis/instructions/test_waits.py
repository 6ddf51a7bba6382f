from collections import Counter

import pytest

from gpuprof.analysis.instructions.code import KernelCode
from gpuprof.analysis.instructions.flow import predecessors_in
from gpuprof.analysis.instructions.listing import listing_of
from gpuprof.analysis.instructions.waits import awaited
from gpuprof.analysis.kernels import kernels_of
from tests.listings import EXPERTS, address_of, compiled, derived_kernel, recorded_kernel
from tests.recordings import recording

LOADS = {
    "LDG": "long_scoreboard",
    "LDL": "long_scoreboard",
    "LDS": "short_scoreboard",
    "LDSM": "short_scoreboard",
}


def tiled_transpose():
    return KernelCode.of(kernels_of(recording("reports/slow_kernels.source.csv"))[1])


def test_each_store_waits_for_the_load_of_its_own_register():
    waits = [wait for wait in tiled_transpose().waits if wait.waiter.name == "STS.32" and wait.awaited]
    assert [(wait.waiter.address, wait.awaited.address) for wait in waits[:3]] == [
        (0x220, 0x0F0),
        (0x230, 0x110),
        (0x240, 0x130),
    ]


def test_a_barrier_is_sampled_at_the_instruction_after_it():
    largest = tiled_transpose().waits[0]
    assert (largest.state, largest.samples) == ("barrier", 1745)
    assert (largest.waiter.name, largest.awaited.name) == ("LDS.32", "BAR")


def test_every_stall_sample_is_counted_once():
    code = tiled_transpose()
    assert sum(wait.samples for wait in code.waits) == sum(op.stall_samples for op in code.listing)
    assert sum(wait.share for wait in code.waits) == pytest.approx(1)


def test_a_full_queue_is_the_instructions_own_stall():
    assert {wait.awaited for wait in tiled_transpose().waits if wait.state == "mio_throttle"} == {None}


@pytest.mark.parametrize(
    ("version", "waiter", "state", "expected"),
    [
        # DEPBAR is sampled at the instruction after it. Line 145 copies four times as much as line 146.
        ("triton_products.down_projection defaults", "UIADD3", "long_scoreboard", ("LDGSTS.128", 145)),
        (f"{EXPERTS} defaults", "BRA", "long_scoreboard", ("LDGSTS.128", 20)),
        (f"{EXPERTS} defaults", "WARPGROUP", "barrier", ("HGMMA", 20)),
        ("triton_spatial.elevation_map order=acq_rel", "ERRBAR", "membar", ("MEMBAR", 167)),
        ("triton_spatial.elevation_map order=acq_rel", "CCTL", "long_scoreboard", ("ATOMG", 167)),
    ],
)
def test_waits_that_name_no_register(version, waiter, state, expected):
    waits = KernelCode.of(recorded_kernel(version)).waits
    wait = next(wait for wait in waits if (wait.waiter.name, wait.state) == (waiter, state))
    assert (wait.awaited.name, wait.awaited.line) == expected


def test_derived_wait_at_the_branch_after_an_mbarrier():
    test = address_of("bf16 TMA", "SYNCS.PHASECHK")
    branch = next(at for at, sass, *_ in compiled()["bf16 TMA"] if at > test and "BRA" in sass)
    (wait,) = KernelCode.of(derived_kernel("bf16 TMA", stalls={branch: {"long_scoreboard": 500}})).waits
    assert wait.awaited.address == test


def pending_at(waiter, control, before):
    """By the control bits: what has set a scoreboard that this instruction is the first to wait for."""
    for scoreboard in (n for n in range(6) if control[waiter] >> 11 + n & 1):
        seen, pending = set(), list(before[waiter])
        while pending:
            if (op := pending.pop()) not in seen:
                seen.add(op)
                if control[op] >> 5 & 7 == scoreboard:
                    yield op, "writes"
                if control[op] >> 8 & 7 == scoreboard:
                    yield op, "reads"
                pending += [] if control[op] >> 11 + scoreboard & 1 else before[op]


def test_tracing_by_registers_agrees_with_the_compilers_scoreboards():
    outcomes = Counter()
    for name, rows in compiled().items():
        listing = listing_of(derived_kernel(name))
        control, before = dict(zip(listing, (row[-1] for row in rows), strict=True)), predecessors_in(listing)
        for op in listing:
            pending = list(pending_at(op, control, before))
            for state in {LOADS.get(load.sass.opcode) for load, how in pending if how == "writes"} - {None}:
                found = awaited(op, state, before)
                outcomes["right" if found in dict(pending) else "wrong" if found else "not found"] += 1
    assert outcomes["wrong"] == 0
    assert outcomes["right"] > 0.95 * outcomes.total() > 100
