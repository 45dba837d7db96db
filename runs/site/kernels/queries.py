"""The query parameters of a family's page."""

from collections.abc import Collection
from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, model_validator

from runs.evidence.dtypes import known_dtype
from runs.evidence.families import FAMILIES
from runs.evidence.families.base import PASSES, PRECISIONS, Bound, Family
from runs.evidence.gpus import KNOWN_GPUS, KnownGpu, gpus_meant
from runs.refusals import InvalidFields, NotFound
from runs.replies.base import ApiInput, Filter
from runs.site.kernels.candidates import Kind, Wanted
from runs.site.surveys.tables import TYPES

Size = Annotated[int, Field(ge=1, lt=2**31)]

MAKERS = ("nvidia", "amd")
GPU_CLASSES = (*MAKERS, "ampere", "hopper", "blackwell")  # Ada is also a name, of cards and of people
SIZE_NAMES = {name for family in FAMILIES.values() for name in family.sizes}


class FamilyQuery(ApiInput):
    model_config = ConfigDict(alias_generator=None, validate_by_name=False)

    gpu: Filter | None = Field(
        None,
        description="Its slug or usual name; several, with commas; or a maker or a generation. `H100` is the SXM. "
        "By default, all.",
    )
    against: Filter | None = Field(None, description="A second GPU, to set beside the first.")
    dtype: Filter | None = Field(
        None,
        description=f"{', '.join(PRECISIONS)}; or one format of those, such as fp8_block or mxfp4. "
        "By default, the first that was timed.",
    )
    timed_pass: Filter | None = Field(None, alias="pass", description=f"{', '.join(PASSES)}.")
    variant: Filter | None = Field(None, description="Such as `residual`, for a norm that adds one.")
    bound: Bound | None = Field(None, description="Only the sizes that this bounds, unless all are stated.")
    source: Filter | None = Field(None, description="Its slug.")
    library: Filter | None = Field(
        None, description="Only kernels whose library, title or source has one of these names, with commas."
    )
    without: Filter | None = Field(None, description="The same, for those to leave out.")
    releases: Literal["newest", "all"] = Field("newest", description="Of each library.")
    along: Filter | None = Field(None, description="The size that the curve follows.")

    m: Size | None = None
    n: Size | None = None
    k: Size | None = None
    batch: Size | None = None
    heads: Size | None = None
    kv_heads: Size | None = None
    head_dim: Size | None = None
    q_len: Size | None = None
    kv_len: Size | None = None
    causal: bool | None = None
    window: Annotated[int, Field(ge=0, lt=2**31)] | None = Field(None, description="0 is none.")
    tokens: Size | None = None
    hidden: Size | None = None
    inter: Size | None = None
    experts: Size | None = None
    topk: Size | None = None
    ep: Size | None = None
    rows: Size | None = None
    width: Size | None = None
    in_channels: Size | None = None
    out_channels: Size | None = None
    positions: Size | None = None
    taps: Size | None = None
    groups: Size | None = None
    elements: Size | None = None
    gpus: Size | None = None

    @model_validator(mode="before")
    @classmethod
    def _only_one_gpu(cls, given: dict[str, Any]) -> dict[str, Any]:
        """Take a second GPU with no first, as a form can send it, for the only one."""
        return given if given.get("gpu") else {**given, "gpu": given.get("against"), "against": None}

    @property
    def sizes(self) -> dict[str, int]:
        return {name: int(size) for name, size in self.model_dump(include=SIZE_NAMES, exclude_none=True).items()}

    @property
    def libraries(self) -> list[str]:
        return [name for name in (self.library or "").split(",") if name]

    @property
    def excluded_libraries(self) -> list[str]:
        return [name for name in (self.without or "").split(",") if name]

    def wanted(self, family: Family) -> Wanted:
        """Return what is asked of a family. Raises InvalidFields."""
        sizes, timed_pass, dtype = self.sizes, self.timed_pass or "", self.dtype and dtype_named(self.dtype)
        its_sizes = f"The sizes of {family.slug} are {', '.join(family.sizes)}."
        faults = {name: its_sizes for name in sizes if name not in family.sizes}
        if self.along and self.along not in family.sizes:
            faults["along"] = its_sizes
        choices: dict[str, tuple[str | None, Collection[str]]] = {
            "dtype": (dtype, PRECISIONS),
            "pass": (timed_pass, PASSES),
            "variant": (self.variant, family.variants),
        }
        for name, (chosen, known) in choices.items():
            if chosen and chosen not in known:
                faults[name] = f"Choose from {', '.join(known)}."
        if self.against and not (gpus_meant(self.gpu or "") and gpus_meant(self.against)):
            faults["against"] = "Choose one GPU, and one to set against it."
        if self.against and (self.library or self.without):
            faults["against"] = "Two GPUs are set against each other over all libraries."
        if faults:
            raise InvalidFields(faults)
        if sizes.get("q_len") == 1 and timed_pass in ("", "forward"):
            timed_pass = "decode"
        if timed_pass == "decode":  # one query sees every key, with or without a mask
            sizes.pop("causal", None)
            if sizes.get("q_len") == sizes.get("kv_len"):  # a prefill's sizes, of which only the pass was changed
                sizes.pop("q_len", None)
        sizes = {**family.usual_sizes, **sizes} if sizes else {}
        kind = Kind(timed_pass, self.variant or "", dtype or "", self.bound or "")
        ordered = {name: sizes[name] for name in family.sizes if name in sizes}
        stated = TYPES.get((self.dtype or "").lower())
        wanted = Wanted(
            family, gpus_named("gpu", self.gpu), kind, self.source, ordered, stated.detail if stated else ""
        )
        return replace(wanted, kind=kind._replace(bound="")) if wanted.is_one_size else wanted


def dtype_named(text: str) -> str:
    """Return a family's name for a type as anyone spells it, or else the text."""
    stated = TYPES.get(text.lower())
    return stated.dtype if stated else known_dtype(text) or text.lower()


def gpus_named(field: str, names: str | None) -> tuple[KnownGpu, ...]:
    """Return the GPUs that a list of names, makers or generations means, or none for no name. Raises InvalidFields."""
    found: list[KnownGpu] = []
    for name in filter(None, map(str.strip, (names or "").split(","))):
        alike = [gpu for gpu in KNOWN_GPUS.values() if name.lower() in (gpu.product.split()[0].lower(), gpu.generation)]
        if not (meant := alike if name.lower() in GPU_CLASSES else gpus_meant(name)):
            raise InvalidFields({field: f"The peaks of “{name}” are not known here, so no timing on it has a share."})
        found += meant
    return tuple(found)


def family_named(slug: str) -> Family:
    if slug not in FAMILIES:
        raise NotFound(f"No kernel family has this name. There are {', '.join(FAMILIES)}.")
    return FAMILIES[slug]
