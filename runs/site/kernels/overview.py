"""Builds the state of the art: each family's best known timing on each GPU."""

from collections import Counter
from functools import lru_cache

from pydantic import Field

from kernelindex.web.release import release
from kernelindex.writes import exclusive_write
from runs.evidence.families import FAMILIES
from runs.evidence.families.base import Family, OverviewRow
from runs.evidence.gpus import KnownGpu
from runs.evidence.limits import arithmetic_peak
from runs.replies.base import ApiModel
from runs.replies.kernels import FamilyResult
from runs.replies.values import Link, MissingSource
from runs.site.catalog.addresses import family_path
from runs.site.kernels import stored
from runs.site.kernels.candidates import Wanted, highest_first
from runs.site.kernels.finder import Finder, Found
from runs.site.kernels.questions import gpu_link
from runs.site.models import StoredOverview
from runs.site.sources.missing import missing_sources

MIN_CELLS = 3  # for a GPU to have a column, where any has that many


class OverviewCell(ApiModel):
    url: str
    best: FamilyResult
    notes: list[int] = Field(description="Which of the page's notes are about it, counted from 1.")


class OverviewLine(ApiModel):
    name: str
    url: str
    timed_pass: str = Field(alias="pass")
    unit: str
    dtype: str = Field(description="A cell in another type says so.")
    cells: list[OverviewCell | None] = Field(description="One for each of the GPUs.")


class ListedFamily(Link):
    sizes: list[str]
    best: list[FamilyResult] = Field(description="One for each GPU, from the first of its lines that has one.")
    lines: list[OverviewLine] = Field(description="The passes and types by which its kernels are usually judged.")


class StateOfTheArt(ApiModel):
    gpus: list[Link] = Field(description="The columns.")
    other_gpus: list[Link] = Field(description="Those with too few cells for a column.")
    families: list[ListedFamily]
    notes: list[str] = Field(description="The cells' cautions, each once.")
    missing_sources: list[MissingSource]

    @property
    def lines(self) -> list[OverviewLine]:
        return [line for family in self.families for line in family.lines]

    @property
    def untimed(self) -> list[ListedFamily]:
        return [family for family in self.families if not family.lines]


def state_of_the_art() -> StateOfTheArt:
    return (stored_overview() or best_known(None)).model_copy(update={"missing_sources": missing_sources()})


def stored_overview() -> StateOfTheArt | None:
    stored = StoredOverview.objects.filter(release=release()).values_list("content", flat=True).first()
    return _parse_overview(stored) if stored else None


@lru_cache(maxsize=1)
def _parse_overview(content: str) -> StateOfTheArt:
    """Parse the stored table, which is large. Requests share what this returns, and must not change it."""
    return StateOfTheArt.model_validate_json(content)


@exclusive_write()
def store_overview() -> None:
    StoredOverview.objects.all().delete()
    StoredOverview.objects.create(release=release(), content=best_known(None).model_dump_json())


def lines_of(gpu: KnownGpu) -> list[OverviewLine]:
    """Return one GPU's column: the lines in which it has a cell."""
    return best_known(gpu).lines


def best_known(only: KnownGpu | None) -> StateOfTheArt:
    """Return the best known on one GPU, or on each that has any, with no missing source named."""
    finder = Finder(*FAMILIES.values(), only=only, best_only=True)
    from_runs = stored.overall_leaders(only)
    picked: dict[tuple[str, OverviewRow], dict[KnownGpu, Found]] = {}
    for family in FAMILIES.values():
        found: list[Found] = [one for one in from_runs if one.family == family.slug]
        found += finder.surveyed.leaders(Wanted(family))
        sound = highest_first(one for one in found if not one.is_doubted)
        picked |= {(family.slug, row): _best_on_each(family, row, sound) for row in family.overview}
    described = finder.describe(one for best in picked.values() for one in best.values())
    cells_on = Counter(one.gpu for one in described)
    enough = min(MIN_CELLS, max(cells_on.values(), default=0))
    gpus = sorted((gpu for gpu, count in cells_on.items() if count >= enough), key=_order)

    families, notes = [], dict[str, int]()
    for family in FAMILIES.values():
        lines, first = [], dict[str, FamilyResult]()
        for row in family.overview:
            best = {
                one.gpu: described[one].result(family) for one in picked[family.slug, row].values() if one in described
            }
            first = {one.gpu: one for one in best.values()} | first
            if best.keys() & gpus:
                cells = [_cell(family, best[gpu], notes) if gpu in best else None for gpu in gpus]
                url = family_path(family, dtype=row.dtype, **{"pass": row.timed_pass})
                unit = next(iter(best.values())).efficiency.unit
                lines.append(
                    OverviewLine(
                        name=row.name,
                        url=url,
                        timed_pass=row.timed_pass,
                        unit=unit,
                        dtype=row.dtype or family.usual_dtype,
                        cells=cells,
                    )
                )
        listed = {"sizes": list(family.sizes), "best": list(first.values()), "lines": lines}
        families.append(ListedFamily.model_validate({"name": family.name, "slug": family.slug} | listed))
    others = [gpu_link(gpu) for gpu in sorted(cells_on.keys() - gpus, key=_order)]
    return StateOfTheArt(
        gpus=list(map(gpu_link, gpus)), other_gpus=others, families=families, notes=list(notes), missing_sources=[]
    )


def _best_on_each(family: Family, row: OverviewRow, sound: list[Found]) -> dict[KnownGpu, Found]:
    """Return each GPU's best timing of the kind that its family's page would show for this line."""
    # Where bytes are the bound, a rate in any type says the same.
    any_type = ("bf16", "fp16") if family.usual_bound == "compute" else ("bf16", "fp16", "fp32")
    dtypes, variant = (row.dtype,) if row.dtype else any_type, next(iter(family.variants))
    best: dict[KnownGpu, Found] = {}
    fitting = (one for one in sound if one.kind[:2] == (row.timed_pass, variant) and one.kind.dtype in dtypes)
    fitting = (one for one in fitting if one.kind.bound == family.bound_of(row.timed_pass))
    for one in sorted(fitting, key=lambda one: one.kind.preference(family)):
        if not row.dtype or arithmetic_peak(one.gpu, row.dtype)[0] == row.dtype:  # or it only converts that type
            best.setdefault(one.gpu, one)
    return best


def _cell(family: Family, best: FamilyResult, notes: dict[str, int]) -> OverviewCell:
    """Return a cell, and number those of its cautions that `notes` lacks."""
    said = list(
        dict.fromkeys(filter(None, [*(caution.text for caution in best.caution_records), best.efficiency.note]))
    )
    if family.slug == "moe" and best.detail:  # the routing decides much of the rate
        said.append(f"With {best.detail}.")
    variant = best.variant if len(family.variants) > 1 else None
    url = family_path(family, gpu=best.gpu_slug, dtype=best.dtype, variant=variant, **{"pass": best.timed_pass})
    return OverviewCell(url=url, best=best, notes=sorted(notes.setdefault(text, len(notes) + 1) for text in said))


def _order(gpu: KnownGpu) -> tuple[object, ...]:
    """Return a sort key that keeps a vendor's GPUs together, the most powerful first."""
    peaks = (gpu.tensor_teraflops, gpu.four_bit_teraflops, gpu.gigabytes_per_second)
    return not gpu.product.startswith("NVIDIA"), gpu.product[:3], *(-(peak or 0) for peak in peaks), gpu.usual_name
