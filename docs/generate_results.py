"""Rewrites docs/results.md, docs/schemas and the generated parts of other pages. Run by `make results`."""

import json
import re
from pathlib import Path

import msgspec

from docs.quotes import quotes
from docs.scores import fit_by_set, frozen_advice, frozen_causes, frozen_headline
from docs.suite_results import headline_results, results_page
from gpuprof.analysis.overview import analyze
from gpuprof.report.blocks import Block, Chapter
from gpuprof.report.markdown import to_markdown
from gpuprof.report.records.comparison import ComparisonRecord
from gpuprof.report.records.launching import GraphsRecord
from gpuprof.report.records.run import ReportRecord
from gpuprof.store.samples import suite_recording

DOCS = Path(__file__).resolve().parent
SCHEMAS = {"report": ReportRecord, "compare": ComparisonRecord, "graphs": GraphsRecord}


def with_blocks(page: Path, named: dict[str, list[Block]]) -> str:
    """The page, with new content between each <!-- name --> and <!-- /name -->."""
    return re.sub(
        r"(?s)(<!-- (\w+) -->\n).*(?=<!-- /\2 -->)",
        lambda found: found[1] + to_markdown(named[found[2]]),
        page.read_text(encoding="utf-8"),
    )


def schema(record: type) -> str:
    """It forbids no key, since later releases add some."""
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return json.dumps(dialect | msgspec.json.schema(record), indent=2) + "\n"


def generated_files() -> dict[Path, str]:
    suite = analyze(suite_recording())
    named = {name: [quote] for name, quote in quotes().items()}
    named |= {"results": [*headline_results(suite)], "fit": [*fit_by_set()]}
    named |= {"frozen_causes": [frozen_causes()], "frozen_advice": [*frozen_advice()]}
    named |= {"frozen_headline": [frozen_headline()]}
    results = Chapter("Results of the reference suite", list(results_page(suite)))
    return {
        **{page: with_blocks(page, named) for page in (DOCS.parent / "README.md", *DOCS.glob("*.md"))},
        DOCS / "results.md": to_markdown([results]),
        **{DOCS / "schemas" / f"{name}.json": schema(record) for name, record in SCHEMAS.items()},
    }


if __name__ == "__main__":
    for path, text in generated_files().items():
        path.write_text(text, encoding="utf-8")
