"""Requests and replies are pydantic models, which also describe themselves to OpenAPI."""

from datetime import UTC, datetime
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    PlainSerializer,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    WithJsonSchema,
    WrapValidator,
)
from pydantic.alias_generators import to_camel

from runs.text.cleaning import clean_line


def _iso(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


Moment = Annotated[datetime, PlainSerializer(_iso), WithJsonSchema({"type": "string", "format": "date-time"})]


def text_schema(limit: int, *, required: bool = False) -> Any:
    """Return a field whose OpenAPI schema describes the text that `clean_text` accepts."""
    pattern = r"^[^\u0000-\u0008\u000b\u000c\u000e-\u001f\u007f-\u009f\u202a-\u202e\u2066-\u2069]*$"
    return Field(json_schema_extra={"pattern": pattern, "maxLength": limit, **({"minLength": 1} if required else {})})


class ApiModel(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        defer_build=True,
    )


class ApiInput(ApiModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


Filter = Annotated[str, AfterValidator(lambda text: clean_line(text, 200)), text_schema(200)]


READ_BY_CLIENT = {"is_client": True}  # a validation context


def _keep_newer_value(value: Any, validate: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
    """Validate a value, but let the client keep an unknown string, which a newer site may have sent."""
    try:
        return validate(value)
    except ValidationError:
        if info.context == READ_BY_CLIENT and isinstance(value, str):
            return value
        raise


Choice = TypeVar("Choice")
# An enum or a literal to which a later release may add values. The client keeps such a value, as text.
Open = Annotated[Choice, WrapValidator(_keep_newer_value)]
