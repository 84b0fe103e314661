"""The shipped dashboards, and as much of Grafana as it takes to check them."""

import enum
import json
import re
import types
import typing

from lab import mixin

DASHBOARDS = {
    path.stem.removeprefix("kube-vitals-"): json.loads(path.read_text())
    for path in sorted((mixin.ROOT / "grafana").glob("*.json"))
}


def panels_of(boards):
    return {f"{b['uid'].removeprefix('kube-vitals-')}/{p['title']}": p for b in boards.values() for p in b["panels"]}


PANELS = panels_of(DASHBOARDS)


def interpolated(query, **selection):
    """The query as Grafana sends it, with All selected unless a variable is given."""
    variables = [variable for board in DASHBOARDS.values() for variable in board["templating"]["list"]]
    values = {variable["name"]: variable["allValue"] for variable in variables if "allValue" in variable}
    values |= {"__rate_interval": "2m", "__range": "1h", **selection}
    return re.sub(r"\$([a-z_]+)", lambda match: values[match[1]], query)


def shown(panel, answers):
    """A table's rows as Grafana draws them from its queries' answers: merged, renamed, sorted and mapped to text."""
    names = panel["transformations"][-1]["options"]["renameByName"]
    blank = {key: "" for labels, _ in answers[0] for key in labels}
    rows = [blank | labels | {"Value": value} for labels, value in answers[0]]
    for target, answer in zip(panel["targets"][1:], answers[1:], strict=True):
        for labels, value in answer:
            same = [row for row in rows if all(row[key] == labels[key] for key in row.keys() & labels.keys())]
            assert same, f"{panel['title']}: Grafana would make a row of its own from {labels}"
            assert labels.keys() <= names.keys(), f"{panel['title']}: a column without a title in {labels}"
            for row in same:
                row |= labels | {f"Value #{target['refId']}": value}
    rows = [{names[key]: value for key, value in row.items() if key in names and value != ""} for row in rows]
    for order in reversed(panel["options"]["sortBy"]):
        rows.sort(key=lambda row: row.get(order["displayName"], 0), reverse=order["desc"])
    mappings = {
        override["matcher"]["options"]: entry["value"]
        for override in panel["fieldConfig"]["overrides"]
        for entry in override["properties"]
        if entry["id"] == "mappings"
    }
    return [{title: mapped(value, mappings.get(title, [])) for title, value in row.items()} for row in rows]


def mapped(value, mappings):
    key = str(int(value)) if isinstance(value, float) and value.is_integer() else value
    return next((mapping["options"][key]["text"] for mapping in mappings if key in mapping["options"]), value)


def violations(value, model, path="$"):
    """Where JSON does not fit a type of Grafana's SDK, whose own decoding checks nothing."""
    origin, arguments = typing.get_origin(model), typing.get_args(model)
    if origin in (typing.Union, types.UnionType):
        options = [option for option in arguments if value is None or option is not type(None)]
        return min((violations(value, option, path) for option in options), key=len)
    if origin is list and isinstance(value, list):
        return [found for i, item in enumerate(value) for found in violations(item, arguments[0], f"{path}[{i}]")]
    if origin is dict and isinstance(value, dict):
        return [found for key, item in value.items() for found in violations(item, arguments[1], f"{path}.{key}")]
    if origin is None and hasattr(model, "from_json") and isinstance(value, dict):
        return _field_violations(value, model, path)
    return [] if _is_plain(value, model) else [f"{path}: {value!r:.60} is no {model}"]


def _is_plain(value, model):
    if typing.get_origin(model):
        return typing.get_origin(model) is typing.Literal and value in typing.get_args(model)
    if issubclass(model, enum.Enum):
        return value in [member.value for member in model]
    return model is object or type(value) is model or (model is float and type(value) is int)


def _field_violations(value, model, path):
    fields = typing.get_type_hints(model)
    found = []
    for key, item in value.items():
        name = re.sub("[A-Z]", lambda capital: "_" + capital[0].lower(), key)
        hint = fields.get(name) or fields.get(name + "_val")
        found += violations(item, hint, f"{path}.{key}") if hint else [f"{path}.{key}: not a field of {model.__name__}"]
    return found
