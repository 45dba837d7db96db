"""Authentication by `Authorization: Bearer KEY`. The API never reads the session, so it needs no CSRF token."""

from typing import Any

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed, NotAuthenticated
from rest_framework.request import Request

from kernelindex.accounts.keys import authenticate_key
from kernelindex.accounts.models import ApiKey, Scope, User
from runs.refusals import Forbidden


class ApiKeyAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[User, ApiKey] | None:
        header = request.META.get("HTTP_AUTHORIZATION")
        if header is None:
            return None
        scheme, _, secret = header.partition(" ")
        key = authenticate_key(secret.strip()) if scheme.lower() == "bearer" else None
        if key is None:
            raise AuthenticationFailed("This key is unknown or revoked. Send it as `Authorization: Bearer KEY`.")
        return key.user, key

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class ApiKeyScheme(OpenApiAuthenticationExtension):
    target_class = ApiKeyAuthentication
    name = "apiKey"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


def require_key(request: Request, scope: Scope, *, for_projects: bool = False) -> ApiKey:
    """Return the request's API key, or raise if there is none or it lacks `scope`.

    A key that is limited to a project is accepted only with `for_projects`.
    """
    key = request.auth
    if not isinstance(key, ApiKey):
        raise NotAuthenticated("This needs an API key, sent as `Authorization: Bearer KEY`. Make one at /account.")
    if scope not in key.scopes:
        raise Forbidden(f"This key lacks the scope `{scope}`.", code="missing_scope")
    if key.project and not for_projects:
        raise Forbidden(f"This key can only upload to the project {key.project}.", code="project_key")
    return key
