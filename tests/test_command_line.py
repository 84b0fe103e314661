import subprocess
import sys

import pytest

from kube_vitals import __version__, cli, flags
from kube_vitals.model import text
from kube_vitals.model.resources import ResourceType, ServedType
from kube_vitals.outputs.selection import is_called
from kube_vitals.settings import Address, Settings
from kube_vitals.subjects.controllers.workloads import WorkloadId


def settings(*arguments):
    return flags.settings_of(vars(flags.parser().parse_args(["serve", *arguments])))


@pytest.fixture
def main(monkeypatch, capsys):
    monkeypatch.setattr(cli.logs, "configure", lambda *_: None)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["kube-vitals", *arguments])
        with pytest.raises(SystemExit) as ended:
            cli.main()
        return ended.value.code, *capsys.readouterr()

    return run


def test_no_flags_give_the_defaults():
    assert settings() == Settings(owner_labels={"team": "team"})


def test_lists_repeat_or_take_commas():
    given = settings("--namespaces=a, b", "--namespaces", "c,a", "--informer.expect=routes.net.example.com")
    assert given.scope.namespaces == ("a", "b", "c")
    assert given.expected_types == (ResourceType("net.example.com", "routes"),)


def test_thresholds_take_the_mixins_spelling():
    given = settings("--threshold=LeaderFlapping.window=2d", "--threshold=ResourceLarge.bytes=2.5e+08")
    assert given.thresholds == {"LeaderFlapping.window": 2 * 86400, "ResourceLarge.bytes": 250_000_000}


def test_durations_and_addresses():
    given = settings(
        "--lease.abandoned-after=1h30m", "--apiserver-metrics.interval=500ms", "--web.listen-address=[::1]:9"
    )
    assert (given.abandoned_after, given.apiserver_metrics_interval) == (5400, 0.5)
    assert given.web.listen_address == Address("::1", 9)


@pytest.mark.parametrize(
    ("arguments", "selected"),
    [
        ([], {"pods", "nodes", "deployments.apps"}),
        (["--resources.include=*"], {"pods", "nodes", "deployments.apps"}),
        (["--resources.include=events,*.apps"], {"events", "deployments.apps"}),
        (["--resources.exclude=*.*"], {"pods", "nodes"}),
        (["--namespaces=a"], {"pods", "deployments.apps"}),
    ],
)
def test_type_selection(arguments, selected):
    names = ("pods", "nodes", "events", "events.events.k8s.io", "deployments.apps")
    scope = settings(*arguments).scope
    assert {
        name for name in names if scope.selects(ServedType(ResourceType.parse(name), "v1", name != "nodes"))
    } == selected


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "COMMAND"),
        (["serve", "--no-such-flag"], "--no-such-flag"),
        (["serve", "--threshold=Flapping=3"], "there are "),
        (["serve", "--threshold=LeaseRenewSlow.durationShare=10"], "a share from 0 to 1"),
        (["serve", "--threshold=LeaderFlapping.restarts=many"], "takes a number"),
        (["serve", "--threshold=LeaderFlapping.window=4"], "is not a duration"),
        (["serve", "--lease.abandoned-after=24"], "'24' is not a duration"),
        (["serve", "--apiserver-metrics.interval=0s"], "longer than 0"),
        (["serve", "--web.listen-address=8080"], "not an address"),
        (["serve", "--web.telemetry-path=/healthz"], "taken by another route"),
        (["serve", "--lease.required=leader"], "NAMESPACE/NAME"),
        (["serve", "--namespaces=a", "--lease.required=b/leader"], "outside --namespaces"),
        (["serve", "--namespaces=../x"], "not a namespace's name"),
        (["serve", "--informer.expect=Deployment"], "not a type"),
        (["serve", "--no-collector.webhooks", "--webhook.probe-tls"], "no effect"),
        (["serve", "--kubeconfig=/no/such/file"], "/no/such/file"),
        (["check", "-o", "wide"], "invalid choice"),
        (["check", "--as-group=devs"], "needs --as"),
        (["check", "-n", "Shop!"], "not a namespace's name"),
    ],
)
def test_a_wrong_flag_is_one_line_that_names_the_cause(main, arguments, cause):
    status, out, err = main(*arguments)
    assert (status, out, len(err.splitlines())) == (2, "", 1)
    assert cause in err


@pytest.mark.parametrize("spelling", ["--version", "version"])
def test_version(main, spelling):
    assert main(spelling) == (0, f"kube-vitals {__version__}\n", "")


def test_bash_completes_commands_and_flags(main):
    _, script, _ = main("completion", "bash")
    complete = "$(complete -p kube-vitals | awk '{print $(NF-1)}')"
    for words, expected in (("contr", "controllers"), ("check --excl", "--exclude")):
        typed = (
            f'COMP_WORDS=(kube-vitals {words}); COMP_CWORD={len(words.split())}; {complete}; echo "${{COMPREPLY[@]}}"'
        )
        assert subprocess.check_output(["bash", "-c", f"{script}\n{typed}"], text=True).split() == [expected]


@pytest.mark.parametrize(
    ("wanted", "namespace", "fits"),
    [
        ("acme", "", True),
        ("deploy/acme", "ops", True),
        ("deployments.apps/acme", "", True),
        ("ops/acme", "", True),
        (None, "ops", True),
        ("sts/acme", "", False),
        ("acme", "shop", False),
        ("acm", "", False),
    ],
)
def test_a_controller_is_named_as_in_kubectl(wanted, namespace, fits):
    assert is_called(WorkloadId(namespace="ops", kind="Deployment", name="acme"), wanted, namespace) == fits


@pytest.mark.parametrize(
    ("seconds", "written"),
    [(0.254, "0.25s"), (15.52, "15.5s"), (59.7, "1m"), (310, "5m10s"), (3 * 86400 + 14500, "3d4h")],
)
def test_durations_are_written_in_two_units(seconds, written):
    assert text.duration(seconds) == written
