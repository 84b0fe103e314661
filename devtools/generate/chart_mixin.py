"""Write what the chart takes from the mixin: rules and dashboards with placeholders, routes, values and schema."""

import json
import re
from pathlib import Path
from typing import Any

import yaml

from kube_vitals.signals.kinds import THRESHOLDS
from lab import mixin
from lab.api import Json

_NOTICE = "# Generated from mixin/ by `make generate`. templates/_mixin.tpl fills in the placeholders.\n"
_MARK = "From here on, this file is generated"
_COMMON = ("enabled", "severity", "for", "keepFiringFor")
_ROUTE_FIELDS = {
    "receiver": "receiver",
    "group_by": "groupBy",
    "group_wait": "groupWait",
    "group_interval": "groupInterval",
    "repeat_interval": "repeatInterval",
}


def write(chart: Path) -> None:
    rendered = mixin.evaluate("import 'chart.libsonnet'")
    alerts = {
        name: {key: settings[key] for key in (*_COMMON, *settings)}
        for name, settings in rendered["defaults"]["alerts"].items()
    }
    receivers = rendered["defaults"]["alertmanager"]["receivers"]
    files = chart / "files"
    (files / "rules.yaml").write_text(_NOTICE + mixin.to_yaml({"groups": rendered["groups"]}))
    (files / "routing.yaml").write_text(_NOTICE + _yaml(_routing(rendered["alertmanager"], receivers)))
    (files / "settings.yaml").write_text(_NOTICE + _yaml({"defaults": alerts, "sharedWithFindings": [*THRESHOLDS]}))
    (files / "dashboards").mkdir(exist_ok=True)
    for name, board in rendered["dashboards"].items():
        (files / "dashboards" / name).write_text(json.dumps(board, indent=2) + "\n")
    _replace_end(chart / "values.yaml", yaml.safe_dump({"alerts": alerts}, sort_keys=False))
    _replace_end(chart / "values.schema.json", _schema_end(alerts, [*receivers]))


def _yaml(document: Json) -> str:
    return yaml.safe_dump(json.loads(json.dumps(document)), default_flow_style=None, sort_keys=False, width=200)


def _replace_end(path: Path, end: str) -> None:
    before, mark, rest = path.read_text().partition(_MARK)
    path.write_text(before + mark + rest.splitlines(keepends=True)[0] + end)


def _schema_end(alerts: Json, severities: list[str]) -> str:
    """Only keys and types. The templates check durations and ranges, since they can say what is expected."""

    def schema(key: str, default: Any) -> Json:
        if key == "severity":
            return {"enum": severities}
        if isinstance(default, dict):
            return {"type": "object", "additionalProperties": {"type": "string"}}
        if isinstance(default, list):
            return {"type": "array", "items": {"type": "string"}}
        return {"$ref": "#/definitions/" + {bool: "switch", str: "text"}.get(type(default), "number")}

    closed = '"type": "object", "additionalProperties": false, "properties": {\n'
    entries = ",\n".join(
        f'        "{name}": {{{closed}'
        + ",\n".join(f'          "{key}": {json.dumps(schema(key, value))}' for key, value in settings.items())
        + "\n        }}"
        for name, settings in alerts.items()
    )
    return f"      , {closed}{entries}\n      }}\n    }}\n  }}\n}}\n"


def _routing(by_severity: Json, receivers: Json) -> Json:
    """In an AlertmanagerConfig's words. The chart gives each alert the route that its severity calls for."""
    config = by_severity["warning"]
    (parent,) = config["route"]["routes"]
    discarding, *_ = parent["routes"]
    return {
        "receivers": receivers,
        "route": _route(parent) | {"routes": [_route(discarding)]},
        "routesBySeverity": {
            severity: [
                {"alerts": re.findall(r"\w+", child["matchers"][0].partition("KubeVitals")[2]), "route": _fields(child)}
                for child in each["route"]["routes"][0]["routes"]
                if child != discarding
            ]
            for severity, each in by_severity.items()
        },
        "inhibitRules": [
            {
                "sourceMatch": [*map(_matcher, rule["source_matchers"])],
                "targetMatch": [*map(_matcher, rule["target_matchers"])],
                "equal": rule["equal"],
            }
            for rule in config["inhibit_rules"]
        ],
    }


def _fields(route: Json) -> Json:
    return {_ROUTE_FIELDS[key]: value for key, value in route.items() if key not in ("matchers", "routes")}


def _route(route: Json) -> Json:
    return {"matchers": [*map(_matcher, route["matchers"])], **_fields(route)}


def _matcher(text: str) -> Json:
    name, operator, value = re.split("(=~|!~|!=|=)", text, maxsplit=1)
    return {"name": name, "matchType": operator, "value": json.loads(value)}
