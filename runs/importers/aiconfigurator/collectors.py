"""Where a row is not what it looks like. The facts are from the collectors' source, at the commits that made the rows.

The rules are SQL over a survey's columns, since a sync applies them to millions of rows.
"""

from runs.evidence.doubts import Doubt
from runs.evidence.gpus import FASTEST_MEMORY_BYTES_PER_SECOND, l2_bytes, peaks_of
from runs.importers.aiconfigurator.kernels import Kernel
from runs.importers.aiconfigurator.tables import DTYPE_BY_BITS, Table, Workload

# Data that the memory gives in less than this makes no measurable difference, wherever it is read from.
CACHE_MATTERS_NS = 1000
LAUNCH_NS = 5000

# This release's collector repeats one call on the same tensors, so any weight that fits in L2 is suspect.
_ONE_OF_EVERYTHING = "framework = 'SGLang' AND version = '0.5.6.post2'"
# How many copies of its weight a GEMM's collector takes turns with. TensorRT-LLM's stops short of five only past L2.
_GEMM_COPIES = f"""(CASE
    WHEN {_ONE_OF_EVERYTHING} THEN 1
    WHEN framework = 'VLLM' AND gemm_dtype IN ('fp8_block', 'nvfp4') THEN 1
    WHEN framework = 'TRTLLM' THEN 5
    ELSE 6 END)"""

_WITHOUT_GRAPH = {"gemm": "framework = 'VLLM' AND gemm_dtype = 'fp8_block'"}
_CHUNKED = "framework = 'SGLang' AND window_size = 8192 AND step + isl > 8192"
# 0.5.10 calls the kernels directly for every model. Later releases do so only for a plain softmax router.
_TO_EXPERT_ZERO = """framework = 'SGLang' AND moe_ep_size > 1 AND (
    version = '0.5.10' AND kernel IN ('sglang_fused_moe_triton', 'sglang_marlin_moe')
    OR kernel = 'sglang_fused_moe_triton' AND moe_dtype IN ('bfloat16', 'fp8_block')
        AND (hidden_size, topk, num_experts) IN ((4096, 2, 8), (6144, 2, 8), (2048, 4, 60), (2816, 8, 128))
)"""
_STAND_IN = "_situ_as_silu"
_OTHER_WORK = {
    "context_mla": "framework = 'SGLang' AND kernel <> 'trtllm_mla'",
    "context_attention": _CHUNKED,
    "generation_attention": _CHUNKED,
    "moe": f"ends_with(kernel, '{_STAND_IN}') OR {_TO_EXPERT_ZERO}",
}
# vLLM quantises the queries wherever its backend can. FlashInfer's own kernels cannot, nor can Intel's.
_FP8_QUERIES = """framework = 'VLLM' AND attn_dtype = 'bfloat16' AND kv_cache_dtype = 'fp8'
    AND kernel NOT IN ('vllm_flashinfer_fiprefill', 'vllm_flashinfer_fidecode')"""

_NO_GRAPH = "It was timed without a CUDA graph, so its time includes launches that the others’ does not."
_ROPE = "TensorRT-LLM’s attention can include RoPE, which the other frameworks time apart."
_ONE_REPLAY = "Its figure is one replay of five routings after one warm-up, and not the mean that its protocol states."
_IN_CACHE = "Its {} fit in the GPU’s L2 cache, which was not flushed. In a model they come from memory."
_FEW_COPIES = (
    "Its collector took turns with too few copies of its weights to push them out of the GPU’s L2 cache. "
    "In a model they come from memory."
)
_IN_FP8 = "Its queries are FP8, though its row says bfloat16. So a model ranks it as fp8, and its own point does not."
_SILU = "SiLU stood in for the model’s own activation."
_CHUNKS = "It attends within chunks of 8,192 tokens, where the others slide a window."
_OTHER_WORK_TEXTS = {
    "context_mla": "It times the absorbed form, with 3.4 times the arithmetic of the form that a prefill uses.",
    "context_attention": _CHUNKS,
    "generation_attention": _CHUNKS,
    "moe": "Its collector sends the other GPUs’ tokens to expert 0, which is extra work.",
}


def doubt_sql(table: Table, device: str) -> str:
    """Return SQL for a row's first `Doubt`, or for '' if it has none."""
    is_nvidia_prefill = table.name == "context_attention" and device.startswith("NVIDIA")
    tests = {
        Doubt.OTHER_PROTOCOL: _WITHOUT_GRAPH.get(table.name),
        Doubt.OTHER_WORK: _OTHER_WORK.get(table.name),
        Doubt.BEATS_HARDWARE: _beats_hardware(table, device),
        Doubt.IN_CACHE: _stays_in_cache(table, device),
        Doubt.OTHER_TYPE: _FP8_QUERIES if is_nvidia_prefill else None,
    }
    cases = " ".join(f"WHEN {test} THEN '{doubt}'" for doubt, test in tests.items() if test)
    return f"CASE {cases} ELSE '' END"


def extra_ns_sql(table: Table, device: str) -> str:
    """Return SQL for the most that a row spends on RoPE: a launch, and its queries and keys at half the bandwidth."""
    if not table.name.endswith("attention"):
        return "0"
    read_and_written = "4 * head_dim::DOUBLE * (num_heads + num_key_value_heads) * batch_size * isl"
    rope = f"{LAUNCH_NS} + round(2 * {read_and_written} / {_bandwidth(device)})"
    return f"CASE WHEN framework = 'TRTLLM' AND NOT contains(kernel, 'flashinfer') THEN {rope} ELSE 0 END"


def caveats_of(table: Table, workload: Workload, kernel: Kernel, set_aside: str = "") -> tuple[str, ...]:
    """Return how a timing differs from its rivals'. Without `set_aside`, only what holds at any size."""
    found = []
    if kernel.skips_graph(table.name, str(workload[0])):
        found.append(_NO_GRAPH)
    if kernel.framework == "TRTLLM" and table.name.endswith("attention") and "flashinfer" not in kernel.name:
        found.append(_ROPE)
    if table.name == "moe" and kernel.framework in ("VLLM", "TRTLLM") and workload[1] != "balanced":
        found.append(_ONE_REPLAY)
    if set_aside == Doubt.OTHER_WORK:
        found.append(_SILU if kernel.name.endswith(_STAND_IN) else _OTHER_WORK_TEXTS[table.name])
    elif set_aside == Doubt.IN_CACHE:
        found.append(_FEW_COPIES if table.name == "gemm" else _IN_CACHE.format(table.what_is_read))
    elif set_aside == Doubt.OTHER_TYPE:
        found.append(_IN_FP8)
    return tuple(found)


def _bandwidth(device: str) -> float:
    """Return bytes a nanosecond."""
    peaks = peaks_of(device)
    return (peaks and peaks.gigabytes_per_second) or FASTEST_MEMORY_BYTES_PER_SECOND / 1e9


def _beats_hardware(table: Table, device: str) -> str:
    """Return SQL for whether a timing is under one of the floors of `runs.evidence.checks`."""
    if (gpu := peaks_of(device)) is None:
        return "false"
    peaks = " ".join(f"WHEN {bits} THEN {gpu.peak_for(bits) or 'NULL'}" for bits in DTYPE_BY_BITS)
    return (
        f"ns < ({table.read_bytes}) / {gpu.gigabytes_per_second or 'NULL'}"
        f" OR ({table.flops}) / ns / 1e3 > (CASE {table.arithmetic_bits} {peaks} END)"
    )


def _stays_in_cache(table: Table, device: str) -> str:
    """Return SQL for whether all that a collector touches between two calls fits in L2, and that matters."""
    matters = f"({table.read_bytes}) / {_bandwidth(device)} > {CACHE_MATTERS_NS}"
    if table.name == "gemm":
        activations = f"CASE WHEN {_ONE_OF_EVERYTHING} THEN 0 ELSE 2 * m::DOUBLE * (n + k) END"
        touched = f"{_GEMM_COPIES} * {table.read_bytes} + {activations}"
        matters = f"({matters} OR {_GEMM_COPIES} = 1)"  # one copy is not timed as its rivals are, however small
    elif table.name == "moe":
        touched = table.most_bytes
    else:
        touched = table.read_bytes
    return f"{touched} <= {l2_bytes(device)} AND {matters}"
