"""What the name of a library's kernel says: whose it is, what it does, and in which precision."""

import re
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from typing import TypeVar

from gpuprof.libraries import is_collective

Meaning = TypeVar("Meaning")


class Category(StrEnum):
    PRODUCTS = "products"
    ATTENTION = "attention"
    CONVOLUTION = "convolution"
    NORMALIZATION = "normalization"
    ELEMENTWISE = "elementwise"  # with reductions, casts and indexing
    LAYOUT = "layout"
    OPTIMIZER = "optimizer"
    COMMUNICATION = "communication"
    TRANSFERS = "transfers"
    OTHER = "other"


MATRIX_CATEGORIES = (Category.PRODUCTS, Category.ATTENTION, Category.CONVOLUTION)

_ARCHITECTURE = r"\b(maxwell|volta|turing|ampere|hopper|sm\d\d+)_"
_BLAS = (
    rf"nvjet_|{_ARCHITECTURE}\w*gemm|\bcutlass(3x)?_(sm)?\d+_\w*gemm|cublas|\bCijk_|\bgemv(2[NT]|x|NSP)"
    r"|\bgemm(k1|SN_\w+)_kernel|sgemm_largek_lds"
)
_DNN = (
    rf"cudnn|{_ARCHITECTURE}\w*(fprop|dgrad|wgrad)|(implicit|explicit|precomputed)_convolve|nhwcAddPadding"
    r"|(nchw|nhwc)To"
)
_INDUCTOR = r"^triton_(poi|per|red|tem|for)_fused"
_LIBRARIES = {
    "torch.compile": _INDUCTOR,  # first, as its names hold those of other libraries' operators
    "cuDNN": _DNN,
    "cuBLAS": _BLAS,
    # ncu leaves namespaces out of the names that it prints.
    "PyTorch": r"\bat::|\b(vectorized|unrolled)_elementwise_kernel|\bgpu_kernel_impl|"
    r"\bmulti_tensor_apply_kernel|at_cuda_detail|pytorch_flash|fmha_cutlass|"
    r"\bsoftmax_warp_(for|back)ward<|\bcunn_|\bCatArrayBatchedCopy",
    "cuFFT": r"\b(regular|vector|composite)_fft(_(symm_)?(r2c|c2r))?\b",
    "XLA": r"^(loop|input|wrapped)_\w*fusion(_\d+)?$|^gemm_fusion_dot",
}
# The first that matches counts.
_CATEGORIES = {
    Category.LAYOUT: r"(nchw|nhwc)To|nhwcAddPadding|tensorTransformGeneric|CatArrayBatchedCopy",
    Category.OPTIMIZER: r"multi_tensor_apply_kernel",
    Category.ATTENTION: r"_sdpa_|\bfmha|flash_(fwd|bwd)|FlashAttn(Fwd|Bwd)|paged_attention|unified_attention",
    Category.NORMALIZATION: r"\bbn_(fw|bw)_|batch_?norm|layer_norm|LayerNorm|GammaBeta|"
    r"RowwiseMoments|rms_norm",
    Category.CONVOLUTION: rf"^(?!.*(reduction|pooling|softmax|activation_))(?=.*({_DNN}))|conv_depthwise",
    Category.PRODUCTS: rf"{_BLAS}|^triton_tem_fused|^gemm_fusion_dot",
}
# Tensor-core kernels are named after their instruction's shape, such as 16816, or after its types.
_MATRIX_PRECISIONS = {
    "tensor_fp8": r"e4m3|e5m2|nvjet_(sm\d+_)?[qr]{2}",
    "tensor_fp64": r"d884|d1688|f64f64\w*tensor",
    "fp64": r"dgemm|f64f64",
    "fp32": r"sgemm|_ffma_|simt|scudnn|f32f32_f32f32|fmha_cutlass._f32",
    "tensor_bf16": r"bf16|nvjet_(sm\d+_)?t",
    "tensor_fp16": r"f16|fp16|h(884|1688|16816)|hgemm|nvjet_(sm\d+_)?h",
    "tensor_tf32": r"tf32|s1688|nvjet_(sm\d+_)?s",
    "tensor_int8": r"i8i8|i(8816|16832)",
}
# A kernel's scalars and sums may have a wider type than its tensors.
_ELEMENT_BYTES = {2: r"BFloat16|bfloat16|\bHalf\b|__half", 4: r"\bfloat\b", 8: r"\bdouble\b"}
# Tensor cores are fed 16 bytes at a time, which is align8 for half types and align4 for TF32.
_MISALIGNED = re.compile(r"(tensorop|wmma)\w*_align[12]\b|tensorop\w*f16\w*_align4\b")


@dataclass(frozen=True)
class KernelKind:
    library: str | None = None  # None for a user's own kernel, whose name says nothing
    category: Category = Category.OTHER
    precision: str | None = None  # of its matrix products
    element_bytes: int | None = None
    misaligned: bool = False
    compiled: bool = False  # a compiler made it out of several operators


@cache
def kind_of(name: str) -> KernelKind:
    if is_collective(name):
        return KernelKind("a communication library", Category.COMMUNICATION)
    library = first_match(_LIBRARIES, name)
    if library is None and not re.search(r"\b(vllm|flashinfer|flash|tensorrt_llm)::|^fmhaSm", name):
        return KernelKind()
    # A compiled kernel is named after every operator near it, attention included.
    compiled = library in ("torch.compile", "XLA")
    category = first_match(_CATEGORIES, name)
    if category is None or (compiled and category != Category.PRODUCTS):
        category = Category.ELEMENTWISE if compiled or library == "PyTorch" else Category.OTHER
    return KernelKind(
        library or "a serving library",
        category,
        first_match(_MATRIX_PRECISIONS, name) if category in MATRIX_CATEGORIES and not compiled else None,
        first_match(_ELEMENT_BYTES, name),
        _MISALIGNED.search(name) is not None,
        compiled,
    )


def may_have_wide_data(name: str) -> bool:
    """A template's arguments give its types. A library's kernel that names none could have any."""
    element_bytes = first_match(_ELEMENT_BYTES, name)
    return element_bytes != 2 and (element_bytes is not None or not kind_of(name).library)


def may_cast(name: str) -> bool:
    """PyTorch's copies also convert, unless they say otherwise."""
    return "direct_copy" in name and not re.search("nocast|WithoutCast", name)


def only_rearranges(name: str) -> bool:
    kind = kind_of(name)
    return kind.category == Category.LAYOUT or (kind.library == "PyTorch" and "direct_copy" in name)


def converts_layout(name: str) -> bool:
    """cuDNN's tensor-core kernels work in NHWC, and it converts other tensors on the way in and out."""
    return re.search(r"(nchw|nhwc)To", name) is not None


def has_a_block_a_channel(name: str) -> bool:
    """PyTorch's own batch norm has, in NCHW. In NHWC it divides each channel among blocks."""
    return re.search(r"native::batch_norm_(collect_statistics|backward(_reduce)?)_kernel", name) is not None


def first_match(patterns: dict[Meaning, str], name: str) -> Meaning | None:
    return next((meaning for meaning, pattern in patterns.items() if re.search(pattern, name)), None)
