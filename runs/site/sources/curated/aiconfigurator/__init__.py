"""NVIDIA's AIConfigurator: tables of timings, models' configurations and measured serving runs, from its wheel.

The rules say where a row is not what it looks like. Their facts are from the collectors' source, at the commits that
made the rows.
"""

import json
import re
import zipfile
import zlib
from collections.abc import Mapping
from email import message_from_bytes
from pathlib import Path

from runs.evidence.doubts import Doubt
from runs.evidence.gpus import FASTEST_MEMORY_BYTES_PER_SECOND, l2_bytes, peaks_of
from runs.importers.inputs import UnreadableFile
from runs.manifests import InvalidDocument
from runs.manifests.documents import load_json
from runs.manifests.faults import printable
from runs.replies.surveys import Value
from runs.site.sources.base import Advance, Pin, ShareCaution, SurveyFiles, SurveySource
from runs.site.sources.benchmarks import KernelInfo
from runs.site.sources.curated.aiconfigurator.kernels import kernel_info
from runs.site.sources.curated.aiconfigurator.serving_runs import read_serving_runs
from runs.site.sources.fetching import with_retries
from runs.site.sources.fetching.package_index import download
from runs.site.surveys.kernels import Kernel
from runs.site.surveys.tables import TABLES, UNGATED_EXPERTS, Table, Workload

PROJECT = "aiconfigurator-core"
MAX_UNPACKED_BYTES = 2**30

_TABLE = re.compile(rf"aiconfigurator_core/systems/data/(\w+)/[^/]+/[^/]+/[^/]+/({'|'.join(TABLES)})_perf\.parquet")
_MODEL = re.compile(r"aiconfigurator_core/model_configs/([\w.-]{1,180})(?<!_hf_quant)_config\.json")
_QUANTISATION = "aiconfigurator_core/model_configs/{}_hf_quant_config.json"
_SERVING_RUNS = "aiconfigurator_core/systems/silicon_sample.csv"
_METADATA = re.compile(r"aiconfigurator_core-[^/]+\.dist-info/METADATA")

# They repeat what other columns say, or name the model whose sizes a row has.
_UNUSED_COLUMNS = {
    "custom_allreduce": ("implementation", "backend"),
    "dsa_context_module": ("model", "mla_dtype", "tp_size"),
    "dsa_generation_module": ("model", "mla_dtype", "tp_size"),
    "gdn": ("model_name", "d_model", "num_tokens"),
    "mamba2": ("model_name", "d_model", "num_tokens"),
}
_DEVICE = "replace(device, 'Graphics [0xe211]', 'Arc(TM) Pro B60 Graphics')"  # an older driver gives only its number
# As these go into digests, they must never change.
_OWN_METHODS = {
    "custom_allreduce": "Mean of 100 calls, in replays of a CUDA graph unless its kernel's name ends in eager.",
    "dsa_context_module": "Mean of calls of the whole block with dummy weights, by each framework's own collector.",
}

# If reading the data from memory takes less than this, having it in the cache makes no measurable difference.
CACHE_MATTERS_NS = 1000
LAUNCH_NS = 5000

# This release's collector repeats one call on the same tensors, so any weight that fits in L2 is suspect.
_REUSES_TENSORS = "framework = 'SGLang' AND version = '0.5.6.post2'"
# How many copies of its weight a GEMM's collector takes turns with. TensorRT-LLM's stops short of five only past L2.
_GEMM_COPIES = f"""(CASE
    WHEN {_REUSES_TENSORS} THEN 1
    WHEN framework = 'VLLM' AND gemm_dtype IN ('fp8_block', 'nvfp4') THEN 1
    WHEN framework = 'TRTLLM' THEN 5
    ELSE 6 END)"""

_WITHOUT_GRAPH = {
    "gemm": "framework = 'VLLM' AND gemm_dtype = 'fp8_block'",
    "custom_allreduce": "ends_with(kernel, '_eager')",
}
_CHUNKED = "framework = 'SGLang' AND window_size = 8192 AND step + isl > 8192"
# 0.5.10 calls the kernels directly for every model. Later releases do so only for a plain softmax router.
_TO_EXPERT_ZERO = """framework = 'SGLang' AND moe_ep_size > 1 AND (
    version = '0.5.10' AND kernel IN ('sglang_fused_moe_triton', 'sglang_marlin_moe')
    OR kernel = 'sglang_fused_moe_triton' AND moe_dtype IN ('bfloat16', 'fp8_block')
        AND (hidden_size, topk, num_experts) IN ((4096, 2, 8), (6144, 2, 8), (2048, 4, 60), (2816, 8, 128))
)"""
_STAND_IN = "_situ_as_silu"
_NARROW_VALUES = "framework = 'SGLang' AND head_dim = 192"
_KEYS_ONLY = "framework = 'TRTLLM' AND version = '1.0.0'"
_ALWAYS_GATED = ("VLLM 0.14.0", "VLLM 0.19.0", "VLLM 0.22.0", "SGLang 0.5.10")
_EXTRA_GATE = f"(topk, num_experts) IN {UNGATED_EXPERTS} AND framework || ' ' || version IN {_ALWAYS_GATED}"
_OTHER_WORK = {
    "context_mla": "framework = 'SGLang' AND kernel <> 'trtllm_mla'",
    "context_attention": f"{_CHUNKED} OR {_NARROW_VALUES}",
    "generation_attention": f"{_CHUNKED} OR {_NARROW_VALUES} OR {_KEYS_ONLY}",
    "moe": f"ends_with(kernel, '{_STAND_IN}') OR {_EXTRA_GATE} OR {_TO_EXPERT_ZERO}",
}
_INT8_INPUT = "framework = 'SGLang' AND gemm_dtype = 'int8_wo'"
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
_IN_INT8 = "Its input is int8 too, though its row says that only the weights are."
_ACTIVATIONS_IN_CACHE = "Most of its bytes are inputs and outputs, which every call reuses and L2 can largely hold."
# A GPU at its power limit runs faster on data that seldom flips a bit.
_ARITHMETIC_CAUTIONS = {
    "gemm": ShareCaution(
        "CONSTANT_WEIGHTS",
        "framework = 'VLLM' AND gemm_dtype IN ('bfloat16', 'fp8')",
        "Its weights are empty or constant, which draws less power. At its best it is 10 to 20% faster than the same "
        "kernel on random weights.",
    ),
    # Hardly any MoE has random weights, so to doubt these would hide the faster kernels behind slower ones.
    "moe": ShareCaution(
        "CONSTANT_WEIGHTS",
        """framework = 'TRTLLM' AND NOT contains(moe_dtype, 'mxfp4')
        OR framework || ' ' || version IN ('VLLM 0.24.0', 'SGLang 0.5.14')
            AND moe_dtype IN ('bfloat16', 'fp8', 'fp8_block')""",
        "Its weights may be empty or constant, which draws less power. Real ones will be slower.",
        is_doubt=False,
    ),
    "context_attention": ShareCaution(
        "LONE_POINTS",
        "framework = 'VLLM' AND version = '0.22.0'",
        "Lone points of this release are up to half above their neighbours and the next release, for no known reason.",
    ),
}


class AIConfigurator(SurveySource):
    slug = "aiconfigurator"
    name = "NVIDIA AIConfigurator"
    url = "https://github.com/ai-dynamo/aiconfigurator"
    attribution = "AIConfigurator. Copyright (c) 2025-2026 NVIDIA CORPORATION & AFFILIATES."
    licence = "Apache-2.0"
    pinned_version = "0.12.0 sha256:aadc4aad0a00bf8a61c477c62bef43de479849c3aa0b1c3078068e08309eccc4"

    parser_version = "aiconfigurator/1"
    reading = 2
    harness = "AIConfigurator"
    ignored_columns = ("op_name", "power", "power_limit")
    # Both are bf16 `F.linear`, so what lies between them is the collectors' doing.
    same_kernel = ("sglang_torch_linear", "torch.nn.functional.linear")

    def fetch(self, pin: Pin, folder: Path, advance: Advance) -> Path:
        version, sha256 = pin.release()
        return with_retries(lambda: download(PROJECT, version, sha256, "wheel", folder, advance))

    def recognises(self, path: Path) -> bool:
        return path.suffix == ".whl"

    def unpack(self, path: Path, folder: Path) -> SurveyFiles:
        """Read the wheel as an archive. It is never installed or imported."""
        wheel, name = SurveyFiles(), ""
        try:
            with zipfile.ZipFile(path) as archive:
                if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                    raise UnreadableFile(f"it unpacks to more than {MAX_UNPACKED_BYTES // 2**20:,} MiB")
                for number, name in enumerate(archive.namelist()):
                    content = archive.read(name)  # each one, so that damage anywhere is found
                    if table := _TABLE.fullmatch(name):
                        kept = folder / f"{number}.parquet"
                        kept.write_bytes(content)
                        wheel.tables.setdefault((table[2], table[1]), {})[name] = kept
                    elif model := _MODEL.fullmatch(name):
                        wheel.models[model[1].replace("--", "/")] = _configuration(archive, content, model[1])
                    elif name == _SERVING_RUNS:
                        wheel.serving_runs, wheel.skipped = read_serving_runs(name, content)
                    elif _METADATA.fullmatch(name):
                        wheel.version = printable(message_from_bytes(content).get("Version", ""), 25)
        except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError, RuntimeError) as error:
            if isinstance(error, UnreadableFile):
                raise
            where = f" at {printable(name, 200)}" if name else ""
            raise UnreadableFile(f"the wheel is damaged{where}: {error}") from None
        if not wheel.tables:
            raise UnreadableFile(f"it has none of the tables, so it is not a wheel of {PROJECT}")
        return wheel

    def method(self, table: Table, device: str, workload: Workload, kernel: Kernel) -> str:
        if table.name in _OWN_METHODS:
            return f"{_OWN_METHODS[table.name]} L2 is not flushed. Results are not checked."
        # Intel's collector has no graphs.
        is_plain = _skips_graph(table, workload, kernel) or not device.startswith("NVIDIA")
        calls = "plain launches" if is_plain else "replays of a CUDA graph"
        return (
            f"Mean of 6 to 20 {calls} after three warm-ups, by each framework's own collector. L2 is not flushed. "
            "Results are not checked."
        )

    def columns_sql(self, table: Table) -> str:
        if table.name not in _UNUSED_COLUMNS:
            return "*"
        renamed = ("framework", "device")
        kept = f"COLUMNS(lambda name: name NOT IN {(*renamed, *_UNUSED_COLUMNS[table.name])})"
        columns = [kept, "replace(framework, 'vLLM', 'VLLM') AS framework", f"{_DEVICE} AS device"]
        if "part" in table.columns:
            columns.append("if(starts_with(kernel_source, 'causal_conv1d'), 'convolution', 'recurrence') AS part")
        return ", ".join(columns)

    def doubt_sql(self, table: Table, device: str) -> str:
        other_type = {"gemm": _INT8_INPUT, "context_attention": _FP8_QUERIES if device.startswith("NVIDIA") else None}
        tests = {
            Doubt.OTHER_PROTOCOL: _WITHOUT_GRAPH.get(table.name) if device.startswith("NVIDIA") else None,
            Doubt.OTHER_WORK: _OTHER_WORK.get(table.name),
            Doubt.BEATS_HARDWARE: table.beats_hardware_sql(device),
            Doubt.IN_CACHE: _stays_in_cache(table, device),
            Doubt.OTHER_TYPE: other_type.get(table.name),
        }
        cases = " ".join(f"WHEN {test} THEN '{doubt}'" for doubt, test in tests.items() if test)
        return f"CASE {cases} ELSE '' END"

    def share_cautions(self, table: Table, device: str) -> list[ShareCaution]:
        # Part of data that is up to twice the cache's size stays there: such rows reach three times the peak.
        reused = f"(least_bytes - {table.read_bytes})"
        in_cache = (
            f"2 * {reused} > least_bytes AND {reused} <= {2 * l2_bytes(device)} AND memory_ns > {CACHE_MATTERS_NS}"
        )
        found = [ShareCaution("ACTIVATIONS_IN_CACHE", f"bound = 'memory' AND {in_cache}", _ACTIVATIONS_IN_CACHE)]
        if device.startswith("NVIDIA") and table.name in _ARITHMETIC_CAUTIONS:
            caution = _ARITHMETIC_CAUTIONS[table.name]
            found.append(caution._replace(sql=f"bound = 'compute' AND ({caution.sql})"))
        return found

    def extra_ns_sql(self, table: Table, device: str) -> str:
        """Return SQL for what RoPE may add: a launch, and moving its queries and keys at half the bandwidth."""
        if not table.name.endswith("attention"):
            return "0"
        read_and_written = "4 * head_dim::DOUBLE * (num_heads + num_key_value_heads) * batch_size * isl"
        rope = f"{LAUNCH_NS} + round(2 * {read_and_written} / {_bandwidth(device)})"
        return f"CASE WHEN framework = 'TRTLLM' AND NOT contains(kernel, 'flashinfer') THEN {rope} ELSE 0 END"

    def caveats(self, table: Table, workload: Workload, kernel: Kernel, set_aside: str = "") -> tuple[str, ...]:
        found = []
        if _skips_graph(table, workload, kernel):
            found.append(_NO_GRAPH)
        if kernel.framework == "TRTLLM" and table.name.endswith("attention") and "flashinfer" not in kernel.name:
            found.append(_ROPE)
        if table.name == "moe" and kernel.framework in ("VLLM", "TRTLLM") and workload[1] != "balanced":
            found.append(_ONE_REPLAY)
        if table.name == "dsa_context_module" and kernel.framework != "TRTLLM":
            found.append(_NO_GRAPH)
        if set_aside == Doubt.OTHER_WORK:
            found.append(_other_work(table, table.named(workload), kernel))
        elif set_aside == Doubt.IN_CACHE:
            found.append(_FEW_COPIES if table.name == "gemm" else _IN_CACHE.format(table.what_is_read))
        elif set_aside == Doubt.OTHER_TYPE:
            found.append(_IN_INT8 if table.name == "gemm" else _IN_FP8)
        return tuple(found)

    def how_timed(self, operation: str) -> str:
        return "Replays of a CUDA graph, with no flush."

    def survey_kernel(self, table: Table, workload: Workload, kernel: Kernel) -> KernelInfo:
        return kernel_info(table.name, str(workload[0]), kernel)


def _configuration(archive: zipfile.ZipFile, content: bytes, model: str) -> str:
    """Return a model's configuration, with the quantisation that a file beside it may state. Raises InvalidDocument."""
    beside = _QUANTISATION.format(model)
    stated = load_json(content)
    more = load_json(archive.read(beside)) if beside in archive.namelist() else {}
    if not (isinstance(stated, dict) and isinstance(more, dict)):
        raise InvalidDocument.because("a configuration must be an object")
    if "quantization" in more and "quantization_config" not in stated:
        return json.dumps(stated | {"quantization_config": more["quantization"]}, indent=2)
    return content.decode()


def _other_work(table: Table, named: Mapping[str, Value], kernel: Kernel) -> str:
    """Return which of the rules of `_OTHER_WORK` a row falls under, in words."""
    if table.name == "context_mla":
        return "It times the absorbed form, with 3.4 times the arithmetic of the form that a prefill uses."
    if table.name == "moe":
        if kernel.name.endswith(_STAND_IN):
            return "SiLU stood in for the model’s own activation."
        is_ungated = (named["topk"], named["num_experts"]) in UNGATED_EXPERTS
        if is_ungated and f"{kernel.framework} {kernel.version}" in _ALWAYS_GATED:
            return "Its experts have a gate, which this model’s lack. That is half as much work again."
        return "Its collector sends the other GPUs’ tokens to expert 0, which is extra work."
    if kernel.framework == "TRTLLM":
        return "Its collector made a cache for keys alone, so it reads about half of what the others do."
    if named["head_dim"] == 192:
        return "Its values are 128 wide, where the others’ are 192."
    return "It attends within chunks of 8,192 tokens, where the others slide a window."


def _skips_graph(table: Table, workload: Workload, kernel: Kernel) -> bool:
    return (table.name, workload[0], kernel.framework) == ("gemm", "fp8_block", "VLLM") or kernel.name.endswith(
        "_eager"
    )


def _bandwidth(device: str) -> float:
    """Return the GPU's peak memory bandwidth in bytes per nanosecond, or the highest known if it is not listed."""
    peaks = peaks_of(device)
    return (peaks and peaks.gigabytes_per_second) or FASTEST_MEMORY_BYTES_PER_SECOND / 1e9


def _stays_in_cache(table: Table, device: str) -> str:
    """Return SQL for whether all that a collector touches between two calls fits in L2, and that matters."""
    matters = f"({table.read_bytes}) / {_bandwidth(device)} > {CACHE_MATTERS_NS}"
    if table.name == "gemm":
        activations = f"CASE WHEN {_REUSES_TENSORS} THEN 0 ELSE 2 * m::DOUBLE * (n + k) END"
        touched = f"{_GEMM_COPIES} * {table.read_bytes} + {activations}"
        matters = f"({matters} OR {_GEMM_COPIES} = 1)"  # one copy is not timed as its rivals are, however small
    elif table.name == "moe":
        touched = table.most_bytes
    else:
        touched = table.read_bytes
    return f"{touched} <= {l2_bytes(device)} AND {matters}"


SOURCE = AIConfigurator()
