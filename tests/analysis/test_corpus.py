"""The corpus of kernel changes, without its frozen third: docs/accuracy.md scores that."""

import math
import statistics
from dataclasses import replace

import pytest

import gpuprof
from gpuprof.analysis.kernels import kernels_of
from gpuprof.analysis.performance.facts import Facts
from gpuprof.analysis.performance.inference import infer
from gpuprof.analysis.performance.mechanisms.layout import may_only_copy, only_copies
from tests import corpus
from tests.changes import only
from tests.labelled import field_pair, left_out
from tests.recordings import recording

PAIRS = {pair.name: pair for pair in corpus.pairs(False)}
# The rules were not made to fit these modules' cubes, in most of which one change takes another's gain.
UNFITTED = (
    *("cuda_inference", "cuda_physics", "cuda_records", "cuda_scanners", "cuda_statistics"),
    *("torch_analytics", "triton_backward", "triton_retrieval"),
)
CUBES = {c.kernel.partition(".")[2]: c for c in corpus.cubes(False) if not c.kernel.startswith(UNFITTED)}


def named(kernel, version):
    return next(p for p in PAIRS.values() if p.kernel.endswith(f".{kernel}") and version in p.versions)


@pytest.mark.parametrize(
    ("page", "least_right", "most_wrong"), [("raw", 499, 20), ("details", 435, 61), ("default", 341, 74)]
)
def test_the_leading_cause_of_a_kernel_that_the_model_has_no_example_of(page, least_right, most_wrong):
    verdicts = [pair.verdict for pair in left_out(page)]
    assert verdicts.count("right") >= least_right
    assert verdicts.count("wrong") <= most_wrong


@pytest.mark.parametrize(("confidence", "least_right"), [("high", 0.97), ("medium", 0.8), ("low", 0.5)])
def test_confidence_is_an_error_rate(confidence, least_right):
    pairs = [pair for page in corpus.PAGES for pair in left_out(page)]
    said = [pair.verdict for pair in pairs if pair.leading and pair.leading["confidence"] == confidence]
    assert said.count("right") >= least_right * len(said) > 30


@pytest.mark.parametrize(
    ("page", "first", "top_three", "error"),
    [("raw", 349, 416, 1.2), ("details", 217, 313, 1.35), ("default", 176, 245, 1.45)],
)
def test_advice_foresees_the_fix(page, first, top_three, error):
    fixes = [pair for pair in left_out(page) if pair.has_a_fix]
    assert sum(pair.place_of_the_fix == 1 for pair in fixes) >= first
    assert sum(pair.place_of_the_fix <= 3 for pair in fixes) >= top_three
    assert corpus.median_error(fixes) < error


def test_four_in_five_gains_lie_in_the_predicted_range():
    advised = [pair for pair in PAIRS.values() if pair.has_a_fix and pair.fix]
    assert statistics.fmean(pair.is_in_the_predicted_range for pair in advised) == pytest.approx(
        0.8, abs=0.05
    )


@pytest.mark.parametrize(
    ("kernel", "version", "cause", "not_a_cause"),
    [
        ("composite", "bytewise=True pixels=1", "vectorization", "coalescing"),  # L1 served the repeats
        ("accelerate_fluid", "by_column=True", "coalescing", None),  # L2 had to
        ("tracer_gravity", "staged=False", "shared_memory_tiling", "vectorization"),
        ("fir_filter", "staged=False", "shared_memory_tiling", "coalescing"),
        ("sphere_tracing", "stop_early=False", "less_work", "cheaper_math"),
        ("routed_experts", "skip=False", "less_work", "problem_size"),
        ("cross_entropy", "online=False", "less_work", "precision"),
        ("running_totals", "items=1 shuffle=False", "synchronization", "less_work"),
        ("running_totals", "debug=True", "debug_build", "register_spills"),
        ("filter_7x7", "constant=False", "constant_memory", "less_work"),
        ("neighbour_mean", "pitch=65", "alignment", "vectorization"),
        ("feed_forward", "padded=True", "less_work", "precision"),
        ("segment_peaks", "longest_first=False", "load_balance", "grid_size"),
        ("residual_convolution", "channels_last=False", "layout", "fusion"),
        ("attend_to_cache", "growing=True", "layout", "fusion"),
        ("window_attention", "copied=True", "layout", None),  # the user's own copy
        ("blend_skinning", "stored=half", "precision", "cache_locality"),  # its matrices stay as they were
        ("attention_value_gradient", "skip_masked=True", "less_work", "problem_size"),
        ("rotary_embedding", "defaults", "less_work", "cheaper_math"),
        ("depthwise_filter_gradient", "sliding=False", "register_tiling", "less_work"),
        ("nucleus_threshold", "held=False", "register_tiling", "less_work"),
        ("combine_experts", "vector=1", "vectorization", "instruction_parallelism"),
        ("power_iteration", "in_registers=False", "register_spills", "instruction_parallelism"),
        ("quarter_turn", "pitch=4099", "alignment", "coalescing"),
        ("capped_attention", "heads=4 long_first=False tokens=8192", "load_balance", None),
        ("red_black", "blocks=1100", "grid_size", "load_balance"),
        ("saturation_adjustment", "iterations=6", "less_work", "cheaper_math"),
        ("log_automaton", "stride=1", "less_work", None),  # with no FLOPs to count
        ("common_neighbours", "walk_shorter=True", "less_work", "instruction_parallelism"),
        ("weighted_kmeans", "constant=False", "constant_memory", "vectorization"),
        ("huffman_offsets", "constant=True", "constant_memory", "synchronization"),
        ("detector_calibration", "fields=2", "coalescing", "alignment"),  # DRAM delivered the unused field
        ("bootstrap_means", "staged=False", "shared_memory_tiling", "coalescing"),
        ("log_mel_spectrogram", "bands=32", "shared_memory_tiling", "register_tiling"),
        ("embedding_gradient", "order=acq_rel", "synchronization", None),
    ],
)
def test_changes_that_look_like_others(kernel, version, cause, not_a_cause):
    pair = named(kernel, version)
    assert pair.leading["cause"] == cause
    assert not_a_cause not in [each["cause"] for each in pair.comparison["causes"]]


@pytest.mark.parametrize(("page", "of_the_seven"), [("raw", 7), ("details", 6)])
def test_only_a_debug_build_is_told_to_drop_the_flag(page, of_the_seven):
    told = [p for p in corpus.pairs(False, page) if any(a["cause"] == "debug_build" for a in p.advice)]
    assert [pair.versions[0] for pair in told] == ["debug=True"] * of_the_seven


def test_a_details_page_does_not_take_wider_accesses_for_coalescing():
    pair = replace(named("depthwise_conv", "width=126"), page="details")
    assert "coalescing" not in [each["cause"] for each in pair.comparison["causes"]]


@pytest.mark.parametrize(
    ("kernel", "version", "cause"),
    [
        ("neighbour_mean", "pitch=65", "alignment"),
        ("pool_histories", "in_pieces=False", "load_balance"),
        ("temporal_denoise", "time_first=False", "cache_locality"),
        ("lora_down", "tensor=False", "tensor_cores"),
        ("filter_7x7", "constant=False", "constant_memory"),
        ("capped_attention", "fast=False", "cheaper_math"),
        ("sinkhorn_routing", "warps=4", "synchronization"),
    ],
)
def test_the_first_advice(kernel, version, cause):
    assert named(kernel, version).advice[0]["cause"] == cause


@pytest.mark.parametrize(
    ("kernel", "version", "words"),
    [
        ("contrastive_loss", "stages=8", "fewer stages"),
        ("contrastive_loss", "padded=False", "Pad the rows"),
        ("fingerprint_subspace", "tensor=False", "Multiply with tensor cores"),
    ],
)
def test_the_fix_is_advised_with_its_gain_in_the_predicted_range(kernel, version, words):
    pair = named(kernel, version)
    assert words in pair.fix["change"]
    assert pair.is_in_the_predicted_range


@pytest.mark.parametrize(
    ("kernel", "version", "words"),
    [
        ("int8_linear", "stages=1 tensor=False", "INT8"),
        ("gaussian_process_mean", "inputs=ieee", "tl.dot"),  # beside an exponential for each sum
        ("expert_weight_gradient", "busiest_first=False", "start them first"),
    ],
)
def test_the_fix_is_advised_though_its_gain_is_misjudged(kernel, version, words):
    assert words in named(kernel, version).fix["change"]


def test_a_register_tile_that_fills_l1_is_told_to_grow():
    pair = PAIRS["cuda_learning.weight_gradient: tile=4 to defaults"]
    assert "keeps L1 8" in pair.fix["evidence"]
    assert "twice as many each way" in pair.fix["change"]
    assert pair.is_in_the_predicted_range


def test_a_logarithm_shows_without_a_special_function():
    pair = named("gumbel_sampling", "fast=True")
    assert pair.fix["predicted_speedup"] == pytest.approx(pair.speedup, rel=0.15)


def test_a_few_multiply_adds_among_integer_work_are_no_product():
    assert "tensor_cores" not in [each["cause"] for each in named("bootstrap_means", "copy_width=1").advice]


@pytest.mark.parametrize("kernel", ["align_features", "causal_prefill"])
def test_a_thin_last_wave_is_no_uneven_work(kernel):
    advised = (pair.advice for pair in PAIRS.values() if pair.kernel.endswith(kernel))
    thin = [[each["cause"] for each in advice] for advice in advised if "last wave" in str(advice)]
    assert thin
    assert all("load_balance" not in causes for causes in thin)


@pytest.mark.parametrize(
    ("export", "not_advised"),
    [("block_fp32.raw.csv", "vectorization"), ("live_default_set.csv", "load_balance")],
)
def test_a_librarys_product_and_a_plain_fill_get_no_false_advice(export, not_advised):
    advice = gpuprof.analyze(recording(f"exports/{export}")).to_dict()["advice"]
    assert advice
    assert not_advised not in [each["cause"] for each in advice]


def test_a_stencil_is_not_told_to_align_its_rows():
    assert "alignment" not in [each["cause"] for each in named("filter_7x7", "tiled=False").advice]


def test_a_gather_is_not_told_to_tile():
    assert "shared_memory_tiling" not in [
        each["cause"] for each in named("embedding_bags", "half=True hinted=False").advice
    ]


def test_the_clock_is_that_of_the_timed_pass():
    """The SMs' cycles are of another replay, and over this one's time would give 2.06 GHz."""
    (kernel,) = kernels_of(named("causal_attention", "staged=False").runs()[0])
    assert kernel["sm_clock"] == pytest.approx(1.96e9, rel=0.005)


def test_several_changes_at_once_get_about_their_measured_shares():
    assert corpus.mean_misplaced(CUBES.values()) <= 0.2
    assert corpus.mean_misplaced(face for cube in CUBES.values() for face in cube.faces) <= 0.2
    assert corpus.mean_misplaced(corpus.chains()) <= 0.33


def test_the_split_is_rougher_in_cubes_that_the_rules_were_not_made_to_fit():
    cubes = [cube for cube in corpus.cubes(False) if cube.kernel.startswith(UNFITTED)]
    assert len(cubes) == 21
    assert corpus.mean_misplaced(cubes) <= 0.29


# Cheaper math lowers the same counts as less work and as FP32 do. The slowest power_iteration keeps its
# array in registers behind a chain of selects, and so has no spills to count.
INSEPARABLE = {"basket_paths", "sinkhorn_routing", "power_iteration"}
ROUGH = {"box_suppression", "capped_attention", "vocabulary_logits"}


@pytest.mark.parametrize("kernel", sorted(CUBES.keys() - INSEPARABLE))
def test_no_change_of_three_swallows_another(kernel):
    cube = CUBES[kernel]
    assert cube.inferred.keys() - {None} == cube.measured.keys()
    assert cube.misplaced < (0.3 if kernel in ROUGH else 0.2)


def test_narrower_data_takes_only_the_bytes_that_its_format_saves():
    """The loads fall fourfold: halves for floats, and one pass for two."""
    face = replace(CUBES["cross_entropy"], ends=("001", "111"))
    gains = {cause: math.log(face.inferred[cause]) for cause in ("precision", "less_work")}
    assert gains == pytest.approx(face.measured, abs=0.05)


def test_a_clock_that_follows_the_power_drawn_counts_with_the_change():
    """The SMs ran at 1.11 GHz beside the busy DRAM, and then at 1.60. L2 kept its clock."""
    (cause,) = named("laplacian", "depth_first=False").comparison["causes"]
    assert (cause["cause"], cause["confidence"]) == ("cache_locality", "medium")
    assert cause["factor"] == pytest.approx(1.49, abs=0.02)
    assert "SM clock rose from 1.11 GHz to 1.60 GHz" in cause["evidence"]


def test_a_clock_that_was_set_lower_stays_a_cause():
    """Derived: the same pair, with L2's clock lower too."""
    (before,), after = map(kernels_of, named("laplacian", "depth_first=False").runs())
    locked = replace(before, metrics={**before.metrics, "l2_clock": before["sm_clock"]})
    assert {effect.cause for effect in infer([locked], after).effects} == {"clock", "cache_locality"}


def test_a_gain_that_several_causes_share_is_split_without_high_confidence():
    cube = CUBES["biquad_energy"]
    ends = (corpus.version(cube.kernel, cube.corners[bits]) for bits in ("000", "111"))
    assert [cause["confidence"] for cause in gpuprof.compare(*ends).to_dict()["causes"]] == ["medium"] * 3


def test_without_byte_counts_a_copy_that_may_cast_is_not_called_layout():
    """Derived: the copy has only its time, and then also the name of PyTorch's copy that converts."""
    copy = only(kernels_of(named("lennard_jones", "transposing=True").runs()[0])[0], "duration")
    assert only_copies(Facts([copy]))
    assert not only_copies(Facts([replace(copy, name=copy.name.replace("_nocast", ""))]))


def test_an_integer_kernel_that_computes_is_no_copy():
    """It has no FLOPs, stores what it loads and goes through shared memory."""
    sort = Facts(field_pair("07").before[:1])
    assert (sort.main.short_name, sort.flops) == ("sort", 0)
    assert (may_only_copy(sort), only_copies(sort)) == (False, False)


def test_a_users_kernel_that_looks_like_a_copy_is_only_guessed_to_be_one():
    assert named("window_attention", "copied=True").leading["counted"] == 1


def test_a_librarys_product_is_not_told_to_order_its_reads():
    report = gpuprof.analyze(recording("exports/block_bf16.raw.csv")).to_dict()
    assert "cache_locality" not in [advice["cause"] for advice in report["advice"]]


def test_a_problem_that_kept_its_input_is_not_surely_smaller():
    """A library's product on fewer columns: the others were padding, which it cannot know."""
    cause = named("project_heads", "channels=1536").leading
    assert (cause["cause"], cause["confidence"] == "high") == ("problem_size", False)


def test_a_copy_that_goes_beside_larger_changes_gets_its_own_time():
    cube = CUBES["project_heads"]
    assert math.log(cube.inferred["layout"]) == pytest.approx(cube.measured["layout"], abs=0.05)


def test_a_cause_that_the_recorded_changes_doubt_is_less_sure_and_names_its_rival():
    counted = [pair for pair in left_out("raw") if pair.leading and pair.leading["counted"] != 1]
    doubted = [pair for pair in counted if pair.leading["rivals"]]
    others = [pair for pair in counted if not pair.leading["rivals"]]
    assert all("looks more like" in pair.leading["evidence"] for pair in doubted)
    assert "high" not in {pair.leading["confidence"] for pair in doubted}
    wrong = [statistics.fmean(pair.verdict == "wrong" for pair in pairs) for pairs in (doubted, others)]
    assert wrong[0] > 3 * wrong[1]
