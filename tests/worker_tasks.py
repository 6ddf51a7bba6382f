"""Tasks for the worker process, which has to be able to import them."""

import sys


def as_variant(announce, name, function, argument):
    announce(name)
    return function(argument)


def has_imported(_announce, module):
    return module in sys.modules
