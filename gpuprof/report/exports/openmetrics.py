"""A run's figures for Prometheus.

All are gauges without timestamps, which makes the text valid in Prometheus's older format too. That is the
one that the Pushgateway and the node exporter's text files take.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from zlib import crc32

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.openmetrics.exposition import generate_latest

from gpuprof.analysis.kernel_analysis import KernelAnalysis
from gpuprof.analysis.overview import Analysis
from gpuprof.analysis.programs.idle import idle_by_cause
from gpuprof.analysis.programs.step import Step
from gpuprof.analysis.serving.benchmark import Benchmark
from gpuprof.analysis.traces.spans import Activity
from gpuprof.plain_text import for_terminal
from gpuprof.report.sections.common import gpu_names

# Prometheus keeps a series for each value of a label, so their number and their length are bounded.
MOST_KERNELS, MOST_SERIES, LONGEST_LABEL = 20, 500, 100
_OTHERS = "(other)"

Labels = tuple[str, ...]
Series = Mapping[Labels, float | None]


@dataclass(frozen=True)
class Gauge:
    name: str  # with its unit at the end. One in seconds is given nanoseconds
    help: str
    series: Series | float | None
    labels: Labels = ()

    @property
    def known(self) -> dict[Labels, float]:
        series = self.series if isinstance(self.series, Mapping) else {(): self.series}
        return {labels: value for labels, value in series.items() if value is not None}


@dataclass(frozen=True)
class _Collector:
    gauges: list[Gauge]

    def collect(self) -> Iterator[GaugeMetricFamily]:
        for gauge in self.gauges:
            unit = next((unit for unit in ("seconds", "bytes", "ratio") if gauge.name.endswith(unit)), "")
            family = GaugeMetricFamily(f"gpuprof_{gauge.name}", gauge.help, labels=gauge.labels, unit=unit)
            for labels, value in list(gauge.known.items())[:MOST_SERIES]:
                family.add_metric(list(map(_label, labels)), value / 1e9 if unit == "seconds" else value)
            if family.samples:
                yield family


def export(analysis: Analysis) -> bytes:
    run = analysis.run
    gauges = list(_of_families(analysis) if run.is_suite else _of_kernels(analysis))
    if analysis.step and run.has_wall_time:
        gauges += _of_step(analysis.step)
    if analysis.serving:
        gauges += _of_a_server(analysis.serving)
    left_out = sum(max(len(gauge.known) - MOST_SERIES, 0) for gauge in gauges)
    about = [
        Gauge(
            "run_info",
            "The GPU, and the timer of kernels.",
            {(gpu_names(run), "ablate" if run.is_ablation else run.timer): 1} if run.has_launches else None,
            ("gpu", "timer"),
        ),
        Gauge("run_incomplete", "1 if the run holds only some of the work.", int(bool(run.incomplete))),
        Gauge("series_left_out", f"Series beyond the first {MOST_SERIES} of a metric.", left_out),
    ]
    return bytes(generate_latest(_Collector([*about, *gauges])))  # type: ignore[no-untyped-call]


def _of_kernels(analysis: Analysis) -> Iterator[Gauge]:
    """By name alone: launch shapes and ranges have no bound."""
    by_name: dict[str, list[KernelAnalysis]] = defaultdict(list)
    for entry in analysis.kernels:
        by_name[entry.kernel.short_name].append(entry)
    portions = analysis.portions
    names = sorted(by_name, key=lambda name: -(portions.of(*by_name[name]).time_ns or 0))
    groups: dict[Labels, list[KernelAnalysis]] = {(name,): by_name[name] for name in names[:MOST_KERNELS]}
    longest = {labels: entries[0] for labels, entries in groups.items()}
    for name in names[MOST_KERNELS:]:
        groups.setdefault((_OTHERS,), []).extend(by_name[name])
    # A trace's sums grow with its length, so a step's have other names than a whole run's.
    of, whole = "step_kernel" if portions.per_step else "kernel", portions.whole
    sums = {labels: portions.of(*entries) for labels, entries in groups.items()}
    series: list[tuple[str, str, Series]] = [
        (f"{of}_seconds", f"Time in {whole}, on all GPUs.", {key: own.time_ns for key, own in sums.items()}),
        (
            f"{of}_launches",
            f"Launches in {whole}, on all GPUs.",
            {key: own.launches for key, own in sums.items()},
        ),
        (
            "kernel_roof_ratio",
            "Share of the nearest roof, in the launch shape with the most time.",
            {key: entry.roofline.share_of_roof for key, entry in longest.items()},
        ),
        (
            "kernel_occupancy_ratio",
            "Achieved occupancy, in the launch shape with the most time.",
            {key: entry.occupancy.achieved for key, entry in longest.items() if entry.occupancy},
        ),
    ]
    return (Gauge(*each, ("kernel",)) for each in series)


def _of_step(step: Step) -> Iterator[Gauge]:
    timeline, split = step.timeline, step.timeline.per_step
    of, whole = ("trace", "the whole trace") if timeline.step_source == "none" else ("step", "a steady step")
    activities: Series = {(activity,): split.of(activity) for activity in Activity}
    idle: Series = {(each.cause,): each.time_ns for each in idle_by_cause(step)}
    categories: Series = {(part.name,): part.duration_ns for part in step.breakdown.categories}
    yield Gauge(f"{of}_wall_seconds", f"Wall time of {whole}, as traced.", split.wall_ns)
    yield Gauge(f"{of}_untraced_seconds", "An estimate of it without the tracer.", step.untraced_ns)
    yield Gauge(f"{of}_activity_seconds", "The parts of the wall time.", activities, ("activity",))
    yield Gauge(f"{of}_idle_seconds", "Time that the host left the GPU idle.", idle, ("cause",))
    yield Gauge(f"{of}_category_seconds", "Kernel time by what it is for.", categories, ("category",))
    yield Gauge(f"{of}_flop_utilization_ratio", "Matrix FLOPs against the peak.", step.flop_utilization)
    yield Gauge("peak_memory_bytes", "The most that tensors held.", timeline.trace.peak_memory_bytes)


def _of_families(analysis: Analysis) -> Iterator[Gauge]:
    place = ("family", "problem")
    families = {(found.name, found.problem.name): found for found in analysis.families}
    variants = {(*key, each.name): each for key, found in families.items() for each in found.variants}
    best = {key: found.best for key, found in families.items() if found.best}
    times: Series = {key: each.time_ns.value for key, each in variants.items() if each.time_ns}
    broken: Series = {key: int(each.result.status in ("wrong", "failed")) for key, each in variants.items()}
    speedups: Series = {key: each.speedup.value for key, each in best.items() if each.speedup}
    vendors: Series = {
        key: found.best_vs_vendor.ratio.value for key, found in families.items() if found.best_vs_vendor
    }
    factors: Series = {
        (*key, factor.name): factor.speedup.value
        for key, found in families.items()
        for factor in found.factors
    }
    yield Gauge("variant_seconds", "A variant's time.", times, (*place, "variant"))
    yield Gauge("variant_broken", "1 if it is wrong or failed.", broken, (*place, "variant"))
    yield Gauge("family_speedup_ratio", "The fastest variant over the baseline.", speedups, place)
    yield Gauge(
        "family_vendor_ratio", "The fastest variant over the fastest vendor of its numerics.", vendors, place
    )
    yield Gauge(
        "family_factor_ratio", "An optimization's measured speedup.", factors, (*place, "optimization")
    )


def _of_a_server(found: Benchmark) -> Iterator[Gauge]:
    figures = found.figures.values()
    latencies: Series = {(f.metric, f.statistic): f.estimate.value for f in figures if f.is_latency}
    rates: Series = {(f.metric,): f.estimate.value for f in figures if not f.is_latency}
    requests: Series = {("succeeded",): found.requests, ("failed",): found.failed_requests}
    yield Gauge("serving_latency_seconds", "As the client saw it.", latencies, ("metric", "statistic"))
    yield Gauge("serving_throughput", "So many a second.", rates, ("metric",))
    yield Gauge("serving_requests", "Those that the benchmark sent.", requests, ("outcome",))


def _label(text: str) -> str:
    """A checksum keeps apart two long names that begin alike, and is the same in every run."""
    text = for_terminal(text)
    ending = f"...{crc32(text.encode()):08x}"
    return text if len(text) <= LONGEST_LABEL else text[: LONGEST_LABEL - len(ending)] + ending
