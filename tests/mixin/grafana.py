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

# The values of a table's status rows, and of a stat that has not seen everything.
UNSEEN_ROW, NONE_ROW, UNSEEN_STAT = 1e15, 1e14, -1


def interpolated(query, **selection):
    """The query as Grafana sends it, with All selected unless a variable is given."""
    variables = DASHBOARDS["controllers"]["templating"]["list"]
    values = {variable["name"]: variable["allValue"] for variable in variables if "allValue" in variable}
    values |= {"__rate_interval": "2m", "__range": "1h", **selection}
    return re.sub(r"\$([a-z_]+)", lambda match: values[match[1]], query)


def first_query(panel_name, **selection):
    return interpolated(PANELS[panel_name]["targets"][0]["expr"], **selection)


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
