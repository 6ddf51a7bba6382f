"""The versions of the vendors' libraries that this process has loaded. It loads none itself."""

import ctypes
import re
import sys
from contextlib import suppress
from pathlib import Path

_MAPS = Path("/proc/self/maps")
# A library's file, and its function that gives the version. cuBLAS is released with cuBLASLt, and loads it.
_LIBRARIES = {"cublas": ("libcublasLt", "cublasLtGetVersion"), "cudnn": ("libcudnn", "cudnnGetVersion")}


def loaded_versions() -> dict[str, str]:
    maps = _MAPS.read_text(errors="replace") if _MAPS.exists() else ""
    versions = {}
    for name, (stem, function) in _LIBRARIES.items():
        found = set()  # PyTorch may bring a copy of its own
        for path in set(re.findall(rf"(/.*/{stem}\.so[.\d]*)$", maps, re.MULTILINE)):
            with suppress(OSError, AttributeError):
                found.add(_dotted(getattr(ctypes.CDLL(path), function)()))
        if found:
            versions[name] = " and ".join(sorted(found))
    if version := getattr(sys.modules.get("torch"), "__version__", None):
        versions["pytorch"] = str(version)  # its own class would import PyTorch wherever it was unpickled
    return versions


def _dotted(number: int) -> str:
    """130100 is 13.1.0. Before its version 9, cuDNN gave the minor version one digit."""
    major, rest = divmod(number, 10_000 if number >= 10_000 else 1000)
    return f"{major}.{rest // 100}.{rest % 100}"
