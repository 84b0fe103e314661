"""The objects that a manifest names. It may hold Secrets, so no error quotes it."""

import json
from collections.abc import Iterator
from typing import NamedTuple

from kube_vitals.model.documents import decode_text


class Manifest(NamedTuple):
    group: str
    kind: str
    namespace: str
    name: str


def parse(content: bytes) -> list[Manifest]:
    """Raises ValueError."""
    import yaml  # `serve` never needs it

    text = decode_text(content)
    try:
        try:
            documents = [json.loads(text)]  # YAML would refuse JSON that is indented with tabs
        except ValueError:
            documents = yaml.load_all(text, yaml.CBaseLoader)  # type: ignore[assignment]
        return [found for number, document in enumerate(documents, 1) for found in _named_in(document, number)]
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise ValueError(f"not valid YAML or JSON{f' at line {mark.line + 1}' if mark else ''}") from None
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def _named_in(document: object, number: int) -> Iterator[Manifest]:
    match document:
        case None | "" | "null":
            return
        case {"kind": str(kind), "items": items} if kind.endswith("List"):
            for item in items if isinstance(items, list) else ():
                yield from _named_in(item, number)
        case {"apiVersion": str(version), "kind": str(kind), "metadata": {"name": str(name), **rest}} if name:
            namespace = rest.get("namespace")
            given = namespace if isinstance(namespace, str) and namespace != "null" else ""
            yield Manifest(version.rpartition("/")[0], kind, given, name)
        case _:
            raise ValueError(f"document {number} lacks an apiVersion, a kind or a metadata.name")
