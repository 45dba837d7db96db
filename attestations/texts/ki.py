"""The only write endpoint of the API that is compatible with kernelindex.com's: filing an attestation."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from attestations.drafts import AttestationDraft, Nanoseconds
from attestations.texts.api import Filed
from attestations.texts.filing import file_attestation
from kernelindex.accounts.models import ApiKey, Scope
from runs.site.browse.api import RunInPath
from runs.site.ki.routes import route


def _rounded(value: object) -> object:
    return round(value) if isinstance(value, float) and abs(value) < 1e18 else value


class KiAttestation(AttestationDraft):
    observed_ns: (
        Annotated[Nanoseconds, BeforeValidator(_rounded), Field(json_schema_extra={"type": "number"})] | None
    ) = None


def _attest(key: ApiKey, reference: RunInPath, body: KiAttestation) -> Filed:
    return Filed.of(file_attestation(key.user, reference, body), key.user)


urlpatterns = [
    route(
        "POST",
        "runs/<run:reference>/attestations",
        "Attest",
        _attest,
        "File an attestation",
        403,
        404,
        451,
        status=201,
        scope=Scope.CONTRIBUTE,
    )
]
