"""Tasks for the worker process, which has to be able to import them."""

import os
import sys
import time


def as_variant(announce, name, function, argument):
    announce(name)
    return function(argument)


def compile_then_run(announce, compiling_seconds, running_seconds):
    announce("vendor", compiling=True)
    time.sleep(compiling_seconds)
    announce("vendor")
    time.sleep(running_seconds)


def has_imported(_announce, module):
    return module in sys.modules


def die_at_marks(path):
    """Each character in the file costs one worker its life."""
    if path.exists() and (marks := path.read_text()):
        path.write_text(marks[1:])
        os._exit(1)
    return path.name
