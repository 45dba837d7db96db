"""SQL for the columns of a survey's file that follow from its rows. A sync or a rebuild writes them."""

from collections.abc import Mapping

from runs.evidence.families.base import PRECISIONS
from runs.evidence.gpus import only_variant
from runs.evidence.limits import arithmetic_peak
from runs.site.sources.base import SurveySource
from runs.site.surveys.families import FAMILY_TABLES
from runs.site.surveys.tables import TYPES, Table, looked_up

MEASURED_COLUMNS = ("framework", "version", "kernel", "ns", "repeats")
DERIVED_COLUMNS = ("set_aside", "limit_ns", "bound", "share_caution")


def with_derived_columns(source: SurveySource, table: Table, device: str, rows: str) -> str:
    """Return SQL for the rows of a survey's file, given SQL for their `point`, workload and measured columns.

    `limit_ns` and `bound` are null for a table in no family, and where the GPU's peak for the row's type is not known.
    """
    kept, doubt = ", ".join(("point", *table.columns, *MEASURED_COLUMNS)), source.doubt_sql(table, device)
    if table.name not in FAMILY_TABLES:
        no_limit = "NULL::FLOAT AS limit_ns, NULL::VARCHAR AS bound, '' AS share_caution"
        return f"SELECT {kept}, {doubt} AS set_aside, {no_limit} FROM {rows}"
    mapping, gpu = FAMILY_TABLES[table.name], only_variant(device)
    precisions = {name: PRECISIONS[stated.dtype] for name, stated in TYPES.items()}

    def by_type(figures: Mapping[str, float | None]) -> str:
        return f"{looked_up(mapping.type_column, figures)}::DOUBLE"

    teraflops = {name: arithmetic_peak(gpu, own.arithmetic)[1] if gpu else None for name, own in precisions.items()}
    sizes = (
        f"{by_type({name: getattr(own, part) for name, own in precisions.items()})} AS {part}_bytes"
        for part in ("input", "weight", "output")
    )
    typed = f"SELECT {kept}, {by_type(teraflops)} * 1e3 AS peak, {', '.join(sizes)} FROM {rows}"
    counted = f"SELECT *, ({mapping.flops_sql}) / peak AS compute_ns, {mapping.bytes_sql} AS least_bytes FROM ({typed})"
    memory, links = (gpu.gigabytes_per_second, gpu.link_gigabytes_per_second) if gpu else (None, None)
    timed = f"""SELECT *, least_bytes / {memory or "NULL"} AS memory_ns, least_bytes / {links or "NULL"} AS links_ns
        FROM ({counted})"""
    if mapping.family.usual_bound == "links":
        bound = "CASE WHEN links_ns NOT NULL THEN 'links' END"
    else:
        bound = "CASE WHEN compute_ns > memory_ns THEN 'compute' WHEN compute_ns <= memory_ns THEN 'memory' END"
    limit = "CASE bound WHEN 'compute' THEN compute_ns WHEN 'memory' THEN memory_ns WHEN 'links' THEN links_ns END"
    cautions = " ".join(f"WHEN {one.sql} THEN '{one.code}'" for one in source.share_cautions(table, device))
    return f"""SELECT {kept}, {doubt} AS set_aside, ({limit})::FLOAT AS limit_ns, bound,
        CASE WHEN bound IS NULL THEN '' {cautions} ELSE '' END AS share_caution
        FROM (SELECT *, {bound} AS bound FROM ({timed}))"""
