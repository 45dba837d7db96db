"""DSSE envelopes, signed with Ed25519. A signature's `keyid` is the public key itself, in base64."""

import base64
from dataclasses import dataclass
from typing import Any

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from runs.manifests import InvalidDocument, canonical_bytes
from runs.manifests.documents import load_json

LEASE_REQUEST = "application/vnd.kernelindex.lease-request.v1+json"
RESULT = "application/vnd.kernelindex.rerun-result.v1+json"


class BadEnvelope(ValueError):
    pass


class BadSignature(BadEnvelope):
    pass


def _to_base64(content: bytes) -> str:
    return base64.b64encode(content).decode()


def _from_base64(text: str) -> bytes:
    """Decode base64 in the standard or the URL-safe alphabet, since DSSE allows both."""
    return base64.b64decode(text.translate(str.maketrans("-_", "+/")), validate=True)


def _signed_bytes(payload_type: str, payload: bytes) -> bytes:
    """Return the bytes that a signature covers: DSSE's pre-authentication encoding."""
    kind = payload_type.encode()
    return b"DSSEv1 %d %b %d %b" % (len(kind), kind, len(payload), payload)


def public_key_of(key: Ed25519PrivateKey) -> str:
    return _to_base64(key.public_key().public_bytes_raw())


def normalised_key(text: str) -> str:
    """Return an Ed25519 public key in standard base64. Raise ValueError if the text is not one."""
    return _to_base64(Ed25519PublicKey.from_public_bytes(_from_base64(text.strip())).public_bytes_raw())


def _envelope(payload_type: str, payload: bytes, public_key: str, signature: bytes) -> bytes:
    signatures = [{"keyid": public_key, "sig": _to_base64(signature)}]
    return canonical_bytes({"payloadType": payload_type, "payload": _to_base64(payload), "signatures": signatures})


def seal(key: Ed25519PrivateKey, payload_type: str, payload: Any) -> bytes:
    """Sign a JSON payload and return its envelope."""
    content = canonical_bytes(payload)
    return _envelope(payload_type, content, public_key_of(key), key.sign(_signed_bytes(payload_type, content)))


@dataclass(frozen=True)
class VerifiedEnvelope:
    public_key: str
    payload: dict[str, Any]
    envelope: bytes  # rebuilt without any extra fields, which the signature would not cover


def unseal(content: bytes, payload_type: str) -> VerifiedEnvelope:
    """Verify an envelope's signature and return its contents, or raise BadEnvelope.

    This shows only that the holder of `public_key` signed it. The caller decides whether to trust that key.
    """
    try:
        envelope = load_json(content)
        [signature] = envelope["signatures"]
        key, signature_bytes = normalised_key(signature["keyid"]), _from_base64(signature["sig"])
        stated_type, payload = envelope["payloadType"], _from_base64(envelope["payload"])
    except InvalidDocument as error:
        raise BadEnvelope(f"It cannot be read: {error}") from None
    except (ValueError, KeyError, TypeError, AttributeError):
        raise BadEnvelope("It is not a DSSE envelope with one Ed25519 signature.") from None
    if stated_type != payload_type:
        raise BadEnvelope(f"Its payloadType is not {payload_type}.")
    try:
        Ed25519PublicKey.from_public_bytes(_from_base64(key)).verify(
            signature_bytes, _signed_bytes(payload_type, payload)
        )
        signed = load_json(payload)
    except InvalidSignature:
        raise BadSignature("Its signature does not match: it was altered, or signed with another key.") from None
    except InvalidDocument as error:
        raise BadEnvelope(f"Its payload cannot be read: {error}") from None
    if not isinstance(signed, dict):
        raise BadEnvelope("Its payload is not a JSON object.")
    return VerifiedEnvelope(key, signed, _envelope(payload_type, payload, key, signature_bytes))
