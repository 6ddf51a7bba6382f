"""Runs GPU work in a child process. A faulting kernel ruins its process's CUDA context for good."""

import gc
import importlib
import multiprocessing
import os
import signal
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar

from gpuprof.capture.suites import describe_error
from gpuprof.errors import GpuprofError

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_OBJECTS_BETWEEN_COLLECTIONS = 500_000  # the default has Python search for cycles all through large imports
_PATIENCE_WHILE_COMPILING = 15  # times the usual: torch.compile can take minutes


class Announce(Protocol):
    def __call__(self, variant: str | None, /, *, compiling: bool = False) -> None:
        """Names the variant that is about to use the GPU, or none."""


class WorkerFailure(GpuprofError):
    def __init__(self, reason: str, variant: str | None) -> None:
        super().__init__(reason)
        self.variant = variant


class Worker:
    """Starts its process when it is first needed, and again after a failure."""

    def __init__(self, patience_seconds: float = 60) -> None:
        self._patience = patience_seconds
        self._child: tuple[BaseProcess, Connection] | None = None

    def start(self, preload: str) -> None:
        """Starts the process now, to import the module of its tasks while the caller does other work."""
        self._connect(preload)

    def call(
        self,
        task: Callable[Concatenate[Announce, Arguments], Result],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        """Runs `task(announce, ...)`. An announced variant has a limited time before it counts as hung."""
        connection = self._connect()
        connection.send((task, args, kwargs))
        variant, patience = None, self._patience
        while True:
            kind, value = self._receive(connection, patience if variant else None)
            if kind == "result":
                return value  # type: ignore[no-any-return]
            if kind == "failure":
                self.close()
                raise WorkerFailure(value, variant)
            variant, compiling = value
            patience = self._patience * (_PATIENCE_WHILE_COMPILING if compiling else 1)

    def close(self) -> None:
        if self._child:
            process, connection = self._child
            self._child = None
            process.kill()
            process.join()
            connection.close()

    def _connect(self, *preload: str) -> Connection:
        if not self._child:
            context = multiprocessing.get_context("spawn")  # CUDA does not survive a fork
            ours, theirs = context.Pipe()
            process = context.Process(target=_serve, args=(theirs, *preload), daemon=True)
            process.start()
            theirs.close()
            self._child = process, ours
        return self._child[1]

    @staticmethod
    def _receive(connection: Connection, seconds: float | None) -> Any:
        try:
            if connection.poll(seconds):
                return connection.recv()
        except (EOFError, ConnectionError):
            return "failure", "it crashed the process"
        return "failure", f"it did not finish within {seconds:g} s"


def _serve(connection: Connection, *preload: str) -> None:
    def announce(variant: str | None, /, *, compiling: bool = False) -> None:
        connection.send(("variant", (variant, compiling)))

    os.dup2(2, 1)  # a suite's prints must not mix with the results
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which ends this process
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    for module in preload:
        with suppress(Exception):  # the first task that needs it reports why
            importlib.import_module(module)
    while True:
        try:
            task, args, kwargs = connection.recv()
            result = task(announce, *args, **kwargs)
        except EOFError:
            return
        except Exception as error:
            connection.send(
                ("failure", str(error) if isinstance(error, GpuprofError) else describe_error(error))
            )
        else:
            connection.send(("result", result))
