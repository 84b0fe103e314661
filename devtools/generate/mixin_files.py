"""Write alerts/ and grafana/ from the mixin."""

import json
from pathlib import Path

from lab.mixin import ROOT, alertmanager, dashboards, rules, to_yaml

_GENERATED = "# Generated from mixin/ by `make generate`. See docs/alerts.md.\n"
_NO_RECEIVERS = "# The receivers are empty: nothing is delivered until you fill them in.\n"


def generated_files() -> dict[Path, str]:
    rule_file = rules()
    resource = {
        "apiVersion": "monitoring.coreos.com/v1",
        "kind": "PrometheusRule",
        "metadata": {"name": "kube-vitals", "labels": {"app.kubernetes.io/name": "kube-vitals"}},
        "spec": rule_file,
    }
    return {
        ROOT / "alerts/rules.yaml": _GENERATED + to_yaml(rule_file),
        ROOT / "alerts/prometheusrule.yaml": _GENERATED + to_yaml(resource),
        ROOT / "alerts/alertmanager.yaml": _GENERATED + _NO_RECEIVERS + to_yaml(alertmanager()),
        **{ROOT / "grafana" / name: json.dumps(board, indent=2) + "\n" for name, board in dashboards().items()},
    }


def write() -> None:
    files = generated_files()
    for stale in set((ROOT / "grafana").glob("*.json")) - set(files):
        stale.unlink()
    for path, text in files.items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
