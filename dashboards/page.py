"""What a page is made of: panels, each drawn from the part of the address that it reads."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar
from urllib.parse import parse_qs, urlsplit

from dashboards.library import Library
from gpuprof.analysis.changes.kinship import Outline
from gpuprof.analysis.overview import Analysis
from gpuprof.report.blocks import Block
from gpuprof.report.sections.common import Links

Option = TypeVar("Option")

# A link to another page takes these along, so that the comparison, the overlay and the family outlast it.
_LASTING = ("before", "before_part", "after", "after_part", "with", "family")


@dataclass(frozen=True)
class Choice:
    """A menu for one key of the address."""

    key: str
    label: str
    options: Mapping[str, str]  # each value's text
    value: str | Sequence[str]  # a sequence allows several
    clears: Sequence[str] = ()  # the keys whose values mean nothing once this one changes
    wide: bool = False
    name: str = ""  # of its field, where a page has another for the same key


@dataclass(frozen=True)
class Number:
    """A field for one key. The browser fills it from the address, so no answer can overwrite the typing."""

    key: str
    label: str
    initial: str  # while the address lacks the key
    placeholder: str = ""


@dataclass(frozen=True)
class Button:
    label: str
    href: str | None


@dataclass(frozen=True)
class Controls:
    controls: Sequence[Choice | Number | Button]


@dataclass
class Selection:
    """The address's query, and the runs' versions.

    It notes what is read, so that a panel is redrawn only when some of that changes.
    """

    library: Library
    query: Mapping[str, list[str]]
    read: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def at(cls, library: Library, href: str) -> "Selection":
        address, versions = urlsplit(href), library.versions()
        facts = {"page": [address.path.strip("/")], "runs": list(versions)}
        facts |= {f"version of {name}": [version] for name, version in versions.items()}
        return cls(library, {"run": list(versions)[:1]} | parse_qs(address.query) | facts)

    def differs_from(self, read: Mapping[str, list[str]]) -> bool:
        return any(self.query.get(key, []) != values for key, values in read.items())

    def all(self, key: str) -> list[str]:
        return self.read.setdefault(key, self.query.get(key, []))

    def get(self, key: str) -> str | None:
        return next(iter(self.all(key)), None)

    def pick(self, key: str, options: Mapping[str, Option], default: str | None = None) -> tuple[str, Option]:
        """The chosen option and its value. An address may be stale, so an unknown value gets the default."""
        value = next(
            value for value in (self.get(key), default, *options) if value is not None and value in options
        )
        return value, options[value]

    @property
    def run_name(self) -> str:
        return self.get("run") or ""

    @property
    def run_names(self) -> list[str]:
        return self.all("runs")

    @property
    def analysis(self) -> Analysis:
        return self.analysis_named(self.run_name)

    def analysis_named(self, name: str) -> Analysis:
        self.all(f"version of {self.library.parts_of(name)[0]}")
        return self.library.analysis(name)

    def outline_named(self, name: str) -> Outline | None:
        listed, _ = self.library.parts_of(name)
        return self.library.outline(listed, self.get(f"version of {listed}"))

    @property
    def links(self) -> Links:
        return Links(self.run_name, {key: self.all(key) for key in _LASTING})


Panel = Callable[[Selection], Iterable[Block | Controls]]


@dataclass(frozen=True)
class Page:
    path: str
    title: str
    panels: Sequence[Panel]  # a panel's name is its anchor on the page
    needs_run: bool = True
    instead: Callable[[Selection], Sequence[Block]] = lambda _: ()  # of its panels, if it gives any

    def blocks(self, panel: Panel, selection: Selection) -> Iterable[Block | Controls]:
        if instead := self.instead(selection):
            return instead if panel is self.panels[0] else ()
        return panel(selection)
