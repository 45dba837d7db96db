"""Derives the kernels that one GPU runs for one decoder layer. The fusions are vLLM's and SGLang's."""

from collections.abc import Iterator
from dataclasses import dataclass

from runs.replies.serving import Serving
from runs.replies.surveys import Value
from runs.site.serving.configurations import Configuration, UnusableConfiguration

# For each precision: the source's type for a GEMM, its type for experts, and the usual type of the cache.
PRECISIONS = {
    "bf16": ("bfloat16", "bfloat16", "bf16"),
    "fp8": ("fp8", "fp8", "fp8"),
    "fp8_block": ("fp8_block", "fp8_block", "fp8"),
    "nvfp4": ("nvfp4", "nvfp4", "fp8"),
    "mxfp4": ("bfloat16", "w4a16_mxfp4", "bf16"),
    "int4": ("int4_wo", "int4_wo", "bf16"),
}
_SAME_WEIGHTS = {"w4a16_mxfp4": ["w4a8_mxfp4_mxfp8"]}  # only the activations' type differs
# The model types whose shapes were checked against the frameworks' code. Any other's page says that it was not.
_CHECKED = {"llama", "mistral", "mixtral", "qwen2", "qwen3", "qwen3_moe", "qwen3_vl_text", "qwen3_vl_moe_text"}
_CHECKED |= {"deepseek_v3", "kimi_k2", "gpt_oss", "llama4_text", "minimax_m2"}
_MLA_SIZES = (512, 128, 64, 128)  # the tables' latent, and a head's plain, rotary and value parts
_NO_TABLE = "None of the six tables covers it."


@dataclass(frozen=True)
class PlannedStep:
    """One step of a layer, before its timings are looked up.

    It has a table and the workloads there that would serve, the likeliest first, or else the reason why it has none.
    """

    name: str
    table: str | None = None
    workloads: tuple[dict[str, Value], ...] = ()
    missing: str = _NO_TABLE


class Layer:
    def __init__(self, configuration: Configuration, serving: Serving) -> None:
        self.config, self.serving, self.is_decode = configuration, serving, serving.phase == "decode"
        self.batch = serving.batch or (64 if self.is_decode else 1)
        self.tokens = self.batch * (1 if self.is_decode else serving.context)
        self.dtype = serving.dtype or configuration.precision
        self.gemm_dtype, self.moe_dtype, usual_cache = PRECISIONS[self.dtype]
        self.cache = usual_cache if serving.cache == "auto" else serving.cache

    def planned_steps(self) -> Iterator[PlannedStep]:
        """Yield the layer's steps. Raises UnusableConfiguration."""
        config = self.config
        if config.block_configs:
            raise UnusableConfiguration(
                "Each of its layers has sizes of its own, so no one layer stands for the model."
            )
        if config.compress_ratios:
            yield PlannedStep("Compressed attention, with its projections")
        else:
            yield from self._latent_attention() if config.kv_lora_rank else self._attention()
        if config.linear_attention or "linear_attention" in config.layer_types:
            yield PlannedStep("Linear attention, which most layers have instead")
        if config.state_space:
            yield PlannedStep("The state-space mixer, which many layers have instead")
        yield from self._experts() if config.experts else self._feed_forward(config.intermediate_size)
        if self.serving.tp > 1:
            yield PlannedStep("All-reduce between the GPUs, twice")

    def notes(self) -> list[str]:
        """Return the caveats on how well this layer stands for the whole model."""
        config, share = self.config, self.config.windowed_share
        has_others = 0 < share < 1
        notes = {
            "Its shapes follow from the usual keys, and were not checked against this architecture’s code.": (
                config.model_type not in _CHECKED
            ),
            f"{share:.0%} of its layers look at the last {config.sliding_window} tokens only. This is one "
            f"{'of them' if share > 0.5 else 'that looks at all'}.": has_others,
            f"Most of its layers attend within chunks of {config.attention_chunk_size} tokens. This is one that does "
            "not.": config.attention_chunk_size and not share,
            "Some of its layers have a plain feed-forward block. This is one with experts.": (
                config.experts and (config.first_k_dense_replace or config.interleave_moe_layer_step > 1)
            ),
        }
        return [text for text, holds in notes.items() if holds]

    def _shard(self, size: int, what: str) -> int:
        """Return one GPU's share of a size. Raises UnusableConfiguration if it does not divide evenly."""
        if size % self.serving.tp:
            raise UnusableConfiguration(f"{self.serving.tp} GPUs cannot share its {size} {what} evenly.")
        return size // self.serving.tp

    def _gemm(self, name: str, n: int, k: int) -> PlannedStep:
        return PlannedStep(name, "gemm", ({"gemm_dtype": self.gemm_dtype, "m": self.tokens, "n": n, "k": k},))

    def _sequences(self) -> dict[str, Value]:
        """Return the columns that all the attention tables share."""
        length, cached = (1, self.serving.context - 1) if self.is_decode else (self.serving.context, 0)
        cache = "bfloat16" if self.cache == "bf16" else self.cache
        return {"kv_cache_dtype": cache, "batch_size": self.batch, "isl": length, "step": cached}

    def _attention(self) -> Iterator[PlannedStep]:
        config, tp = self.config, self.serving.tp
        heads, all_kv = self._shard(config.num_attention_heads, "heads"), config.num_key_value_heads
        all_kv = all_kv or config.num_attention_heads
        kv = 1 if tp % all_kv == 0 else self._shard(all_kv, "KV heads")  # with more GPUs than KV heads, each has one
        size = config.head_dim or config.hidden_size // config.num_attention_heads
        value_size = config.v_head_dim or size
        queries = 2 * heads if config.attn_output_gate else heads
        yield self._gemm("QKV projection", (queries + kv) * size + kv * value_size, config.hidden_size)
        window = config.sliding_window if config.windowed_share > 0.5 else 0
        shape = self._sequences() | {"num_heads": heads, "num_key_value_heads": kv, "head_dim": size, "beam_width": 1}
        workloads = tuple(
            shape | {"attn_dtype": dtype, "window_size": stated}
            for stated in dict.fromkeys([window, 0 if self.serving.context <= window else window])
            for dtype in dict.fromkeys(["bfloat16", shape["kv_cache_dtype"]])
        )
        if config.sparse_attention:
            yield PlannedStep("Sparse attention, with its indexer")
        elif value_size != size:
            yield PlannedStep("Attention", missing="Its keys and values differ in size, and the tables’ do not.")
        else:
            yield PlannedStep("Attention", "generation_attention" if self.is_decode else "context_attention", workloads)
        yield self._gemm("Output projection", config.hidden_size, heads * value_size)

    def _latent_attention(self) -> Iterator[PlannedStep]:
        config, heads = self.config, self._shard(self.config.num_attention_heads, "heads")
        latent, plain, rotary = config.kv_lora_rank or 0, config.qk_nope_head_dim, config.qk_rope_head_dim
        value_size = config.v_head_dim or plain
        if config.q_lora_rank:
            yield self._gemm("Q and KV down", config.q_lora_rank + latent + rotary, config.hidden_size)
            yield self._gemm("Q up", heads * (plain + rotary), config.q_lora_rank)
        else:
            yield self._gemm("Q projection", heads * (plain + rotary), config.hidden_size)
            yield self._gemm("KV down", latent + rotary, config.hidden_size)
        if self.is_decode:
            yield PlannedStep("KV up, as two batched products around the attention")
        else:
            yield self._gemm("KV up", heads * (plain + value_size), latent)
        # The tables' `tp_size` is of a model with 64 or 128 heads. The kernel sees only its own GPU's.
        sizes = dict.fromkeys(filter(None, (self.serving.tp, 64 // heads, 128 // heads)))
        shape: dict[str, Value] = {**self._sequences(), "mla_dtype": "bfloat16", "num_heads": heads}
        if config.sparse_attention:
            yield PlannedStep("Sparse attention, with its indexer")
        elif (latent, plain, rotary, value_size) != _MLA_SIZES:
            yield PlannedStep(
                "Attention", missing="The MLA tables are of DeepSeek-V3’s head sizes, and its own differ."
            )
        else:
            table = "generation_mla" if self.is_decode else "context_mla"
            yield PlannedStep("Attention", table, tuple(shape | {"tp_size": size} for size in sizes))
        yield self._gemm("Output projection", config.hidden_size, heads * value_size)

    def _feed_forward(self, size: int | None, whose: str = "") -> Iterator[PlannedStep]:
        if not size:
            raise UnusableConfiguration("It has no intermediate_size.")
        own, is_gated = self._shard(size, "feed-forward columns"), self.config.is_gated
        first = whose + ("gate and up" if is_gated else "up")
        yield self._gemm(first.capitalize(), 2 * own if is_gated else own, self.config.hidden_size)
        yield self._gemm(f"{whose}down".capitalize(), self.config.hidden_size, own)

    def _experts(self) -> Iterator[PlannedStep]:
        config, tp, by_expert = self.config, self.serving.tp, self.serving.split == "expert"
        size = config.moe_intermediate_size or config.intermediate_size
        if not (size and config.topk):
            raise UnusableConfiguration("It has experts, but not their size or how many a token takes.")
        # These only check that the GPUs can share the experts evenly.
        if by_expert:
            self._shard(config.experts, "experts")
        else:
            self._shard(size, "experts’ columns")
        workload: dict[str, Value] = {
            "moe_dtype": self.moe_dtype,
            "distribution": self.serving.routing,
            "hidden_size": config.moe_latent_size or config.hidden_size,
            "inter_size": size,
            "topk": config.topk,
            "num_experts": config.experts,
            "moe_tp_size": 1 if by_expert else tp,
            "moe_ep_size": tp if by_expert else 1,
            "num_tokens": self.tokens,
        }
        if latent := config.moe_latent_size:
            yield self._gemm("Into the experts’ space", latent, config.hidden_size)
        types = [self.moe_dtype, *_SAME_WEIGHTS.get(self.moe_dtype, ())]
        yield PlannedStep("Experts", "moe", tuple(workload | {"moe_dtype": dtype} for dtype in types))
        if latent:
            yield self._gemm("Out of the experts’ space", config.hidden_size, latent)
        if config.shared_expert_size:
            yield from self._feed_forward(config.shared_expert_size, "shared expert’s ")
