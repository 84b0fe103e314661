"""What `check` prints, however much is wrong."""

from dataclasses import replace

import pytest
from rich.cells import cell_len
from rich.text import Text

from kube_vitals.assembly import diagnose
from kube_vitals.engine.gaps import Gap
from kube_vitals.outputs import terminal
from kube_vitals.outputs.selection import Selection
from tests.outputs.pages.site import sicken


@pytest.fixture
def printed(capsys):
    def lines(report, **options):
        terminal.print_report(report, **options)
        return Text.from_ansi(capsys.readouterr().out).plain.splitlines()

    return lines


@pytest.mark.parametrize(("width", "filler"), [(120, ""), (120, "x" * 3000), (40, "字" * 250), (80, "a b " * 60)])
def test_a_sick_cluster_takes_at_most_150_lines_and_its_news_comes_first(world, printed, monkeypatch, width, filler):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", str(width))
    sicken(world, name=lambda number: f"{number}{filler}")
    world.lock("ops/new", age=60)
    long = [f"{number}{filler}" for number in range(200)]
    lines = printed(replace(diagnose(world.vitals), notes=long, not_covered=[Gap(each, "", each) for each in long]))
    assert sum(max(1, -(-cell_len(line) // width)) for line in lines) <= 150
    assert "leases/ops/new" in next(line for line in lines if line.startswith("warning"))
    assert {"Incident leases/ops/new", "Notes", "Not covered"} <= set(lines)
    assert "--all" in "".join(lines[-3:])


def test_all_prints_every_finding_note_and_gap(world, printed):
    sicken(world, 100)
    report = diagnose(world.vitals)
    lines = printed(report, whole=True)
    assert sum(line.startswith("WARNING") for line in lines) == len(report.findings) == 100
    assert sum(line.startswith("- ") for line in lines) > len(report.notes) > 0


def test_one_large_incident_is_cut_and_says_how_to_see_the_rest(world, printed):
    for number in range(150):
        world.terminating("configmaps", f"ns-{number}", "cart", "example.com/hold")
    lines = printed(diagnose(world.vitals))
    shown = sum(line.startswith("WARNING") for line in lines)
    assert len(lines) <= 150 and shown > 10
    assert f"… and {150 - shown} more findings: --all --incident finalizers/example.com/hold" in lines


def test_a_small_report_is_whole(world, printed):
    world.lock("ops/a", age=60)
    world.lock("ops/b", age=90)
    report = diagnose(world.vitals)
    assert printed(report) == printed(report, whole=True)


def test_a_filter_that_matches_nothing_does_not_claim_health(world, printed):
    world.lock("ops/a", age=60)
    lines = printed(Selection(severity="critical").narrow(diagnose(world.vitals)), filtered_out=1)
    assert lines[0].startswith("No incident matches the filter.")
    assert lines[1] == "The filter leaves out 1 incident."
