"""Replies that belong to no one feature: whose API key a request has, and why a request was refused."""

from pydantic import Field

from runs.replies.base import ApiModel


class Me(ApiModel):
    key_id: str
    scopes: list[str]
    name: str
    role: str
    project: str | None = Field(description="The only project that the key can upload to, if it is limited.")
    used_today: int | None
    quota_per_day: int | None


class ProblemDetails(ApiModel):
    type: str = "about:blank"
    title: str
    status: int
    code: str
    detail: str
    errors: dict[str, str] | None = None
    digest: str | None = None
    request_id: str | None = Field(None, description="Under `/api/ki`, where `code` is in upper case.")
