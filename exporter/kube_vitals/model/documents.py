"""Configuration files as people save them: YAML or JSON, in UTF-8 or UTF-16, with any line ending.

These files hold secrets, so no error quotes their content.
"""

import io
import json
from contextlib import suppress
from typing import TypeVar

import msgspec
import msgspec.inspect

T = TypeVar("T")


def decode_text(content: bytes) -> str:
    return io.TextIOWrapper(io.BytesIO(content), json.detect_encoding(content), "replace").read()


def parse_document(content: bytes, shape: type[T]) -> T:
    """Raises ValueError with one line that says where the fault is."""
    text = decode_text(content)
    try:
        document = json.loads(text)  # YAML would refuse JSON that is indented with tabs
    except ValueError:
        document = _parse_yaml(text)
    if not isinstance(document, dict | None):
        raise ValueError("expected a YAML or JSON mapping at the top level")
    try:
        return msgspec.convert(_as_go_reads(document or {}, msgspec.inspect.type_info(shape)), shape)
    except msgspec.ValidationError as error:
        raise ValueError(str(error).replace("`$.", "`")) from None


def _parse_yaml(text: str) -> object:
    import yaml

    class Loader(yaml.SafeLoader):
        def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict:  # type: ignore[type-arg]
            seen = set()
            for key, _ in node.value:
                if isinstance(key, yaml.ScalarNode):
                    if key.value in seen:
                        raise ValueError(f"line {key.start_mark.line + 1}: the key {key.value!r} is given twice")
                    seen.add(key.value)
            return super().construct_mapping(node, deep)

    Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)
    try:
        documents = [document for document in yaml.load_all(text, Loader) if document is not None]
    except yaml.YAMLError as error:
        raise ValueError(_locate(error, text)) from None
    if len(documents) > 1:
        raise ValueError("it holds several YAML documents; expected one")
    return documents[0] if documents else None


def _locate(error: Exception, text: str) -> str:
    position = getattr(error, "position", None)
    with suppress(AttributeError):
        position = error.problem_mark.index  # type: ignore[attr-defined]
    if position is None:
        return "not valid YAML or JSON"
    line, column = text.count("\n", 0, position) + 1, position - text.rfind("\n", 0, position)
    hint = "; YAML allows no tab there" if text[position : position + 1] == "\t" else ""
    if "\u00a0" in text:
        hint += "; the file holds no-break spaces, as text copied from a web page may"
    return f"not valid YAML or JSON at line {line}, column {column}{hint}"


def _as_go_reads(value: object, shape: msgspec.inspect.Type) -> object:
    """A known key with no value counts as absent. Any other key stays, so that it can still be refused."""
    if isinstance(shape, msgspec.inspect.UnionType):
        shape = shape.types[0]  # of `X | None`
    if isinstance(shape, msgspec.inspect.StructType) and isinstance(value, dict):
        known = {field.encode_name: field.type for field in shape.fields}
        return {
            str(key): _as_go_reads(item, known[key]) if key in known else item
            for key, item in value.items()
            if item is not None or key not in known
        }
    if isinstance(shape, msgspec.inspect.DictType) and isinstance(value, dict):
        return {str(key): _as_go_reads(item, shape.value_type) for key, item in value.items()}
    if isinstance(shape, msgspec.inspect.ListType) and isinstance(value, list):
        return [_as_go_reads(item, shape.item_type) for item in value]
    return "" if value is None and isinstance(shape, msgspec.inspect.StrType) else value
