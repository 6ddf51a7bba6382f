"""The layer as a list of launches."""

from gpuprof.suite import Array, Compiled, Gpu, Kernel, Step, Workload
from reference_kernels import e4m3
from reference_kernels.attention.workload import HEAD_SIZE
from reference_kernels.decoder_layer import attend, linear
from reference_kernels.decoder_layer.launch import Switches
from reference_kernels.decoder_layer.model import Model


def kernels(switches: Switches) -> list[Kernel]:
    """For a prompt and for a decode step, each once."""
    return list(
        {repr(kernel): kernel for kernel in (*linear.kernels(switches), *attend.kernels(switches))}.values()
    )


def bind(gpu: Gpu, work: Workload, *compiled: Compiled, switches: Switches) -> Step:
    declared = kernels(switches)

    def loaded(kernel: Kernel) -> Compiled:
        return compiled[declared.index(kernel)]

    model, x = work.model, work.x
    # A prompt attends to its keys and values before they are rounded.
    cache = stored_cache(gpu, model, "bfloat16") if work.is_prompt or not switches.FP8_cache else None
    fp8_cache = stored_cache(gpu, model, "uint8") if switches.FP8_cache else None
    queries = gpu.empty((model.sequences, model.heads, model.tokens, HEAD_SIZE), "bfloat16")
    attended, midway = gpu.empty(x.shape, "bfloat16"), gpu.empty(x.shape, "bfloat16")
    gated = gpu.empty((model.rows, model.hidden), "bfloat16")

    products = linear.Products(gpu, work, switches, loaded)
    places = work.turns, queries, cache, fp8_cache, model.heads, model.tokens, model.positions
    attention = attend.of_a_prompt if work.is_prompt else attend.of_a_step
    launches = [
        *products.launches("qkv", x, "Rotate", *places),
        *attention(gpu, switches, loaded, queries, fp8_cache if cache is None else cache, attended),
        *products.launches("output", attended, "AddResidual", x, midway),
        *products.launches("gate_up", midway, "SwiGlu", gated),
        *products.launches("down", gated, "AddResidual", midway, work.output),
    ]

    def step(_owned: object = (products, places, attended, midway, gated)) -> None:
        for launch in launches:
            launch()

    return gpu.graph(step) if switches.CUDA_graph else step


def stored_cache(gpu: Gpu, model: Model, dtype: str) -> Array:
    """E4M3 needs no scale here: keys and values are near 1, in the middle of its range."""
    stored = gpu.empty(model.cache_shape, dtype)
    for sequence, values in enumerate(model.caches()):
        stored[sequence] = e4m3.encode(gpu.xp, values) if dtype == "uint8" else values
    return stored
