import pytest

from gpuprof.analysis.instructions.kinds import Kind, kind_of, name_of
from gpuprof.analysis.instructions.listing import listing_of
from gpuprof.analysis.instructions.opcodes import facts_of, is_unoptimized
from gpuprof.analysis.instructions.sass import parse
from gpuprof.analysis.kernels import kernels_of
from gpuprof.store import read_run
from tests.listings import BASKET, EXPERTS, GRADIENT, LOSSES, RESAMPLER, recorded_kernel
from tests.recordings import DATA, recording


def opcode_facts(kernel):
    return facts_of(listing_of(kernel))


def test_the_mix_is_what_the_source_and_the_counters_say():
    naive, tiled, _ = kernels_of(read_run(DATA / "store/v2_report"))
    warp_accesses = 4096 * 4096 // 32
    facts = opcode_facts(tiled)
    assert facts.total == tiled["instructions"]
    assert [facts.by_opcode[name] for name in ("LDG.32", "STS.32", "LDS.32", "STG.32")] == [warp_accesses] * 4
    assert facts.by_kind[Kind.SHARED_LOAD] == tiled["shared_loads"]
    assert facts.by_kind[Kind.BARRIER] == warp_accesses / 4
    assert facts.signs == {}
    assert opcode_facts(naive).share(Kind.SHARED_LOAD, Kind.OTHER) == 0


@pytest.mark.parametrize(
    ("name", "signs"),
    [
        (f"{LOSSES} defaults", set()),
        (f"{LOSSES} debug=True", {"debug_build"}),
        (f"{LOSSES} total=double", {"fp64"}),
        (f"{GRADIENT} registers=80", {"spills"}),
        (f"{GRADIENT} stages=3", {"cp_async"}),
        (
            f"{BASKET} rolled=True",
            {"local_arrays"},
        ),  # one is written at fixed places, and one is read at them
        (f"{EXPERTS} tile=32", {"mma_sync", "cp_async"}),
        (f"{EXPERTS} defaults", {"wgmma", "cp_async"}),
    ],
)
def test_signs_tell_how_a_kernel_was_written_and_built(name, signs):
    assert set(opcode_facts(recorded_kernel(name)).signs) == signs
    assert is_unoptimized(recorded_kernel(name)) == ("debug_build" in signs)


def test_a_loop_counts_as_often_as_it_ran():
    kernel = recorded_kernel(f"{RESAMPLER} defaults")
    facts = opcode_facts(kernel)
    assert (facts.total, facts.by_kind[Kind.SHARED_LOAD]) == (kernel["instructions"], kernel["shared_loads"])


def test_there_are_no_facts_without_executions():
    with_lines_only = kernels_of(read_run(DATA / "store/v1_suite"))
    without_instructions = kernels_of(recording("pairs/02_before.raw.csv"))
    for read in (opcode_facts, is_unoptimized):
        assert set(map(read, [*with_lines_only, *without_instructions])) == {None}


@pytest.mark.parametrize(
    ("text", "name", "kind", "writes", "reads"),
    [
        ("@!P3 LDG.E.U8 R4, [R8.64+-0x4]", "LDG.8", Kind.GLOBAL_LOAD, "R4", "P3 R8 R9"),
        ("LDG.E.LTC128B.64 R4, desc[UR6][R2.64]", "LDG.64", Kind.GLOBAL_LOAD, "R4 R5", "UR6 R2 R3"),
        ("STS.128 [R0.X4+0x2400], R36", "STS.128", Kind.SHARED_STORE, "", "R0 R36 R37 R38 R39"),
        ("LDSM.16.M88.2 R8, [R3]", "LDSM", Kind.SHARED_LOAD, "R8 R9", "R3"),
        ("SHFL.BFLY PT, R3, R0, 0x1, 0x1f", "SHFL", Kind.SHUFFLE, "R3", "R0"),
        ("IADD3 R4, P5, R2.reuse, 0x1000, RZ", "IADD3", Kind.INTEGER, "R4 P5", "R2"),
        ("IMAD.MOV.U32 R1, RZ, RZ, c[0x0][0x28]", "IMAD", Kind.MOVE, "R1", ""),
        ("F2F.F32.F64 R0, R6", "F2F", Kind.CONVERSION, "R0", "R6 R7"),
        ("DSETP.GT.AND P0, PT, |R20|, RZ, PT", "DSETP", Kind.FP64, "P0", "R20 R21"),
        ("LDC.64 R8, c[0x3][R27]", "LDC", Kind.INDEXED_CONSTANT, "R8 R9", "R27"),
        ("MUFU.RSQ R16, R14", "MUFU.RSQ", Kind.SPECIAL, "R16", "R14"),
        ("@P0 BRA P1, 0x7c0", "BRA", Kind.CONTROL, "", "P0 P1"),
    ],
)
def test_an_instruction_is_taken_apart(text, name, kind, writes, reads):
    sass = parse(text)
    assert (name_of(sass), kind_of(sass)) == (name, kind)
    assert (sass.writes, sass.reads) == (set(writes.split()), set(reads.split()))
