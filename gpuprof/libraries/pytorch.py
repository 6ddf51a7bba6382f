"""What the names of PyTorch's operators, modules, ranges and types say."""

import re

from gpuprof.libraries.kernels import Category

OPERATOR_CATEGORIES = {
    Category.COMMUNICATION: r"^(c10d|_c10d_functional|symm_mem)::|^record_param_comms$",
    Category.OPTIMIZER: r"^aten::_(foreach_|fused_(adam|sgd|adagrad))",
    Category.PRODUCTS: r"^aten::(mm|addmm|bmm|baddbmm|addbmm|mv|addmv|dot|"
    r"_addmm_activation|_(scaled|int|grouped)_mm)_?$",
    Category.ATTENTION: r"^(?!triton_).*(attention|flash_attn)",
    Category.CONVOLUTION: r"^aten::\w*conv(olution|_depthwise|_transpose|\dd)",
    Category.NORMALIZATION: r"^(?!triton_).*(batch|layer|group|rms|instance)_norm",
}
# The copy under one of these only rearranges data.
REARRANGES = re.compile(r"aten::(clone|contiguous|reshape|cat|stack|repeat|roll|flip|constant_pad_nd)")
# These copy as a part of their algorithm, however their input is laid out.
COPIES_FOR_ITSELF = re.compile(r"aten::_?(fft_|linalg_|sort|median|unique|isin)")
CASTS = "aten::_to_copy"
BATCHED_PRODUCTS = ("aten::bmm", "aten::baddbmm")
SOFTMAX = re.compile(r"aten::_softmax(_backward_data)?")
EMBEDDING = "aten::embedding"
COMPILED_EMBEDDING = re.compile(r"triton_\w+_embedding_(?!dense_backward)")
CHOOSES_A_TOKEN = ("aten::argmax", "aten::multinomial")
# These build or search for a plan for each new shape.
PLANS = re.compile(r"aten::(\w*cudnn_(attention|convolution)\w*|convolution_backward|_fft_\w+)")

BACKWARD = "autograd::engine"
OPTIMIZER_STEP = "Optimizer.step#"
OWN_RANGE = re.compile(r"ProfilerStep|Optimizer\.\w+#|## Call CompiledFxGraph")
BOOKKEEPING = re.compile(
    r"Optimizer\.|TorchDynamo Cache|Pregraph bytecode|AOTDispatcher|torch::autograd::AccumulateGrad"
)
COMMUNICATES = re.compile(r"record_param_comms|nccl:|c10d::|_c10d_functional::")
COMPILED_REGION = re.compile(r"## Call CompiledFxGraph|CompiledFunction|Torch-Compiled Region")
# torch.compile calls the library's kernels for these, and fuses nothing into them.
UNFUSABLE = re.compile(
    r"sort|topk|median|unique|nonzero|multinomial|cum|scatter|index_(put|add)|fft|linalg_(?!vec)"
)
FUSABLE_OPTIMIZERS = ("Adam", "AdamW", "SGD")
FUSED_OPTIMIZER = re.compile(r"_fused_(adam|sgd|adagrad)|Fused(Adam|Sgd)|^triton_")
LOADER = re.compile(r"enumerate\(DataLoader\)#")
COMPILER = re.compile(r"\(dynamo_timed\)|^(entire_frame|backend|inductor)_compile$")
# torch.nn's building blocks, which say little without the module that holds them.
BASIC_MODULE = re.compile(r"Linear|Conv\w*\dd|Embedding|Dropout|ReLU|GELU|SiLU|Sequential|\w+Activation")
FRAMEWORK_FILE = re.compile(r"(^|/)torch/|^<")

TYPE_BYTES = {
    **dict.fromkeys(("bool", "unsigned char", "signed char", "c10::Float8_e4m3fn", "c10::Float8_e5m2"), 1),
    **dict.fromkeys(("c10::BFloat16", "c10::Half", "short int", "short"), 2),
    **dict.fromkeys(("float", "int"), 4),
    **dict.fromkeys(("double", "long int", "long", "c10::complex<float>"), 8),
    "c10::complex<double>": 16,
}
# What a product of this type runs in, where its kernel's name does not say. For FP32 that is up to a setting.
TYPE_PRECISIONS = {
    "c10::BFloat16": "tensor_bf16",
    "c10::Half": "tensor_fp16",
    "c10::Float8_e4m3fn": "tensor_fp8",
    "double": "fp64",
    "c10::complex<double>": "fp64",
}
