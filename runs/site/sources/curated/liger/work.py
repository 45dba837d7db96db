"""The work of Liger's benchmarks, from their scripts. `swiglu` and `geglu` are whole MLPs, and belong to no family."""

from dataclasses import replace

from runs.evidence.families import activation, cross_entropy, layernorm, moe, rmsnorm, rope, softmax
from runs.evidence.families.base import PLAIN, Computation
from runs.site.sources.benchmarks import Timed, checked_dtype, checked_size

_PASSES = {"forward": "forward", "no-grad-forward": "forward", "backward": "backward", "full": "full"}
# The models that the script of `cross_entropy` can sweep over.
_VOCABULARIES = {
    "llama_2_7b": 32_000,
    "llama_3_8b": 128_256,
    "qwen2.5_7b": 152_064,
    "qwen2.5_14b": 152_064,
    "qwen2.5_72b": 152_064,
    "deepseek_v2_lite": 102_400,
    "deepseek_v3": 129_280,
}
_GRADIENT_IN_FORWARD = "Liger’s kernel finds this gradient in its forward pass, so a backward time alone says little."


def computation_of(timed: Timed) -> Computation | None:
    if (timed_pass := _PASSES.get(timed.timed_pass)) is None:
        return None
    if timed.operation.startswith("megatron_"):
        return _megatron(timed, timed_pass)
    match timed.operation:
        case "rms_norm":
            return rmsnorm.computation(*_matrix(timed), checked_dtype(timed.dtype), timed_pass)
        case "fused_add_rms_norm":
            return rmsnorm.computation(*_matrix(timed), checked_dtype(timed.dtype), timed_pass, "residual")
        case "layer_norm":
            return layernorm.computation(*_matrix(timed), checked_dtype(timed.dtype), timed_pass)
        case "softmax":
            return softmax.computation(*_matrix(timed), checked_dtype(timed.dtype), timed_pass)
        case "relu_squared":
            work = activation.computation(*_matrix(timed), checked_dtype(timed.dtype), timed_pass, PLAIN)
            return replace(work, detail="squared ReLU")
        case "cross_entropy":
            work = cross_entropy.computation(*_logits(timed), checked_dtype(timed.dtype or "fp32"), timed_pass)
            return replace(work, doubt=_GRADIENT_IN_FORWARD) if timed_pass == "backward" else work
        case "rope":
            return _rope(timed, timed_pass, PLAIN)
        case "llama4_rope":
            return _rope(timed, timed_pass, "interleaved")
        case "qwen2vl_mrope":
            return _rope(timed, timed_pass, "multimodal")
        case "fused_moe":
            return moe.computation(
                tokens=timed.size("T"),
                hidden=timed.size("H"),
                inter=timed.size("intermediate_dim"),
                experts=timed.size("E", least=timed.size("K")),
                topk=timed.size("K"),
                dtype=checked_dtype(timed.dtype),
                timed_pass=timed_pass,
            )
    return None


def _matrix(timed: Timed) -> tuple[int, int]:
    """Return the rows and the width. In a sweep over tokens, `bsz` and `seq_len` are stated and not used."""
    rows = next((name for name in ("M", "BT", "T") if name in timed.settings), "")
    width = next((name for name in ("H", "N", "hidden_size") if name in timed.settings), "")
    return timed.size(rows), timed.size(width)


def _logits(timed: Timed) -> tuple[int, int]:
    if "V" in timed.settings:
        return timed.size("B") * timed.size("T"), timed.size("V")
    if "BT" in timed.settings:
        return timed.size("BT"), timed.size("vocab_size")
    vocabulary = _VOCABULARIES.get(str(timed.settings.get("model_config")))
    return timed.size("bsz") * timed.size("seq_len"), checked_size(vocabulary)


def _megatron(timed: Timed, timed_pass: str) -> Computation | None:
    """Return the work of these scripts, which are in bf16, and whose `backward` runs the forward pass too."""
    rows, timed_pass = timed.size("S") * timed.size("B"), "full" if timed_pass == "backward" else timed_pass
    match timed.operation:
        case "megatron_rms_norm":
            return rmsnorm.computation(rows, timed.size("H"), "bf16", timed_pass)
        case "megatron_swiglu":
            return replace(activation.computation(rows, timed.size("ffn_local"), "bf16", timed_pass), detail="SiLU")
        case "megatron_cross_entropy" if timed.size("TP") == 1:
            return cross_entropy.computation(rows, timed.size("V"), "bf16", timed_pass)
    return None


def _rope(timed: Timed, timed_pass: str, variant: str) -> Computation:
    is_newer = "num_attention_heads" in timed.settings
    heads = timed.size("num_attention_heads" if is_newer else "num_q_heads")
    kv_heads = timed.size("num_key_value_heads" if is_newer else "num_kv_heads")
    tokens = timed.size("T" if "T" in timed.settings else "seq_len")
    hidden = timed.size("H" if "H" in timed.settings else "hidden_size")
    dtype = checked_dtype(timed.dtype)
    if is_newer and timed_pass != "forward":  # that script differentiates the queries alone
        return replace(rope.computation(tokens, hidden, dtype, timed_pass, variant), detail="queries only")
    work = rope.computation(tokens, hidden + hidden // heads * kv_heads, dtype, timed_pass, variant)
    return replace(work, detail="queries and keys")
