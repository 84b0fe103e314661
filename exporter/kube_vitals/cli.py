"""The entry point. Each command imports only what it needs, which keeps --help quick and the exporter small."""

import asyncio
import gc
import io
import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import replace
from functools import partial
from typing import Any

from kube_vitals import __version__, event_loop, flags, logs
from kube_vitals.impact.flags import question_of
from kube_vitals.model.errors import UsageError
from kube_vitals.model.text import printable
from kube_vitals.settings import Settings


class _HeldOutput(io.StringIO):
    """Collects what a command prints, so that one place deals with an output that cannot be written."""

    def isatty(self) -> bool:
        return os.isatty(1)


def main() -> None:
    try:
        with redirect_stdout(_HeldOutput()) as output:
            status = _run_command()
        _write(output.getvalue())
    except UsageError as error:
        with suppress(OSError):
            print(f"kube-vitals: {printable(str(error))}", file=sys.stderr)
        status = 2
    except KeyboardInterrupt:
        status = 130
    except BrokenPipeError:  # as with `| head`
        status = 141
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:  # Python would try again as it exits, and change the status
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    sys.exit(status)


def _run_command() -> int:
    try:
        name = "kubectl vitals" if sys.argv[0].endswith("kubectl-vitals") else "kube-vitals"
        given = vars(flags.parser(name).parse_args())
    except SystemExit as ended:  # after --help, --version or a wrong flag
        return int(ended.code or 0)
    logs.configure(given.get("log.level", "error"), given.get("log.format", "logfmt"))
    if given.get("output") == "yaml" and given["command"] != "rbac":
        return _as_yaml(given)
    return _COMMANDS[given["command"]](given)


def _as_yaml(given: dict[str, Any]) -> int:
    import yaml

    with redirect_stdout(_HeldOutput()) as as_json:
        status = _COMMANDS[given["command"]](given | {"output": "json"})
    yaml.safe_dump(json.loads(as_json.getvalue()), sys.stdout, sort_keys=False)
    return status


def _write(output: str) -> None:
    if not output:
        return
    if not sys.stdout:
        raise UsageError("cannot write the output: standard output is closed")
    try:
        sys.stdout.buffer.write(output.encode(sys.stdout.encoding, "replace"))
        sys.stdout.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        raise UsageError(f"cannot write the output: {error.strerror}") from None


@contextmanager
def _importing() -> Iterator[None]:
    """What is imported stays, so the garbage collector need not walk it, now or later."""
    gc.disable()
    yield
    gc.freeze()
    gc.enable()


def _serve(given: dict[str, Any]) -> int:
    settings = flags.settings_of(given)
    with _importing():
        from kube_vitals import app

    event_loop.run(app.serve(settings))
    return 0


def _check(given: dict[str, Any]) -> int:
    settings = flags.settings_of(given)
    with _importing():
        from kube_vitals import app
        from kube_vitals.outputs import progress, report_json, terminal
        from kube_vitals.outputs.selection import Selection

    with progress.display() as show_progress:
        report = asyncio.run(app.check(settings, given["duration"], show_progress))
    selection = Selection(
        tuple(given["incident"]), given["severity"] or "", flags.namespace_of(given), excluded=tuple(given["exclude"])
    )
    chosen = selection.narrow(report)
    for sentence in selection.unmatched(report):
        print(printable(sentence), file=sys.stdout if given["output"] == "text" else sys.stderr)
    if given["output"] == "json":
        sys.stdout.write(report_json.render(chosen))
    else:
        terminal.print_report(chosen, whole=given["all"], filtered_out=len(report.incidents) - len(chosen.incidents))
    return 1 if chosen.findings else 2 if report.blind else 0


def _controllers(given: dict[str, Any]) -> int:
    settings = flags.settings_of(given)
    if "controllers" not in settings.collectors:
        raise UsageError("--no-collector.controllers leaves this command nothing to show")
    with _importing():
        from kube_vitals import app
        from kube_vitals.outputs import progress
        from kube_vitals.outputs.controllers import Overview

    with progress.display() as show_progress:
        overview = asyncio.run(
            app.look(
                settings,
                given["duration"],
                show_progress,
                partial(Overview, only=given["workload"], namespace=flags.namespace_of(given)),
                count_finalizers=True,
            )
        )
    sys.stdout.write(overview.json() if given["output"] == "json" else overview.text())
    return 2 if overview.blind else 0


def _impact(given: dict[str, Any]) -> int:
    question = question_of(given)
    with _importing():
        from kube_vitals import app
        from kube_vitals.engine.commands import Kubectl
        from kube_vitals.impact.watch.answering import settings_for
        from kube_vitals.outputs import impact, progress

    settings = replace(settings_for(given["kubeconfig"], given["context"]), acting_as=flags.identity_of(given))
    with progress.display() as show_progress:
        answer = asyncio.run(app.impact(settings, question, show_progress))
    sys.stdout.write((impact.as_json if given["output"] == "json" else impact.as_text)(answer, Kubectl(settings)))
    return answer.status


def _audit(given: dict[str, Any]) -> int:
    from kube_vitals.outputs import audit_report
    from kube_vitals.subjects.audit.watch.saved import read_files

    audit_report.print_report(read_files(given["files"]), given["output"])
    return 0


def _rbac(given: dict[str, Any]) -> int:
    with _importing():
        from kube_vitals import app
        from kube_vitals.outputs import rbac

    discovery = asyncio.run(app.discover(Settings(given["kubeconfig"], given["context"], flags.identity_of(given))))
    sys.stdout.write(rbac.render(discovery, given["output"]))
    return 0


def _version(_: dict[str, Any]) -> int:
    print(f"kube-vitals {__version__}")
    return 0


def _completion(given: dict[str, Any]) -> int:
    import shtab

    print(shtab.complete(flags.parser(), given["shell"]))
    return 0


_COMMANDS = {
    "version": _version,
    "completion": _completion,
    "serve": _serve,
    "check": _check,
    "controllers": _controllers,
    "impact": _impact,
    "audit": _audit,
    "rbac": _rbac,
}
