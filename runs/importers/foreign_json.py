"""Checks the shape of another tool's JSON. Fields that we do not know are left alone."""

from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from runs.manifests import InvalidDocument
from runs.manifests.validation import faults_of


class ForeignModel(BaseModel):
    model_config = ConfigDict(defer_build=True)


Shape = TypeVar("Shape", bound=BaseModel)


def validate_as(shape: type[Shape], value: Any) -> Shape:
    """Validate the value against a pydantic model. Raise `InvalidDocument` with up to ten faults."""
    try:
        return shape.model_validate(value)
    except ValidationError as error:
        raise InvalidDocument(faults_of(error)[:10]) from None
