"""Which of the kernel model's rules the recordings support: python -m tests.benchmarks.rule_support [FILE...]

Each constant is doubled and halved, and each side effect and each condition is left out, in turn. A line
gives how many answers that moves, and what it does to the scores. The frozen third is not used.
"""

import ast
import copy
import importlib
import math
import multiprocessing
import sys
from importlib.machinery import SourceFileLoader
from itertools import combinations
from pathlib import Path
from statistics import fmean
from unittest.mock import patch

from gpuprof.analysis import performance
from gpuprof.analysis.kernels import kernels_of
from tests import corpus
from tests.cubes import factors_of, misplaced_share
from tests.labelled import FIELD, corpus_pairs, field_pair, labelled, leading
from tests.programs import NO_FIX

RAW = labelled()
PARTIAL = [*corpus_pairs("details"), *corpus_pairs("default")]
PARTIAL += [field_pair(case, page) for case in FIELD for page in ("details", "basic")]
FIXES = [pair for pair in (*RAW, *PARTIAL) if pair.causes and pair.causes[0] not in NO_FIX]
FIXES = [pair for pair in FIXES if pair.source not in ("cubes", "suite")]
CUBES = [
    (cube, *(kernels_of(corpus.version(cube.kernel, cube.corners[bits])) for bits in ("000", "111")))
    for cube in corpus.cubes(False)
]


def answers():
    """The scores, and every answer to within about 1%."""
    infer = importlib.import_module(f"{performance.__name__}.inference").infer
    advice = importlib.import_module(f"{performance.__name__}.advice")
    diagnose = importlib.import_module(f"{performance.__name__}.diagnosis").diagnose
    scores, said = dict.fromkeys(("raw", "partial", "first", "top three"), 0), []
    for page, pairs in (("raw", RAW), ("partial", PARTIAL)):
        for pair in pairs:
            best = leading(found := infer(pair.before, pair.after))
            scores[page] += 0 if not best else 1 if best.cause in pair.causes else -1
            said.append(
                [(each.cause, round(math.log(each.factor), 2), each.confidence) for each in found.effects]
            )
    errors = []
    for pair in FIXES:
        offered = [each.advice for each in advice.sequence_advice(pair.before)]
        offered += diagnose(max(pair.before, key=lambda kernel: kernel.total_ns)).advice
        made = [each.cause in pair.causes for each in offered]
        scores["first"] += any(made[:1])
        scores["top three"] += any(made[:3])
        errors.append(abs(math.log((offered[made.index(True)].speedup if any(made) else 1) / pair.speedup)))
        said.append([(each.cause, round(math.log(each.speedup), 2), each.confidence) for each in offered])
    misplaced = [misplaced_share(cube.measured, factors_of(infer(*ends))) for cube, *ends in CUBES]
    return scores | {"error %": 100 * fmean(errors), "misplaced %": 100 * fmean(misplaced)}, said


def mutations(tree):
    """Each is a description, a node and what takes its place."""
    for statement in tree.body:
        for node in ast.walk(statement) if isinstance(statement, ast.Assign) else ():
            if isinstance(node, ast.Constant) and type(node.value) in (int, float):
                for value in (2 * node.value, node.value / 2):
                    yield (
                        f"{ast.unparse(statement.targets[0])}: {node.value} -> {value}",
                        node,
                        ast.Constant(value),
                    )
    for node in ast.walk(tree):
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) in ("brings", "costs"):
            parts = getattr(node.value, "elts", [])
            for part in parts:
                rest = [other for other in parts if other is not part]
                yield (
                    f"{ast.unparse(node.targets[0])} without {ast.unparse(part)}",
                    node.value,
                    ast.Tuple(rest, ast.Load()),
                )
        elif isinstance(node, ast.BoolOp):
            for rest in combinations(node.values, len(node.values) - 1):
                (part,) = (part for part in node.values if part not in rest)
                yield (
                    f"without {ast.unparse(part)}",
                    node,
                    ast.BoolOp(node.op, list(rest)) if rest[1:] else rest[0],
                )


def answers_with(path, number):
    """In a process of its own, which imports the model again with this mutation of one file."""
    tree = ast.parse(path.read_text())
    _, node, other = list(mutations(tree))[number]
    other = ast.copy_location(copy.copy(other), node)
    node.__class__, node.__dict__ = other.__class__, other.__dict__
    mutated, get_code = compile(tree, path, "exec"), SourceFileLoader.get_code
    for name in [name for name in sys.modules if name.startswith(f"{performance.__name__}.")]:
        del sys.modules[name]
        vars(performance).pop(name.rpartition(".")[2], None)
    with patch.object(
        SourceFileLoader,
        "get_code",
        lambda self, name: mutated if Path(self.path) == path else get_code(self, name),
    ):
        return answers()


if __name__ == "__main__":
    scores, said = answers()
    print(scores)
    paths = [Path(name).resolve() for name in sys.argv[1:]] or sorted(
        Path(performance.__file__).parent.rglob("*.py")
    )
    with multiprocessing.get_context("fork").Pool(maxtasksperchild=1) as pool:
        tasks = [
            (f"{path.name}:{node.lineno} {words}", pool.apply_async(answers_with, (path, number)))
            for path in paths
            for number, (words, node, _) in enumerate(mutations(ast.parse(path.read_text())))
        ]
        for words, task in tasks:
            try:
                theirs, other = task.get()
            except Exception as error:
                print(f"{words}: fails with {type(error).__name__}", flush=True)
                continue
            moved = sum(ours != their for ours, their in zip(said, other, strict=True))
            changes = {name: change for name in scores if (change := round(theirs[name] - scores[name], 1))}
            print(f"{words}: moves {moved} {changes or ''}", flush=True)
