"""The work of TileOPs's operations, from its benchmarks' code."""

import math
import re
from dataclasses import replace
from statistics import fmean
from typing import Any

from runs.evidence.families import activation, attention, conv, gemm, layernorm, mla, moe, rmsnorm, rope, softmax
from runs.evidence.families.base import PLAIN, Computation
from runs.site.sources.benchmarks import Timed, Unmapped, checked_dtype, checked_size

_NORMS = {
    "RMSNorm": (rmsnorm, PLAIN),
    "FusedAddRMSNorm": (rmsnorm, "residual"),
    "LayerNorm": (layernorm, PLAIN),
    "FusedAddLayerNorm": (layernorm, "residual"),
    "Softmax": (softmax, PLAIN),
    "LogSoftmax": (softmax, "log"),
}
_GATED = {"SiluAndMul": "SiLU", "GeluAndMul": "GELU", "GeluTanhAndMul": "GELU by tanh"}
_UNGATED = {"Relu": "ReLU", "Gelu": "GELU", "Silu": "SiLU", "Selu": "SELU", "Elu": "ELU", "LeakyRelu": "leaky ReLU"}
_UNGATED |= {
    name: name.lower()
    for name in ("Hardswish", "Hardsigmoid", "Hardtanh", "Mish", "Softplus", "Prelu", "Sigmoid", "Tanh")
}
# No manifest has these cases' sizes: the heads, and each sequence's queries and keys.
_VARLEN = {
    "llama-8b-prefill-varlen-uniform-fp16": (32, [512] * 4, [1024] * 4),
    "llama-8b-prefill-varlen-mixed-fp16": (32, [128, 256, 640, 512], [512, 768, 1280, 1024]),
    "llama-70b-prefill-varlen-q-lt-kv-bf16": (64, [512, 512], [1024, 2048]),
}


def computation_of(timed: Timed) -> Computation | None:
    name = timed.operation.removesuffix("FwdOp").removesuffix("BwdOp")
    if timed.timed_pass not in ("forward", "backward", "full"):
        return None
    if name in _NORMS:
        family, variant = _NORMS[name]
        work: Computation = family.computation(*_rows(timed, "x_shape"), checked_dtype(timed.dtype), variant=variant)
        return work
    if name in _GATED:
        rows, both = _rows(timed, "x_shape")
        return replace(activation.computation(rows, both // 2, checked_dtype(timed.dtype)), detail=_GATED[name])
    if name.endswith("and_mul_strategy") and (
        sizes := re.search(r"-(\d{1,9})-(\d{1,9})-", str(timed.settings.get("case")))
    ):
        rows, width = (checked_size(int(size)) for size in sizes.groups())
        detail = "SiLU" if name.startswith("silu") else "GELU"
        return replace(activation.computation(rows, width, checked_dtype(timed.dtype)), detail=detail)
    if name in _UNGATED:
        work = activation.computation(*_rows(timed, "input_shape"), checked_dtype(timed.dtype), variant=PLAIN)
        return replace(work, detail=_UNGATED[name])
    if name.startswith("Rope"):
        tokens = timed.size("batch", 1) * timed.size("num_tokens" if "num_tokens" in timed.settings else "seq_len")
        width = timed.size("num_heads", 1) * timed.size("head_dim")
        variant = "interleaved" if name == "RopeNonNeox" else PLAIN
        return rope.computation(tokens, width, checked_dtype(timed.dtype), variant=variant)
    if name in ("Gemm", "GemmFp8", "GemmW4A16", "Bmm", "BmmFp8KN", "BmmFp8NK"):
        dtype = "w4a16" if name == "GemmW4A16" else checked_dtype(timed.dtype)
        work = gemm.computation(timed.size("m"), timed.size("n"), timed.size("k"), dtype, batch=timed.size("b", 1))
        return replace(work, detail="block scales" if timed.settings.get("scale_mode") == "block128" else "")
    if name in ("Conv1d", "Conv2d", "Conv3d"):
        return _convolution(timed, ["kD", "kH", "kW"][-int(name[4]) :])
    if name in ("FusedMoe", "FusedMoEExpertsNopadPersistent3WG"):
        return _experts(timed)
    return _attention(timed, name) if "Attention" in name else None


def _rows(timed: Timed, name: str) -> tuple[int, int]:
    *outer, width = timed.sizes(name)
    return checked_size(math.prod(outer)), width


def _convolution(timed: Timed, taps: list[str]) -> Computation:
    given: dict[str, Any] = {}
    for name, usual in (("stride", 1), ("padding", 0), ("dilation", 1)):
        is_list = isinstance(timed.settings.get(name), str)
        given[name] = timed.sizes(name, usual) if is_list else [timed.size(name, usual, usual)] * len(taps)
    shape, kernel = timed.sizes("input_shape"), list(map(timed.size, taps))
    if {len(shape) - 2, *map(len, given.values())} != {len(taps)}:
        raise Unmapped
    given |= {"out_channels": timed.size("C_out"), "groups": timed.size("groups", 1)}
    return conv.computation(input_shape=shape, kernel=kernel, dtype=checked_dtype(timed.dtype), **given)


def _experts(timed: Timed) -> Computation:
    experts = timed.size("num_experts", least=timed.size("top_k"))
    return moe.computation(
        tokens=timed.size("num_tokens"),
        hidden=timed.size("hidden_size"),
        inter=timed.size("ffn_size"),
        experts=experts,
        topk=timed.size("top_k"),
        ep=checked_size(experts // timed.size("num_experts_local", experts)),
        dtype=checked_dtype(timed.dtype),
        routing="skewed" if "correction_bias_shape" in timed.settings else "random",
    )


def _attention(timed: Timed, name: str) -> Computation | None:
    """Return attention's work. Sparse attention is another computation, and a paged GQA decode's lengths are random."""
    kind = name.removeprefix("MultiHeadAttention").removeprefix("GroupedQueryAttention")
    if name == "MultiHeadLatentAttentionDecodeWithKVCache":
        (batch, heads, latent), (_, kv_len, _, _) = _shape(timed, "q_shape", 3), _shape(timed, "kv_shape", 4)
        sizes = {"batch": batch, "heads": heads, "q_len": 1, "kv_len": kv_len, "dtype": checked_dtype(timed.dtype)}
        return mla.computation(head_dim=latent + mla.ROPE_DIM, is_latent=True, timed_pass="decode", **sizes)
    if kind in ("", "SlidingWindow"):
        (batch, q_len, heads, dim), (_, kv_len, kv_heads, _) = _shape(timed, "q_shape", 4), _shape(timed, "kv_shape", 4)
        return _sequences(timed, heads, kv_heads, dim, [q_len], [kv_len], copies=batch)
    if kind == "DecodeWithKVCache" or name == "MultiHeadAttentionDecodePagedWithKVCache":
        query, cache = timed.sizes("q_shape"), timed.sizes("kv_shape")
        if min(len(query), len(cache)) < 3 or (len(cache) == 3 and query[0] > 1):  # its sequences share their pages
            return None
        work = _sequences(timed, query[-2], cache[-2], cache[-1], [1], [cache[-3]], copies=query[0])
        return replace(work, timed_pass="decode")
    if kind == "PrefillVarlen" and timed.settings.get("case") in _VARLEN:
        heads, q_lens, kv_lens = _VARLEN[timed.settings["case"]]
        return _sequences(timed, heads, 8, 128, q_lens, kv_lens)
    if kind in ("Prefill", "PrefillPagedWithKVCache", "SlidingWindowVarlen"):
        return _prefill(timed, kind)
    return None


def _shape(timed: Timed, name: str, dimensions: int) -> list[int]:
    if len(shape := timed.sizes(name)) != dimensions:
        raise Unmapped
    return shape


def _prefill(timed: Timed, kind: str) -> Computation:
    batch, heads = timed.size("batch"), (timed.size("heads"), timed.size("heads_kv"), timed.size("dim"))
    if "q_lens" not in timed.settings:
        keys = timed.size("total_k" if "total_k" in timed.settings else "physical_tokens")
        return _sequences(timed, *heads, [timed.size("total_q") // batch], [keys // batch], copies=batch)
    q_lens = _shape(timed, "q_lens", batch)
    if kind == "Prefill":
        return _sequences(timed, *heads, q_lens, _shape(timed, "kv_lens", batch))
    kv_lens = [cached + new for cached, new in zip(_shape(timed, "cache_lens", batch), q_lens, strict=True)]
    return _sequences(timed, *heads, q_lens, kv_lens)


def _sequences(
    timed: Timed, heads: int, kv_heads: int, head_dim: int, q_lens: list[int], kv_lens: list[int], copies: int = 1
) -> Computation:
    """Return the work of `copies` of each of some sequences, with their mean lengths as its sizes."""
    settings = timed.settings
    given: dict[str, Any] = {"heads": heads, "kv_heads": kv_heads, "head_dim": head_dim}
    given["dtype"] = "fp8" if settings.get("backend") == "fp8" else checked_dtype(timed.dtype)
    given["causal"] = settings.get("is_causal", True) is True
    given["window"] = timed.size("window_size_left", -1, least=-1) + 1
    given["timed_pass"] = timed.timed_pass
    each = [
        attention.computation(batch=copies, q_len=q, kv_len=kv, **given) for q, kv in zip(q_lens, kv_lens, strict=True)
    ]
    mean = attention.computation(batch=copies * len(each), q_len=fmean(q_lens), kv_len=fmean(kv_lens), **given)
    extras = {"softcap": "a soft cap", "fuse_rope": "RoPE", "physical_tokens": "appending to a paged cache"}
    extras["cache_dtype"] = "an FP8 cache"
    details = [text for name, text in extras.items() if settings.get(name)]
    if len(set(zip(q_lens, kv_lens, strict=True))) > 1:
        details.append("mixed lengths, of which these are the means")
    flops, moved = sum(one.flops for one in each), sum(one.bytes for one in each)
    return replace(mean, flops=flops, bytes=moved, detail=", ".join(details))
