"""Render the mixin, with any settings."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import _gojsonnet
import yaml

from lab.api import Json

ROOT = Path(__file__).resolve().parent.parent
Overrides = Mapping[str, Any]

# Jsonnet sorts keys by name. These come first, in the order in which people read them.
_KEY_ORDER = (
    *("apiVersion", "kind", "metadata", "name", "alert", "record", "expr", "for", "keep_firing_for", "labels"),
    *("summary", "description", "route", "matchers", "receiver", "receivers"),
)


class MixinError(Exception):
    """Jsonnet refused the mixin or its settings."""


def evaluate(expression: str, overrides: Overrides | None = None) -> Any:
    """Evaluate Jsonnet in which `mixin` is the mixin, with `overrides` merged into `_config.kubeVitals`."""
    # Jsonnet would repeat the merge at each use of a setting. The trip through text leaves plain values.
    settings = f"std.parseJson(std.toString(std.mergePatch(super.kubeVitals, {json.dumps(overrides or {})})))"
    program = f"local mixin = (import 'mixin.libsonnet') + {{ _config+:: {{ kubeVitals: {settings} }} }}; {expression}"
    # The Go implementation is six times as fast as the `jsonnet` command. A test holds that the two agree.
    try:
        return json.loads(_gojsonnet.evaluate_snippet("expression", program, jpathdir=[str(ROOT / "mixin")]))
    except RuntimeError as error:
        raise MixinError(str(error)) from None


def rules(overrides: Overrides | None = None) -> Json:
    """A Prometheus rule file."""
    return {"groups": evaluate("mixin.prometheusRules.groups + mixin.prometheusAlerts.groups", overrides)}


def alertmanager(overrides: Overrides | None = None) -> Json:
    config: Json = evaluate("mixin.kubeVitalsAlertmanager", overrides)
    return config


def dashboards(overrides: Overrides | None = None) -> dict[str, Json]:
    """By file name."""
    found: dict[str, Json] = evaluate("mixin.grafanaDashboards", overrides)
    return found


class _ReadableDumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)

    def represent_object(self, mapping: Json) -> yaml.Node:
        keys = sorted(mapping, key=lambda key: _KEY_ORDER.index(key) if key in _KEY_ORDER else len(_KEY_ORDER))
        node = self.represent_mapping("tag:yaml.org,2002:map", [(key, mapping[key]) for key in keys])
        for key, value in node.value:
            if key.value == "group_by":
                value.flow_style = True
            elif key.value in ("expr", "description"):
                value.style = "|"
        return node


_ReadableDumper.add_representer(dict, _ReadableDumper.represent_object)


def to_yaml(document: Json) -> str:
    return yaml.dump(document, Dumper=_ReadableDumper, width=200)
