"""Write what the chart takes from the mixin: rules and dashboards with placeholders, routes and values."""

import json
import re
from pathlib import Path

import yaml

from kube_vitals import flags
from kube_vitals.assembly import THRESHOLDS
from lab import mixin
from lab.api import Json

_NOTICE = "# Generated from mixin/ by `make generate`. templates/_settings.tpl fills in the placeholders.\n"
_MARK = "From here on, this file is generated"
_COMMON = ("enabled", "severity", "for", "keepFiringFor")


def write(chart: Path) -> None:
    rendered = mixin.evaluate("import 'chart.libsonnet'")
    alerts = {
        name: {key: settings[key] for key in (*_COMMON, *settings)}
        for name, settings in rendered["defaults"]["alerts"].items()
    }
    settings = {
        "defaults": alerts,
        "severities": rendered["defaults"]["severities"],
        "exporterThresholds": [*THRESHOLDS],
        "stuckAfter": flags.parser().parse_args(["serve"]).stuck_after,
    }
    (route,) = rendered["alertmanager"]["route"]["routes"]
    routing = {"receivers": rendered["defaults"]["alertmanager"]["receivers"], "route": _route(route)}
    files = chart / "files"
    (files / "rules.yaml").write_text(_NOTICE + mixin.to_yaml({"groups": rendered["groups"]}))
    (files / "routing.yaml").write_text(_NOTICE + _yaml(routing))
    (files / "settings.yaml").write_text(_NOTICE + _yaml(settings))
    (files / "dashboards").mkdir(exist_ok=True)
    for name, board in rendered["dashboards"].items():
        (files / "dashboards" / name).write_text(json.dumps(board, indent=2) + "\n")
    _replace_end(chart / "values.yaml", yaml.safe_dump({"alerts": alerts}, sort_keys=False))


def _yaml(document: Json) -> str:
    return yaml.safe_dump(json.loads(json.dumps(document)), default_flow_style=None, sort_keys=False, width=200)


def _replace_end(path: Path, end: str) -> None:
    before, mark, rest = path.read_text().partition(_MARK)
    path.write_text(before + mark + rest.splitlines(keepends=True)[0] + end)


def _route(route: Json) -> Json:
    """In an AlertmanagerConfig's words."""
    fields = {re.sub("_(.)", lambda found: found[1].upper(), key): value for key, value in route.items()}
    children = {"routes": [*map(_route, route["routes"])]} if "routes" in route else {}
    return fields | children | {"matchers": [*map(_matcher, route["matchers"])]}


def _matcher(text: str) -> Json:
    name, operator, value = re.split("(=~|!~|!=|=)", text, maxsplit=1)
    return {"name": name, "matchType": operator, "value": json.loads(value)}
