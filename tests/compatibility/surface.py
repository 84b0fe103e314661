"""What a version offers its users, as lines of `KIND NAME DETAIL`. released.txt holds those of the last release."""

import yaml

from kube_vitals import flags
from kube_vitals.outputs import metrics, web
from lab import mixin


def leaves(value, path=""):
    if isinstance(value, dict) and value:
        for key, item in value.items():
            yield from leaves(item, f"{path}.{key}" if path else key)
    else:
        yield path, value


def commands_and_flags():
    (commands,) = flags.parser()._subparsers._group_actions
    for name, command in commands.choices.items():
        for action in command._actions:
            for flag in action.option_strings or [action.dest]:
                yield f"flag {flag} {name} default={action.default}"
                yield from (f"flag {flag} {name} {choice}" for choice in action.choices or ())


def routes():
    yield from (f"route {path}" for path in web.FIXED_PATHS)


def series():
    yield from (f"metric {metrics.PREFIX}{m.name} {m.kind} {','.join(m.labels)}".rstrip() for m in metrics.ALL)


def rules():
    for rule in (rule for group in mixin.rules()["groups"] for rule in group["rules"]):
        if "alert" in rule:
            yield f"alert {rule['alert']}"
            yield from (f"alert {rule['alert']} label {key}={value}" for key, value in rule["labels"].items())
            yield from (f"alert {rule['alert']} annotation {key}" for key in rule["annotations"])
        else:
            yield f"record {rule['record']}"


def settings():
    yield from (f"config {path} ={value}" for path, value in leaves(mixin.evaluate("mixin._config.kubeVitals")))
    values = yaml.safe_load((mixin.ROOT / "deploy/chart/values.yaml").read_text())
    yield from (f"chart {path} ={value}" for path, value in leaves(values))


def json_keys(world):
    def paths(value, path):
        if isinstance(value, dict):
            for key, item in value.items():
                yield f"json {path}.{key}"
                yield from paths(item, f"{path}.{key}")
        elif isinstance(value, list):
            for item in value:
                yield from paths(item, f"{path}[]")

    world.lock("kube-system/kube-controller-manager", age=7200)
    world.terminating("pods", "shop", "job-1", "batch.kubernetes.io/job-tracking")
    world.cache_of("secrets").sync.synced = False
    return paths(world.report(), "")


def offered(world):
    return {*commands_and_flags(), *routes(), *series(), *rules(), *settings(), *json_keys(world)}
