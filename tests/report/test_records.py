"""The JSON of real recordings, against the published schemas."""

import json
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

import gpuprof
from gpuprof.model import Instruction, Table
from gpuprof.store import Store
from gpuprof.store.samples import suite_recording
from tests.ablations import recorded_ablation
from tests.benchmark_results import traced_server
from tests.fair_suite import constructed_suite
from tests.jobs import SLOW_LOADER, Job, Rank
from tests.listings import address_of, derived_run
from tests.recordings import DATA, recording

SCHEMAS = Path(__file__).parents[2] / "docs" / "schemas"
BLOCKS = [DATA / f"exports/block_{version}.raw.csv.gz" for version in ("bf16_sdpa", "bf16", "fp32")]
TRACES = [DATA / f"traces/decode_{version}.json.gz" for version in ("eager", "graph")]


@cache
def validator(command):
    schema = json.loads((SCHEMAS / f"{command}.json").read_text(encoding="utf-8"))
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


def known_keys(value, schema, records):
    """Each record's name with each of its keys that holds something."""
    for option in schema.get("anyOf", ()):
        yield from known_keys(value, option, records)
    for item in value if "items" in schema and isinstance(value, list) else ():
        yield from known_keys(item, schema["items"], records)
    if "$ref" in schema and isinstance(value, dict):
        name = schema["$ref"].rpartition("/")[2]
        for key, inner in value.items():
            yield from [(name, key)] * (inner is not None)
            yield from known_keys(inner, records[name]["properties"][key], records)


def never_filled(command, outputs):
    """A key that is always null may be read from the wrong place."""
    schema = validator(command).schema
    for output in outputs:
        validator(command).validate(output)
    declared = {(name, key) for name, record in schema["$defs"].items() for key in record["properties"]}
    return declared - {found for output in outputs for found in known_keys(output, schema, schema["$defs"])}


def derived_loop(name):
    return derived_run(name, stalls={address_of(name, "FADD"): {"long_scoreboard": 500}})


def test_reports_fit_their_schema_and_fill_it(tmp_path):
    # The source line is made up: the recording has none.
    line = Instruction(0, file="copy.cu", line=7, text="tile[x][y] = v;", excess_shared_wavefronts=1000)
    with_lines = replace(recording("pairs/02_before.raw.csv"), instructions=Table(Instruction, [line]))
    files = ("exports/block_bf16.raw.csv", "exports/sdpa.summary.txt", "traces/decode_eager.json")
    joined = gpuprof.load(DATA / "store/v2_trace_with_counters")
    runs = (suite_recording(), with_lines, joined, *map(recording, (*files, "nsys/summaries.txt")))
    models = ("prefill_eager_rich", "generate_eager_newlengths", "vit_fp32")
    runs += tuple(recording(f"models/{name}.json") for name in models)
    traced = recording("recordings/jax_mlp.recording")
    runs += (replace(traced, traces=(replace(traced.traces[0], call_cost_ns=2500),)),)
    runs += (gpuprof.load(Job.of(2, {1: Rank(SLOW_LOADER)}).write(tmp_path)),)  # derived from one GPU's
    runs += (traced_server(), recording("serving/paced.json"))
    runs += (recorded_ablation(tmp_path / "traces", "tf32", "programs/06_before", "programs/06_after"),)
    runs += (recording("reports/slow_kernels.source.csv"), derived_loop("sum_scalars"))
    runs += (constructed_suite(),)
    reports = [gpuprof.analyze(run).to_dict() for run in runs]
    assert never_filled("report", reports) == {
        ("VariantRecord", "reason"),  # the sample's variants were all timed
        ("CauseRecord", "where"),  # which is a comparison's
    }


def test_comparisons_fit_their_schema_and_fill_it(gpuprof_cli):
    name = Store().save(suite_recording()).name
    variants = (f"{name}::transpose/naive", f"{name}::transpose/padded")
    lossy = Store().save(constructed_suite()).name
    mixed = (TRACES[0], BLOCKS[0])
    commands = (
        [*BLOCKS, "--fail-on-regression", 3],
        TRACES,
        variants,
        (f"{lossy}::layer/graph", f"{lossy}::layer/FP8 cache"),
        mixed,
        [
            Store().save(replace(derived_loop(name), name=name)).name
            for name in ("sum_scalars", "sum_vectors")
        ],
        [Store().save(traced_server()).name] * 2,
    )
    outputs = [json.loads(gpuprof_cli("compare", *words, "--format", "json").out) for words in commands]
    assert never_filled("compare", outputs) == set()
    assert (len(outputs[0]["steps"]), len(outputs[0]["regressions"])) == (2, 1)
    assert not {"steps", "regressions"} & {*outputs[1], *outputs[0]["steps"][0]}


def test_graph_plans_fit_their_schema_and_fill_it(gpuprof_cli):
    name = Store().save(suite_recording()).name
    commands = ([], ["--graph", "300:4:5000"])
    outputs = [json.loads(gpuprof_cli("graphs", name, *words, "--format", "json").out) for words in commands]
    assert never_filled("graphs", outputs) == set()


@pytest.mark.parametrize(
    ("change", "valid"),
    [
        (lambda kernel: kernel.update(later_key=1), True),
        (lambda kernel: kernel.update(launches="1"), False),
        (lambda kernel: kernel.pop("flops"), False),
    ],
)
def test_a_schema_allows_later_keys_and_nothing_else(change, valid):
    report = gpuprof.analyze(recording("pairs/02_before.raw.csv")).to_dict()
    change(report["kernels"][0])
    assert validator("report").is_valid(report) == valid


def test_to_dict_holds_only_what_json_does():
    """Equality would not tell an enum from its text, or NumPy's numbers from Python's."""
    result = gpuprof.compare(*map(gpuprof.load, TRACES)), gpuprof.analyze(gpuprof.load(BLOCKS[0]))
    for keys in (each.to_dict() for each in result):
        assert repr(keys) == repr(json.loads(json.dumps(keys, allow_nan=False)))
