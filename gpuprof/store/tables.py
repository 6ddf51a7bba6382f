"""The model's tables and counters as Parquet and back."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from threading import Lock
from typing import Any, BinaryIO

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from gpuprof.model import Counter, CounterTable
from gpuprof.model.columns import Columns, Deferred
from gpuprof.model.table import POOL, from_numpy, to_numpy

_ROWS_PER_GROUP = 1 << 18
_SENTENCES_PER_GROUP = 4000  # the writer spells out a whole group's
_RISING = ("start_ns", "correlation", "launch", "id")  # whose differences are small
# Each group would repeat the whole dictionary of these.
_SELDOM_REPEATED = (*_RISING, "duration_ns", "text", "sass")
_LARGEST_DICTIONARY = 1 << 28  # past it, each of a million launches would spell out its kernel's name
_TEXTS = (pa.string(), pa.large_string())


def write_columns(file: BinaryIO, columns: Mapping[str, Any]) -> None:
    table = pa.Table.from_arrays(list(columns.values()), list(columns))
    rows = _SENTENCES_PER_GROUP if "text" in columns else _ROWS_PER_GROUP
    pq.write_table(table, file, row_group_size=rows, **encoding_of(list(columns)))


def encoding_of(columns: Sequence[str]) -> dict[str, Any]:
    return {
        "use_dictionary": [name for name in columns if name not in _SELDOM_REPEATED],
        "dictionary_pagesize_limit": _LARGEST_DICTIONARY,
        "column_encoding": {name: "DELTA_BINARY_PACKED" for name in columns if name in _RISING},
        "write_batch_size": 1 << 14,
        "compression": "zstd",
        "write_statistics": False,
        "memory_pool": POOL,
        "store_schema": False,  # or pandas would read text as categories
    }


def read_columns(content: bytes) -> Columns:
    """Each is decoded when it is first used."""
    texts = [field.name for field in pq.read_schema(pa.BufferReader(content)) if field.type in _TEXTS]
    file = _File(content, texts)
    return Columns(
        file.length, {name: Deferred(file.column, index) for index, name in enumerate(file.schema.names)}
    )


def write_counters(file: BinaryIO, counters: CounterTable) -> None:
    """A column for each counter, null where it was not recorded."""
    fields = [pa.field("launch", pa.int64())] + [
        pa.field(label, pa.float64(), metadata=msgspec.to_builtins(counter))
        for label, counter in zip(counters.labels(), counters.columns, strict=True)
    ]
    arrays = map(from_numpy, (np.arange(len(counters.values)), *counters.values.T))
    table = pa.Table.from_arrays(list(arrays), schema=pa.schema(fields))
    pq.write_table(
        table, file, compression="zstd", use_dictionary=False, write_statistics=False, memory_pool=POOL
    )


def read_counters(content: bytes) -> CounterTable:
    return _StoredCounters(_File(content))


def joined(chunked: Any) -> Any:
    """Arrow would copy even a single chunk."""
    return chunked.chunk(0) if chunked.num_chunks == 1 else chunked.combine_chunks(POOL)


class _File:
    def __init__(self, content: bytes, as_dictionaries: Sequence[str] = ()) -> None:
        self._file = pq.ParquetFile(pa.BufferReader(content), read_dictionary=as_dictionaries)
        self._reading = Lock()  # the dashboard's threads share a run
        self.schema, self.length = self._file.schema_arrow, self._file.metadata.num_rows

    def column(self, index: int) -> Any:
        with self._reading:
            table = self._file.read([self.schema[index].name], use_threads=False)
        return joined(table.column(-1))  # a counter may share its name with the first column


class _StoredCounters(CounterTable):
    """The analysis reads a tenth of a raw page's counters."""

    def __init__(self, file: _File) -> None:
        described = (
            {key.decode(): text.decode() for key, text in x.metadata.items()} for x in list(file.schema)[1:]
        )
        object.__setattr__(self, "columns", tuple(msgspec.convert(facts, Counter) for facts in described))
        self._file = file
        self._read: dict[int, NDArray[np.float64]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return CounterTable, (self.columns, self.values)

    @cached_property
    def values(self) -> NDArray[np.float64]:
        values = np.empty((self._file.length, len(self.columns)), order="F")
        for index in range(len(self.columns)):
            values[:, index] = to_numpy(self._file.column(1 + index))
        return values

    def column(self, index: int) -> NDArray[np.float64]:
        if index not in self._read:
            self._read[index] = to_numpy(self._file.column(1 + index))
        return self._read[index]
