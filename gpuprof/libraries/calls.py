"""What a call into CUDA or HIP does to the thread that makes it."""

import re

SYNCHRONIZES = re.compile(r"Synchronize|Memcpy(?!.*Async)")
LAUNCHES_A_GRAPH = re.compile("GraphLaunch")
ALLOCATES = re.compile(
    r"Malloc|Free|Host(Alloc|Register|Unregister)|Mem(Alloc|Create|Map|Unmap|Release|SetAccess)"
)
FREES_AFTER_WAITING = re.compile(r"Free(?!.*Async)|HostUnregister")  # for all of the GPU's work
FREES_TO_A_POOL = re.compile("FreeAsync")
LOADS_CODE = re.compile(r"(Module|Library)(Load|Unload)|Link(Create|Add|Complete)|GraphInstantiate")
