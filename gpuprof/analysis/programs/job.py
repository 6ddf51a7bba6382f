"""What a kernel or a copy is for. A job is one kernel, or one kind of copy, from one place in the program."""

import math
from dataclasses import dataclass, replace

from gpuprof.analysis.programs.places import Pass, Place
from gpuprof.kernel_names import short_name
from gpuprof.libraries import pytorch
from gpuprof.libraries.kernels import MATRIX_CATEGORIES, Category, KernelKind, first_match, kind_of
from gpuprof.model import Event, EventKind, KernelIdentity

ALIGNED_ELEMENTS = 8
_SMALL_COPY_BYTES = 65_536  # the driver sends less than this with the command, and its time is all latency


@dataclass(frozen=True, eq=False)
class Job:
    kind: EventKind
    name: str
    place: Place
    category: Category
    kernel: KernelIdentity | None = None
    named: KernelKind = KernelKind()  # noqa: RUF009 (it is frozen)
    direction: str | None = None  # of a copy
    pageable: bool = False
    flops: float | None = None  # of a launch: its part of its operator's
    bytes: float | None = None
    written_out: bool = False  # a part of an attention that is not fused

    @property
    def operator_name(self) -> str | None:
        """A compiled region that replays a graph says nothing of the kernels in it."""
        operator = self.place.operator
        if not operator or pytorch.COMPILED_REGION.match(operator.name):
            return None
        return f"collectives in {operator.name}" if self.is_guest else operator.name

    @property
    def is_guest(self) -> bool:
        """A collective in an operator that computes. It waits for other ranks, so it counts apart."""
        operator = self.place.operator
        return self.communicates and operator is not None and not pytorch.COMMUNICATES.match(operator.name)

    @property
    def communicates(self) -> bool:
        return self.category == Category.COMMUNICATION

    @property
    def label(self) -> str:
        return self.operator_name or short_name(self.name)

    @property
    def in_pass(self) -> Pass:
        updates = self.category == Category.OPTIMIZER and self.place.in_pass == "forward"
        return "optimizer" if updates else self.place.in_pass

    @property
    def precision(self) -> str | None:
        """What its matrix products run in."""
        if self.category not in MATRIX_CATEGORIES or (self.written_out and not self.multiplies):
            return None
        by_name, by_type = self.named.precision, pytorch.TYPE_PRECISIONS.get(self._type)
        # cuDNN calls both 16-bit types f16.
        return by_type if by_name is None or (by_name, by_type) == ("tensor_fp16", "tensor_bf16") else by_name

    @property
    def multiplies(self) -> bool:
        return self.named.category in MATRIX_CATEGORIES

    @property
    def element_bytes(self) -> int | None:
        return pytorch.TYPE_BYTES.get(self._type, self.named.element_bytes)

    @property
    def is_double(self) -> bool:
        by_name = not self._type and self.named.element_bytes == 8
        return by_name or self._type in ("double", "c10::complex<double>")

    @property
    def blocks(self) -> int | None:
        return math.prod(self.kernel.grid) if self.kernel and self.kernel.grid else None

    @property
    def threads(self) -> int | None:
        return (
            self.blocks * math.prod(self.kernel.block)
            if self.blocks and self.kernel and self.kernel.block
            else None
        )

    @property
    def odd_sizes(self) -> set[int]:
        """Those that keep it from loading 16 bytes at a time. A convolution's name does not always tell."""
        shapes = (self.place.operator and self.place.operator.shapes) or ()
        if self.category == Category.CONVOLUTION and self.element_bytes == 2:
            sizes = [shape[1] for shape in shapes if len(shape) > 2]
        else:
            sizes = [size for shape in shapes for size in shape[-2:]] * self.named.misaligned
        return {size for size in sizes if size % ALIGNED_ELEMENTS and size > ALIGNED_ELEMENTS}

    @property
    def misaligned(self) -> bool:
        return self.category in MATRIX_CATEGORIES and (self.named.misaligned or bool(self.odd_sizes))

    @property
    def is_cast(self) -> bool:
        return self.kind == "kernel" and _casts(self.place)

    @property
    def is_small_copy(self) -> bool:
        return self.category == Category.TRANSFERS and (self.bytes or 0) < _SMALL_COPY_BYTES

    @property
    def _type(self) -> str:
        """Of its first argument, unless that is a lone number, which takes the type of the tensor."""
        operator = self.place.operator
        if not (operator and operator.types):
            return ""
        types, shapes = operator.types, operator.shapes or ()
        is_number = len(shapes) > 1 and not shapes[0] and shapes[1] and {*types[:2]} <= {*pytorch.TYPE_BYTES}
        return types[1 if is_number else 0]


def job_by_name(name: str) -> Job:
    """Of a kernel on no timeline."""
    return Job("kernel", name, Place(), kind_of(name).category, None, kind_of(name))


def job_of(event: Event, place: Place, kernels: list[KernelIdentity], written_out: bool) -> Job:
    if event.kernel is not None:
        named = kind_of(event.name)
        if not named.library and place.operator and place.operator.name.startswith("aten::"):
            named = replace(named, library="a library of PyTorch's")
        category = Category.ATTENTION if written_out else _category(place, named)
        return Job(
            "kernel", event.name, place, category, kernels[event.kernel], named, written_out=written_out
        )
    if event.kind == "graph":
        return Job("graph", event.name, place, Category.OTHER)
    if event.direction in ("HtoD", "DtoH", "PtoP") or event.kind == "migration":
        category = Category.TRANSFERS
    elif event.direction:
        category = Category.OPTIMIZER if place.in_pass == "optimizer" else Category.LAYOUT
    else:
        category = _category(place, KernelKind(category=Category.ELEMENTWISE))  # a memset
    pageable = "pageable" in (event.source_memory, event.target_memory)
    size = event.bytes if event.kind == "copy" else None
    return Job(
        event.kind, event.name, place, category, None, KernelKind(), event.direction, pageable, None, size
    )


def _category(place: Place, named: KernelKind) -> Category:
    if named.category in (Category.COMMUNICATION, Category.LAYOUT):
        return named.category
    if place.in_pass == "optimizer":
        return Category.OPTIMIZER
    name = place.operator.name if place.operator else ""
    if category := first_match(pytorch.OPERATOR_CATEGORIES, name):
        return category
    copies = name == "aten::copy_" and not _casts(place)
    return Category.LAYOUT if copies or pytorch.REARRANGES.fullmatch(name) else named.category


def _casts(place: Place) -> bool:
    if not place.operator or place.operator.name != "aten::copy_":
        return False
    types = place.operator.types
    return types[0] != types[1] if types and len(types) > 1 else place.is_in(pytorch.CASTS)
