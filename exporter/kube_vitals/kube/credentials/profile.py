"""One cluster and one user, as plain values."""

from pathlib import Path
from typing import ClassVar, Protocol

from msgspec import Struct

from kube_vitals.model.documents import decode_text


class CredentialsError(Exception):
    """No credentials can be had just now. The message is one line, free of secrets."""


class _Secret(Struct, frozen=True):
    def __repr__(self) -> str:
        return f"<{type(self).__name__}>"


class Material(_Secret, frozen=True):
    """A token, certificate or key, in place or in a file that may be replaced at any time. A readable file wins."""

    text: str = ""
    path: str = ""

    def __bool__(self) -> bool:
        return bool(self.text or self.path)

    def read(self, what: str) -> str:
        if not self.path:
            return self.text
        try:
            text = decode_text(Path(self.path).read_bytes())
        except OSError as error:
            if self.text:
                return self.text
            raise CredentialsError(f"cannot read the {what} {self.path}: {error.strerror}") from None
        if not text.strip():
            raise CredentialsError(f"the {what} {self.path} is empty")
        return text


class Grant(_Secret, frozen=True):
    """What an issuer gave. `expires` is Unix time."""

    token: str = ""
    certificate: str = ""
    key: str = ""
    expires: float | None = None


class Issuer(Protocol):
    """An exec plugin or an OIDC provider. Its `str` names it in messages."""

    may_prompt: ClassVar[bool]

    async def issue(self, on_terminal: bool) -> Grant: ...


class Profile(_Secret, frozen=True):
    """`origin` says where the cluster and the user were found."""

    origin: str
    server: str
    authority: Material = Material()
    verify: bool = True
    server_name: str | None = None
    proxy: str | None = None
    certificate: Material = Material()
    key: Material = Material()
    token: Material = Material()
    headers: tuple[tuple[str, str], ...] = ()
    issuer: Issuer | None = None
    context: str = ""
    # The one that the context names, if any.
    namespace: str = ""
