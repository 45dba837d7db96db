from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from runs.manifests.fields import EXPRESSION, ArtifactRef, Dimension, Integer, Part, Slug, Text200, Text2000, Token


class Axis(Part):
    role: Literal["variable", "constant", "derived"]
    type: Literal["integer"]
    value: Integer | None = None
    minimum: Integer | None = None
    maximum: Integer | None = None
    expression: Annotated[Text200, Field(pattern=EXPRESSION)] | None = None

    @model_validator(mode="after")
    def _is_defined(self) -> Self:
        if self.role == "constant" and self.value is None:
            raise ValueError("a constant axis needs a value")
        if self.role == "derived" and self.expression is None:
            raise ValueError("a derived axis needs an expression")
        return self


class TensorType(Part):
    shape: Annotated[list[Dimension], Field(min_length=1)]
    dtype: Token
    layout: Literal["row_major", "col_major", "contiguous", "strided"] | None = None


class ScalarType(Part):
    dtype: Token


class Argument(Part):
    name: Token
    tensor: TensorType | None = None
    scalar: ScalarType | None = None

    @model_validator(mode="after")
    def _has_one_type(self) -> Self:
        if (self.tensor is None) == (self.scalar is None):
            raise ValueError("must be either a tensor or a scalar")
        return self


class Semantics(Part):
    expression: Text2000 | None = None
    mutation: Literal["none", "in_place", "destination"]
    determinism: Literal["deterministic", "nondeterministic", "unspecified"]


class Reference(Part):
    language: Token
    artifact: ArtifactRef | None = None


class DefinitionSpec(Part):
    family: Slug
    axes: dict[Token, Axis]
    inputs: Annotated[list[Argument], Field(min_length=1)]
    outputs: Annotated[list[Argument], Field(min_length=1)]
    semantics: Semantics
    reference: Reference | None = None
