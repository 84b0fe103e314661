"""The command line, and the settings that it gives."""

import argparse
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn, TypeVar

from kube_vitals import __version__, logs
from kube_vitals.impact import flags as impact_flags
from kube_vitals.model.errors import UsageError
from kube_vitals.model.resources import DNS_LABEL, Identity, ResourceType
from kube_vitals.model.text import parse_duration
from kube_vitals.settings import COLLECTORS, Address, AuditSettings, Scope, Settings, WebSettings

T = TypeVar("T")


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)
        self.add_argument("--version", action="version", version=f"kube-vitals {__version__}")

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see {self.prog} --help)")


def _checked(convert: Callable[[str], T]) -> Callable[[str], T]:
    """argparse shows the text of its own error type only."""

    def checked(value: str) -> T:
        try:
            return convert(value)
        except ValueError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return checked


def _matching(pattern: str, form: str) -> Callable[[str], str]:
    def matching(value: str) -> str:
        if not re.fullmatch(pattern, value):
            raise argparse.ArgumentTypeError(f"{value!r} is not {form}")
        return value

    return matching


def _interval(value: str) -> float:
    if not (seconds := parse_duration(value)):
        raise ValueError("an interval must be longer than 0")
    return seconds


def _threshold(given: str) -> tuple[str, float]:
    from kube_vitals.assembly import THRESHOLDS

    name, _, value = given.partition("=")
    if name not in THRESHOLDS:
        raise ValueError(f"{name!r} is no threshold; there are {', '.join(THRESHOLDS)}")
    unit = THRESHOLDS[name].unit
    if unit == "seconds":
        return name, parse_duration(value)
    if not re.fullmatch(r"\d*\.?\d+(e[-+]?\d{1,2})?", value) or (unit == "share" and float(value) > 1):
        raise ValueError(f"{name} takes {'a share from 0 to 1' if unit == 'share' else 'a number'}, not {value!r}")
    return name, float(value)


def _owner_labels(given: str) -> dict[str, str]:
    from kube_vitals.engine.findings import AlertSubject, AlertText

    taken = {*AlertSubject._fields, *AlertText._fields, "incident", "alertname", "severity", "job", "instance"}
    labels: dict[str, str] = {}
    for key in filter(None, map(str.strip, given.split(","))):
        name = re.sub(r"\W", "_", key)
        if not re.fullmatch(r"[A-Za-z][-\w./]*", key, re.ASCII):
            raise UsageError(f"--owner-labels: {key!r} is not a label's key that begins with a letter")
        if name in taken or labels.setdefault(name, key) != key:
            raise UsageError(f"--owner-labels: alerts already have a label called {name}")
    return labels


def _list_of(pattern: str, form: str) -> dict[str, Any]:
    """A flag that repeats, or takes commas."""
    check = _matching(pattern, form)
    return {
        "action": "extend",
        "default": [],
        "type": lambda value: [check(part.strip()) for part in value.split(",") if part.strip()],
    }


_DURATION: dict[str, Any] = {"type": _checked(parse_duration), "metavar": "DURATION"}
_INTERVAL: dict[str, Any] = {"type": _checked(_interval), "metavar": "DURATION"}
_ADDRESS: dict[str, Any] = {"type": _checked(Address.parse), "metavar": "HOST:PORT"}
_FILE: dict[str, Any] = {"type": Path, "metavar": "FILE"}
_TYPES: dict[str, Any] = _list_of(r"[a-z0-9][a-z0-9.-]*", "a type such as secrets or deployments.apps") | {
    "metavar": "RESOURCE.GROUP"
}
_GLOBS: dict[str, Any] = _list_of(r"[a-z0-9.*?\[\]!-]+", "a pattern such as secrets or *.apps") | {"metavar": "GLOB"}


def parser(name: str = "kube-vitals") -> argparse.ArgumentParser:
    top = _Parser(
        prog=name,
        description="Measures, read-only, how Kubernetes controllers fail quietly: "
        "informers, leader leases, webhooks and finalizers.",
    )
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, epilog: str = "") -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary, epilog=epilog)

    syntax = "Durations are written 30s, 5m or 1h30m. List flags repeat, or take commas."
    serve = command("serve", "Run the Prometheus exporter.", syntax)
    _add_cluster_flags(serve)
    _add_signal_flags(serve, metrics_interval="30s")
    _add_serving_flags(serve)
    _add_log_flags(serve, "info")

    exits = (
        "Exits 1 with findings; else 2 if a whole input was unreadable; else 0. "
        "Findings that a filter leaves out do not count."
    )
    check = command("check", "Look once, and print findings with their causes.", f"{exits} {syntax}")
    check.add_argument("--duration", **_DURATION, default="20s", help="how long to watch (%(default)s)")
    _add_output_flag(check, "text", "json")
    add = check.add_argument_group("what to show").add_argument
    add("--all", action="store_true", help="print everything, rather than at most 150 lines")
    add(
        "--incident",
        action="append",
        default=[],
        type=_matching(r"(?s).+", "an incident's name"),
        metavar="NAME",
        help="only this incident, by name or by a glob such as 'leases/*'; may be repeated",
    )
    add(
        "--exclude",
        action="append",
        default=[],
        type=_matching(r"(?s).+", "an incident's name"),
        metavar="INCIDENT",
        help="leave this incident out, by name or by a glob; may be repeated",
    )
    _add_namespace_flags(add, "only incidents that touch this namespace, with their causes wherever those lie")
    add("--severity", choices=("critical", "warning", "info"), help="only incidents that are at least this grave")
    _add_cluster_flags(check)
    _add_signal_flags(check, metrics_interval="5s")
    _add_log_flags(check, "error")

    controllers = command("controllers", "Print each controller, its state and what it owns.", syntax)
    controllers.add_argument(
        "workload",
        nargs="?",
        type=_matching(r"([^/\s]+/)?[^/\s]+", "NAME, KIND/NAME or NAMESPACE/NAME"),
        metavar="NAME",
        help="only this one, in detail; also written KIND/NAME, as in deploy/NAME, or NAMESPACE/NAME",
    )
    _add_namespace_flags(controllers.add_argument, "only the controllers in this namespace")
    controllers.add_argument("--duration", **_DURATION, default="3s", help="how long to watch (%(default)s)")
    _add_output_flag(controllers, "text", "json")
    _add_cluster_flags(controllers)
    _add_signal_flags(controllers, metrics_interval="5s")
    _add_log_flags(controllers, "error")

    impact = command("impact", impact_flags.SUMMARY, impact_flags.EPILOG)
    impact_flags.add_arguments(impact)
    _add_output_flag(impact, "text", "json")
    _add_cluster_flags(impact)
    _add_log_flags(impact, "error")

    audit = command("audit", "Report informer syncs, lease renewals and webhook errors from saved audit logs.")
    audit.add_argument("files", nargs="+", metavar="FILE", help="plain or gzip; - is standard input")
    _add_output_flag(audit, "text", "json")
    _add_log_flags(audit, "warn")

    rbac = command("rbac", "Print a read-only ClusterRole, or chart values, for this cluster's API groups.")
    _add_output_flag(rbac, "role", "values")
    _add_cluster_flags(rbac)
    _add_log_flags(rbac, "warn")

    command("version", "Print the version.")
    completion = command(
        "completion", "Print a shell's completion script.", "Use it as: source <(kube-vitals completion bash)"
    )
    completion.add_argument("shell", choices=("bash", "zsh", "fish"), help="the shell")
    return top


def _add_output_flag(command: argparse.ArgumentParser, *forms: str) -> None:
    command.add_argument(
        "-o", "--output", choices=[*forms, "yaml"], default=forms[0], help="the form of the output (%(default)s)"
    )


def _add_namespace_flags(add: Callable[..., object], meaning: str) -> None:
    add("-n", "--namespace", type=_matching(DNS_LABEL.pattern, "a namespace's name"), metavar="NAME", help=meaning)
    add("-A", "--all-namespaces", action="store_true", help="every namespace, as without --namespace")


def _add_cluster_flags(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("cluster").add_argument
    add("--kubeconfig", metavar="FILE", help="($KUBECONFIG, then in-cluster, then ~/.kube/config)")
    add("--context", metavar="NAME", help="the kubeconfig context (the current one)")
    add("--as", type=_matching(r"[ -~]+", "a user's name"), metavar="USER", help="the user to impersonate")
    add(
        "--as-group",
        action="append",
        type=_matching(r"[ -~]+", "a group's name"),
        metavar="GROUP",
        help="a group of that user; may be repeated",
    )


def _add_log_flags(command: argparse.ArgumentParser, level: str) -> None:
    add = command.add_argument_group("logging").add_argument
    add("--log.level", choices=logs.LEVELS, default=level, help="the least level to log (%(default)s)")
    add("--log.format", choices=("logfmt", "json"), default="logfmt", help="the form of log lines (%(default)s)")


def _add_signal_flags(command: argparse.ArgumentParser, metrics_interval: str) -> None:
    add = command.add_argument_group("what to watch").add_argument
    for name in COLLECTORS:
        add(f"--no-collector.{name}", action="store_true", help=f"switch {name} off")
    add(
        "--namespaces",
        **_list_of(DNS_LABEL.pattern, "a namespace's name"),
        metavar="NAME",
        help="only these, and no cluster-scoped type (all)",
    )
    add("--resources.include", **_GLOBS, help="types to watch, as resource.group; core types bare (all but events)")
    add("--resources.exclude", **_GLOBS, help="types not to watch (none)")
    add(
        "--apiserver-metrics.interval",
        **_INTERVAL,
        default=metrics_interval,
        help="how often to read the API server's /metrics (%(default)s)",
    )
    add("--no-apiserver-metrics", action="store_true", help="do without webhook call counters and size estimates")
    add(
        "--inflight.interval",
        **_INTERVAL,
        default="2s",
        help="how often to read the API server's requests in flight, while no controller loads (%(default)s)",
    )
    add("--no-inflight", action="store_true", help="do without timing controllers' informers by their requests")
    add(
        "--controller.read-logs",
        action="store_true",
        help="look for known failures in the last log lines of a controller that crashed",
    )
    add = command.add_argument_group("verdicts").add_argument
    add(
        "--lease.required",
        **_list_of(r"[^/\s]+/[^/\s]+", "NAMESPACE/NAME"),
        metavar="NAMESPACE/NAME",
        help="globs of leases that must be held (the controller manager's and the scheduler's, where they exist)",
    )
    add(
        "--lease.abandoned-after",
        **_INTERVAL,
        default="24h",
        help="when a lease that nobody renews, and no workload wants, is a leftover (%(default)s)",
    )
    add("--informer.expect", **_TYPES, help="types that must be served and listable")
    add("--informer.probe", **_TYPES, help="types to time with a full list, as a controller would make it")
    add("--informer.probe-interval", **_INTERVAL, default="15m", help="how often to probe (%(default)s)")
    add("--webhook.probe-tls", action="store_true", help="verify each webhook Service's certificate by a handshake")
    add(
        "--stuck-after",
        **_DURATION,
        default="5m",
        help="how overdue a deletion must be to be a finding; metrics ignore it (%(default)s)",
    )
    add(
        "--threshold",
        action="append",
        default=[],
        type=_checked(_threshold),
        metavar="ALERT.SETTING=VALUE",
        help="a threshold of a finding and its alert, such as WebhookBlocking.errorShare=0.8",
    )


def _add_serving_flags(command: argparse.ArgumentParser) -> None:
    command.add_argument_group("alerts").add_argument(
        "--owner-labels",
        action="append",
        metavar="KEY",
        help="labels that an alert takes from its workload, or else from its namespace; '' for none (team)",
    )
    add = command.add_argument_group("web").add_argument
    add(
        "--web.listen-address",
        **_ADDRESS,
        default=":8080",
        help="where the metrics and the status page are served (%(default)s)",
    )
    add(
        "--web.telemetry-path",
        type=_matching(r"/[\w./~-]*", "a path such as /metrics"),
        default="/metrics",
        metavar="PATH",
        help="where the metrics are (%(default)s)",
    )
    add("--web.config.file", **_FILE, help="TLS and basic auth, in the exporter-toolkit's format")
    add = command.add_argument_group("audit stream").add_argument
    add("--audit.listen-address", **_ADDRESS, help="accept POST /audit here")
    add("--audit.token-file", **_FILE, help="the bearer token that senders must show")
    add("--audit.web.config.file", **_FILE, help="TLS and client certificates for that listener")
    add("--audit.log-path", **_FILE, help="follow this audit log")


def identity_of(flags: dict[str, Any]) -> Identity | None:
    if flags["as_group"] and not flags["as"]:
        raise UsageError("--as-group needs --as")
    return Identity(flags["as"], tuple(flags["as_group"] or ())) if flags["as"] else None


def namespace_of(flags: dict[str, Any]) -> str:
    """Empty for all of them."""
    return "" if flags["all_namespaces"] else flags["namespace"] or ""


def settings_of(flags: dict[str, Any]) -> Settings:
    """`flags` is what `serve`, `check` or `controllers` parsed."""

    def types(flag: str) -> tuple[ResourceType, ...]:
        return tuple(map(ResourceType.parse, dict.fromkeys(flags[flag])))

    scope = Scope(
        tuple(dict.fromkeys(flags["namespaces"])), tuple(flags["resources.include"]), tuple(flags["resources.exclude"])
    )
    serves = flags["command"] == "serve"
    audit = [flags.get(f"audit.{name}") for name in ("listen_address", "token_file", "web.config.file", "log_path")]
    settings = Settings(
        kubeconfig=flags["kubeconfig"],
        context=flags["context"],
        acting_as=identity_of(flags),
        collectors=frozenset(name for name in COLLECTORS if not flags[f"no_collector.{name}"]),
        scope=scope,
        apiserver_metrics_interval=None if flags["no_apiserver_metrics"] else flags["apiserver_metrics.interval"],
        required_leases=tuple(flags["lease.required"]),
        abandoned_after=flags["lease.abandoned_after"],
        expected_types=types("informer.expect"),
        probed_types=types("informer.probe"),
        probe_interval=flags["informer.probe_interval"],
        probe_webhook_tls=flags["webhook.probe_tls"],
        stuck_after=flags["stuck_after"],
        web=WebSettings(flags["web.listen_address"], flags["web.telemetry_path"], flags["web.config.file"])
        if serves
        else WebSettings(),
        audit=AuditSettings(*audit),
        inflight_interval=None if flags["no_inflight"] else flags["inflight.interval"],
        thresholds=dict(flags["threshold"]),
        read_logs=flags["controller.read_logs"],
        owner_labels=_owner_labels(",".join(flags["owner_labels"] or ["team"])) if serves else {},
    )
    _refuse_contradictions(settings)
    return settings


def _refuse_contradictions(settings: Settings) -> None:
    """A flag that could have no effect would leave its user believing that something is watched."""
    for flag, given, collector in (
        ("--lease.required", settings.required_leases, "leases"),
        ("--informer.expect", settings.expected_types, "informers"),
        ("--informer.probe", settings.probed_types, "informers"),
        ("--webhook.probe-tls", settings.probe_webhook_tls, "webhooks"),
        ("--controller.read-logs", settings.read_logs, "controllers"),
    ):
        if given and collector not in settings.collectors:
            raise UsageError(f"{flag} has no effect with --no-collector.{collector}")
    for lease in settings.required_leases:
        namespace = lease.partition("/")[0]
        if DNS_LABEL.fullmatch(namespace) and not settings.scope.covers(namespace):
            raise UsageError(f"--lease.required {lease} lies outside --namespaces")
    audit = settings.audit
    if (audit.token_file or audit.web_config_file) and not audit.listen_address:
        raise UsageError("--audit.token-file and --audit.web.config.file need --audit.listen-address")
