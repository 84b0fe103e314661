"""Share a kubeconfig's OIDC tokens with kubectl.

A provider that rotates refresh tokens takes each only once. So whoever renews must start from the file's, and must
write the new ones back.
"""

import json
from collections.abc import Mapping
from typing import Any

from kube_vitals.kube.credentials.kubeconfig import Source
from kube_vitals.model.documents import decode_text, parse_document

_TOKENS = ("id-token", "refresh-token")
_IDENTITY = ("idp-issuer-url", "client-id")


def read(source: Source, settings: Mapping[str, str]) -> dict[str, str]:
    """Raises OSError or ValueError."""
    return _tokens(_provider_settings(parse_document(source.path.read_bytes(), dict), source, settings))


def write(source: Source, settings: Mapping[str, str]) -> None:
    """Like kubectl, this takes the file's lock, rewrites it in place, and drops its comments.

    Raises OSError or ValueError; FileExistsError while another program has the lock.
    """
    import yaml

    lock = source.path.with_name(f"{source.path.name}.lock")
    lock.touch(0o600, exist_ok=False)
    try:
        content = source.path.read_bytes()
        document = parse_document(content, dict)
        _provider_settings(document, source, settings).update(_tokens(settings))
        is_json = decode_text(content).lstrip().startswith("{")
        text = json.dumps(document, indent=2) + "\n" if is_json else yaml.safe_dump(document, sort_keys=False)
        source.path.write_text(text, "utf-8")
    finally:
        lock.unlink()


def _tokens(settings: Mapping[str, Any]) -> dict[str, str]:
    return {name: settings[name] for name in _TOKENS if isinstance(settings.get(name), str)}


def _provider_settings(document: dict[str, Any], source: Source, settings: Mapping[str, str]) -> dict[str, Any]:
    try:
        (entry,) = (entry for entry in document["users"] if entry["name"] == source.user)
        saved: dict[str, Any] = entry["user"]["auth-provider"]["config"]
        if all(saved.get(name) == settings.get(name) for name in _IDENTITY):
            return saved
    except (LookupError, TypeError, ValueError, AttributeError):
        pass
    raise ValueError(f"the user {source.user!r} no longer logs in with this provider")
