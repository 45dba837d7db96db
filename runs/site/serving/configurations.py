"""Reads a decoder layer's sizes from a Hugging Face `config.json`."""

from collections import Counter
from typing import Annotated, Any

from pydantic import AliasChoices, BaseModel, Field, StrictInt, ValidationError

from runs.manifests import InvalidDocument
from runs.manifests.documents import load_json

Size = Annotated[StrictInt, Field(gt=0, le=2**20)]
Count = Annotated[StrictInt, Field(ge=0, le=2**20)]


class UnusableConfiguration(ValueError):
    """A configuration that no layer can be derived from. The message says why."""


def _any_of(*names: str, default: Any = None) -> Any:
    return Field(default, validation_alias=AliasChoices(*names))


class Configuration(BaseModel):
    model_type: str = ""
    hidden_size: Size
    num_attention_heads: Size
    num_key_value_heads: Size | None = _any_of("swa_num_key_value_heads", "num_key_value_heads")
    head_dim: Size | None = None
    v_head_dim: Size | None = None
    attn_output_gate: bool = False
    activation: str = _any_of("mlp_hidden_act", "hidden_act", "hidden_activation", default="silu")
    intermediate_size: Size | None = None
    quantization_config: dict[str, Any] = {}

    # Latent attention.
    kv_lora_rank: Size | None = None
    q_lora_rank: Size | None = None
    qk_nope_head_dim: Count = 0
    qk_rope_head_dim: Count = 0

    # Experts.
    experts: Count = _any_of("num_local_experts", "num_experts", "n_routed_experts", default=0)
    topk: Size | None = _any_of("num_experts_per_tok", "num_experts_per_token", "top_k_experts")
    moe_intermediate_size: Size | None = None
    moe_latent_size: Size | None = _any_of("moe_latent_size", "routed_expert_hidden_size")
    shared_experts: Count = _any_of("n_shared_experts", "num_shared_experts", default=0)
    shared_size: Count = _any_of(
        "shared_expert_intermediate_size", "moe_shared_expert_intermediate_size", "shared_intermediate_size", default=0
    )

    # How its layers differ.
    first_k_dense_replace: Count = 0
    interleave_moe_layer_step: Count = 1
    layer_types: list[str] = []
    sliding_window: Count = 0
    use_sliding_window: bool = True
    attention_chunk_size: Count = 0
    hybrid_layer_pattern: list[int] = []

    # What no table covers.
    sparse_attention: Any = _any_of("index_topk", "sparse_attention_config")
    compress_ratios: Any = None
    linear_attention: Any = _any_of("linear_attn_config", "linear_key_head_dim")
    state_space: Any = _any_of("mamba_num_heads", "mamba_d_state", "ssm_state_size")
    block_configs: Any = None

    @property
    def is_gated(self) -> bool:
        return self.model_type.startswith("gemma") or self.activation.startswith(("silu", "swi", "situ"))

    @property
    def windowed_share(self) -> float:
        """Return the share of the layers that use sliding-window attention."""
        if not (self.sliding_window and self.use_sliding_window):
            return 0
        if self.layer_types:
            return Counter(self.layer_types)["sliding_attention"] / len(self.layer_types)
        pattern = self.hybrid_layer_pattern or [1]
        return pattern.count(1) / len(pattern)

    @property
    def shared_expert_size(self) -> int:
        if self.model_type in ("llama4_text", "gemma4_text"):  # they have one, and no key for it
            return self.intermediate_size or 0
        return self.shared_size or self.shared_experts * (self.moe_intermediate_size or 0)

    @property
    def precision(self) -> str:
        """Return the precision of the weights, as a model's page names it."""
        method, rest = self.quantization_config.get("quant_method"), str(self.quantization_config).lower()
        if method == "fp8":
            return "fp8_block" if self.quantization_config.get("weight_block_size") else "fp8"
        return next((name for name in ("mxfp4", "nvfp4") if name in rest), "bf16")


def read_configuration(text: str) -> Configuration:
    try:
        whole = load_json(text.encode())
    except InvalidDocument as error:
        raise UnusableConfiguration(f"It is not JSON: {error}") from None
    if not isinstance(whole, dict):
        raise UnusableConfiguration("A configuration is a JSON object.")
    inner = whole.get("text_config")
    stated = whole | inner if isinstance(inner, dict) else whole
    try:
        return Configuration.model_validate({name: value for name, value in stated.items() if value is not None})
    except ValidationError as error:
        faults = (f"{fault['loc'][0]}: {fault['msg'].lower()}" for fault in error.errors()[:5])
        raise UnusableConfiguration(f"It does not describe a decoder’s layer ({'; '.join(faults)}).") from None
