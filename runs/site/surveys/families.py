"""Which kernel family each survey's table belongs to, and how its columns map to that family's sizes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from runs.evidence.families import all_reduce, attention, gemm, mla, moe
from runs.evidence.families.base import Computation, Family, Sizes
from runs.site.surveys.tables import GATED_SQL, TABLES, TYPES, UNGATED_EXPERTS, Table

Columns = Mapping[str, Any]

_CONTEXT = "step + isl"
_ROUTINGS: dict[str, moe.Routing] = {"balanced": "even", "random": "random"}


@dataclass(frozen=True)
class FamilyTable:
    """A table as a family sees it.

    Its SQL repeats the family's formulas, since a sync works out the limits of millions of rows. Every figure that is
    shown comes from `computation`, and a test holds the two together.
    """

    table: Table
    family: Family
    timed_pass: str
    type_column: str  # the one that says in which type it works
    work: Callable[[Columns, str], Computation]
    sizes_sql: Mapping[str, str]
    flops_sql: str
    bytes_sql: str  # given the bytes of an element: `input_bytes`, `weight_bytes` and `output_bytes`

    def computation(self, columns: Columns) -> Computation | None:
        """Return a workload's least work, or None if its type is not known."""
        if (stated := TYPES.get(columns[self.type_column])) is None:
            return None
        work, detail = self.work(columns, stated.dtype), stated.detail
        if self.type_column == "kv_cache_dtype" and columns[self.table.types[0]] != columns[self.type_column]:
            detail = "an FP8 cache, with bf16 queries"
        return replace(work, detail=", ".join(filter(None, (detail, work.detail))))

    def may_have(self, measured: Mapping[str, Sequence[Any]], sizes: Sizes) -> bool:
        """Return whether a survey with these measured values, by column, can have a row with some family's sizes."""
        for name, size in sizes.items():
            sql = self.sizes_sql[name]
            if sql == _CONTEXT:
                is_measured = any(size - length in measured["step"] for length in measured["isl"])
            else:
                is_measured = size == int(sql) if sql.isdecimal() else sql not in measured or size in measured[sql]
            if not is_measured:
                return False
        return True


def _product(row: Columns, dtype: str) -> Computation:
    return gemm.computation(row["m"], row["n"], row["k"], dtype, batch=row.get("batch_size", 1))


def _latent_product(row: Columns, dtype: str) -> Computation:
    n, k = (512, 128) if row["op_name"] == "mla_gen_pre" else (128, 512)
    return gemm.computation(row["num_tokens"], n, k, dtype, batch=row["num_heads"])


def _experts(row: Columns, dtype: str) -> Computation:
    work = moe.computation(
        tokens=row["num_tokens"],
        hidden=row["hidden_size"],
        inter=row["inter_size"] // row["moe_tp_size"],
        experts=row["num_experts"],
        topk=row["topk"],
        ep=row["moe_ep_size"],
        dtype=dtype,
        routing=_ROUTINGS.get(row["distribution"], "skewed"),
        is_gated=(row["topk"], row["num_experts"]) not in UNGATED_EXPERTS,
    )
    parts = row["moe_tp_size"]
    return replace(work, detail=f"{work.detail}, one of {parts} tensor-parallel parts") if parts > 1 else work


def _sequences(row: Columns) -> dict[str, Any]:
    return {
        "batch": row["batch_size"],
        "heads": row["num_heads"],
        "q_len": row["isl"],
        "kv_len": row["step"] + row["isl"],
    }


def _attention(name: str, timed_pass: str) -> FamilyTable:
    def work(row: Columns, dtype: str) -> Computation:
        heads = {"kv_heads": row["num_key_value_heads"], "head_dim": row["head_dim"], "window": row["window_size"]}
        return attention.computation(**_sequences(row), **heads, dtype=dtype, timed_pass=timed_pass)

    sizes = _SEQUENCES | {"kv_heads": "num_key_value_heads", "head_dim": "head_dim", "window": "window_size"}
    keys_seen = "CASE WHEN window_size = 0 THEN step + isl ELSE least(step + isl, window_size + isl - 1) END"
    flops = f"4 * head_dim::DOUBLE * batch_size * num_heads * {_pairs('nullif(window_size, 0)')}"
    moved = f"2 * head_dim::DOUBLE * batch_size * (isl * num_heads + ({keys_seen}) * num_key_value_heads) * input_bytes"
    return FamilyTable(TABLES[name], attention.FAMILY, timed_pass, "kv_cache_dtype", work, sizes, flops, moved)


def _mla(name: str, timed_pass: str, head_dim: int) -> FamilyTable:
    is_latent, both = timed_pass == "decode", 2 * head_dim - mla.ROPE_DIM

    def work(row: Columns, dtype: str) -> Computation:
        return mla.computation(
            **_sequences(row), head_dim=head_dim, is_latent=is_latent, dtype=dtype, timed_pass=timed_pass
        )

    sizes = _SEQUENCES | {"kv_heads": "1" if is_latent else "num_heads", "head_dim": str(head_dim), "window": "0"}
    flops = f"{2 * both} * batch_size::DOUBLE * num_heads * {_pairs('NULL')}"
    cached = head_dim if is_latent else f"{both} * num_heads"
    moved = f"batch_size::DOUBLE * (isl * num_heads * {both} + (step + isl) * {cached}) * input_bytes"
    return FamilyTable(TABLES[name], mla.FAMILY, timed_pass, "kv_cache_dtype", work, sizes, flops, moved)


def _pairs(window: str) -> str:
    def up_to(length: str) -> str:
        ramp = f"least({length}, {window})::DOUBLE"
        return f"{ramp} * ({length} + (1 - {ramp}) / 2)"

    return f"({up_to('step + isl')} - {up_to('step')})"


def _gemm(name: str, batch: str) -> FamilyTable:
    moved = f"{batch} * (m::DOUBLE * k * input_bytes + n::DOUBLE * k * weight_bytes + m::DOUBLE * n * output_bytes)"
    sizes, flops = {"m": "m", "n": "n", "k": "k", "batch": batch}, f"2 * m::DOUBLE * n * k * {batch}"
    return FamilyTable(TABLES[name], gemm.FAMILY, "forward", "gemm_dtype", _product, sizes, flops, moved)


_OUTPUTS = "(CASE op_name WHEN 'mla_gen_pre' THEN 512 ELSE 128 END)"
_SEQUENCES = {"batch": "batch_size", "heads": "num_heads", "q_len": "isl", "kv_len": _CONTEXT, "causal": "1"}
_WEIGHTS = f"{GATED_SQL} * hidden_size::DOUBLE * (inter_size // moe_tp_size)"
_EXPERTS_READ = """CASE distribution WHEN 'balanced' THEN least(num_experts, num_tokens * topk)
    WHEN 'random' THEN num_experts * (1 - pow(1 - topk / num_experts, num_tokens)) ELSE topk END"""
_MOE = FamilyTable(
    TABLES["moe"],
    moe.FAMILY,
    "forward",
    "moe_dtype",
    _experts,
    sizes_sql={
        "tokens": "num_tokens",
        "hidden": "hidden_size",
        "inter": "inter_size // moe_tp_size",
        "experts": "num_experts",
        "topk": "topk",
        "ep": "moe_ep_size",
    },
    flops_sql=f"2 * {_WEIGHTS} * num_tokens * topk / moe_ep_size",
    bytes_sql=f"""({_EXPERTS_READ}) / moe_ep_size * {_WEIGHTS} * weight_bytes
        + least(num_tokens, num_tokens * topk / moe_ep_size) * hidden_size * (input_bytes + output_bytes)""",
)
_LATENT_PRODUCTS = FamilyTable(
    TABLES["mla_bmm"],
    gemm.FAMILY,
    "forward",
    "bmm_dtype",
    _latent_product,
    sizes_sql={"m": "num_tokens", "n": _OUTPUTS, "k": f"640 - {_OUTPUTS}", "batch": "num_heads"},
    flops_sql="2 * 512 * 128 * num_tokens::DOUBLE * num_heads",
    bytes_sql=f"""num_heads::DOUBLE * (512 * 128 * weight_bytes
        + num_tokens * ((640 - {_OUTPUTS}) * input_bytes + {_OUTPUTS} * output_bytes))""",
)
_ALL_REDUCE = FamilyTable(
    TABLES["custom_allreduce"],
    all_reduce.FAMILY,
    "forward",
    "allreduce_dtype",
    lambda row, dtype: all_reduce.computation(row["message_size"], row["num_gpus"], dtype),
    sizes_sql={"elements": "message_size", "gpus": "num_gpus"},
    flops_sql="0",
    bytes_sql="message_size::DOUBLE * input_bytes",
)
_ALL = (
    _LATENT_PRODUCTS,
    _ALL_REDUCE,
    _gemm("gemm", "1"),
    _gemm("batched_gemm", "batch_size"),
    _MOE,
    _attention("context_attention", "forward"),
    _attention("generation_attention", "decode"),
    _mla("context_mla", "forward", 192),
    _mla("generation_mla", "decode", 576),
)
FAMILY_TABLES = {one.table.name: one for one in _ALL}


def computation_of(table: str, columns: Columns) -> Computation | None:
    """Return a workload's least work, or None if its table is in no family or its type is not known."""
    return FAMILY_TABLES[table].computation(columns) if table in FAMILY_TABLES else None
