from dataclasses import replace

import numpy as np
import pytest

from gpuprof.analysis.overview import analyze
from gpuprof.causes import Cause
from gpuprof.ingest import read_profile
from gpuprof.model.instructions import source_lines
from gpuprof.store import read_run
from tests.listings import RESAMPLER, address_of, derived_run, recorded_run
from tests.recordings import DATA, recording

WARP_ACCESSES = 4096 * 4096 // 32


@pytest.fixture
def run():
    return read_run(DATA / "store/v2_report")


def test_excess_traffic_by_line_is_what_the_access_pattern_implies(run):
    sectors = {
        (s.launch, s.line): s.excess_global_sectors
        for s in source_lines(run.instructions)
        if s.excess_global_sectors
    }
    wavefronts = {
        (s.launch, s.line): s.excess_shared_wavefronts
        for s in source_lines(run.instructions)
        if s.excess_shared_wavefronts
    }
    assert sectors == {(0, 16): WARP_ACCESSES * (32 - 4)}
    assert wavefronts == {(1, 29): WARP_ACCESSES * (32 - 1)}


def test_advice_names_the_line_at_fault(run):
    naive, unpadded, padded = analyze(run).kernels
    (store,) = naive.lines_for(Cause.COALESCING)
    assert store.summary == "slow_kernels.cu:16 has 100% of the excess global sectors"
    assert store.text == "out[x * N + y + row] = value;"
    assert [line.place for line in unpadded.lines_for(Cause.BANK_CONFLICTS)] == ["slow_kernels.cu:29"]
    assert padded.lines_for(Cause.BANK_CONFLICTS) == padded.lines_for(Cause.COALESCING) == ()
    assert naive.lines_for(Cause.OCCUPANCY) == ()


def test_a_stall_is_charged_to_the_load_and_not_to_the_use(run):
    (load,) = analyze(run).kernels[0].lines_for(Cause.ASYNC_PIPELINING)
    assert load.text == "float value = in[(y + row) * N + x];"
    assert load.summary == (
        "slow_kernels.cu:15 has 70% of the stall samples "
        "(warps wait for its global loads, at slow_kernels.cu:16)"
    )


def test_each_cause_gets_the_stalls_that_are_its_own(run):
    tiled = analyze(run).kernels[1]
    (barrier,) = tiled.lines_for(Cause.SYNCHRONIZATION)
    assert (barrier.line, barrier.text, barrier.waits_at) == (27, "__syncthreads();", "slow_kernels.cu:29")
    assert [line.line for line in tiled.lines_for(Cause.ASYNC_PIPELINING)] == [26]
    assert tiled.lines_for(Cause.REGISTER_SPILLS) == ()


def test_a_wait_that_cannot_be_traced_blames_no_load_or_barrier():
    store = address_of("sum_scalars", "STG")
    (entry,) = analyze(derived_run("sum_scalars", stalls={store: {"barrier": 500}})).kernels
    assert [(line.line, line.kind) for line in entry.hot_lines] == [(10, None)]
    assert entry.lines_for(Cause.SYNCHRONIZATION) == entry.lines_for(Cause.ASYNC_PIPELINING) == ()


def test_constant_loads_at_varying_addresses_are_named():
    (entry,) = analyze(recorded_run(f"{RESAMPLER} staged=False")).kernels
    (line,) = entry.lines_for(Cause.CONSTANT_MEMORY)
    assert (line.line, line.waiting) == (19, "for its indexed constant loads")
    first = next(line for line in entry.hot_lines if line.line == 6)  # behind them in the same queue
    assert first.waiting == "in the queue for shared memory and special units"


def test_a_trace_of_excess_traffic_names_no_line(run):
    sectors = 1000 * np.array(run.instructions.values("global_sectors"))
    naive = analyze(replace(run, instructions=run.instructions.with_columns(global_sectors=sectors))).kernels[
        0
    ]
    assert {line.measure for line in naive.hot_lines} == {"stall_samples"}


def test_without_line_information_a_finding_gives_an_address():
    run = read_profile([DATA / "exports/transpose.raw.txt.gz", DATA / "exports/transpose.source.csv.gz"])
    (line,) = analyze(run).advice[0].lines
    assert line.summary == f"{line.address:#06x} (and 3 more) has 100% of the excess shared wavefronts"
    assert line.text == " ".join(next(r.sass for r in run.instructions if r.address == line.address).split())
    assert line.text.startswith("LDS")


def test_an_older_run_keeps_its_stalls_where_they_were_sampled():
    naive = analyze(read_run(DATA / "store/v1_suite")).kernels[0]
    lines = naive.lines_for(Cause.ASYNC_PIPELINING)
    assert lines
    assert list(lines) == [line for line in naive.hot_lines if line.measure == "stall_samples"]


def test_a_handful_of_samples_names_no_line(run):
    rows = run.instructions.with_columns(stall_samples=np.arange(len(run.instructions)) % 7 // 6)
    assert analyze(replace(run, instructions=rows)).kernels[2].hot_lines == ()


def test_a_profile_without_instructions_has_no_hot_lines():
    assert analyze(recording("pairs/01_before.raw.csv")).kernels[0].hot_lines == ()
