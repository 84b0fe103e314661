"""Score kube-vitals on a folder of operators' manifests, with the chart's default role.

It checks the healthy cluster, and then kills each workload: one of every file at a time, and at last all together.
The form of the --expect file is in expected.py.
"""

import argparse
import json
import sys
from itertools import zip_longest
from pathlib import Path

import msgspec

from lab import exporter
from lab.api import Json
from lab.background import Repeater
from lab.zoo import scoring
from lab.zoo.behaviour import Behaviour
from lab.zoo.expected import Expected
from lab.zoo.scoring import Score
from lab.zoo.stage import Stage, staged

_TARGET = 0.95


def main() -> int:
    parser = argparse.ArgumentParser("python -m lab.zoo", description=__doc__)
    parser.add_argument("folder", type=Path, help="each *.yaml file in it installs one operator")
    parser.add_argument("--expect", type=Path, required=True, help="a JSON file of locks and finalizers, with owners")
    arguments = parser.parse_args()
    if not (files := sorted(arguments.folder.glob("*.y*ml"))):
        parser.error(f"{arguments.folder} holds no YAML file")
    try:
        expected = msgspec.json.decode(arguments.expect.read_bytes(), type=Expected)
    except (OSError, ValueError) as error:
        parser.error(f"{arguments.expect}: {error}")
    with staged() as stage:
        rounds = _install(stage, files, expected)
        owners = {lock.workload for lock in expected.locks} | {one.removed_by or "" for one in expected.finalizers}
        if unknown := sorted(owners - stage.workloads.keys() - {""}):
            parser.error(f"{arguments.expect} names workloads that no manifest has: {', '.join(unknown)}")
        return _print(*_score(stage, expected, rounds))


def _install(stage: Stage, files: list[Path], expected: Expected) -> list[set[str]]:
    """Returns the workloads to kill in each round."""
    by_file = []
    for path in files:
        _say(f"Installing {path.name}")
        before = set(stage.workloads)
        stage.install(path, expected.namespaces_for_manifests_that_name_none.get(path.stem, "default"))
        by_file.append(sorted(stage.workloads.keys() - before))
    return [set(filter(None, together)) for together in zip_longest(*by_file)]


def _score(stage: Stage, expected: Expected, rounds: list[set[str]]) -> tuple[Score, Score]:
    behaviour, kubeconfig = Behaviour(stage, expected), stage.exporter_kubeconfig()
    singly, together = Score(), Score()

    def ask(command: str) -> Json:
        result = exporter.run(command, f"--kubeconfig={kubeconfig}", "--duration=3s", "--stuck-after=1s", "-ojson")
        if not result.stdout:
            raise SystemExit(f"kube-vitals {command} failed: {result.stderr}")
        answer: Json = json.loads(result.stdout)
        return answer

    with Repeater(behaviour.renew, 3):
        _say("Checking the healthy cluster")
        healthy, found = ask("check"), ask("controllers")["controllers"]
        singly.notes, singly.false_findings = healthy["notes"], [finding["summary"] for finding in healthy["findings"]]
        mistaken = {"{namespace}/{name}".format_map(one) for one in found} & set(expected.not_controllers)
        singly.false_findings += [f"{name} is taken for a controller" for name in sorted(mistaken)]
        stuck = {}
        for number, finalizer in enumerate(expected.finalizers):
            name = scoring.stuck_name(number)
            stuck[name] = behaviour.add_finalizer(name, finalizer)
            stage.cluster.api.request(stuck[name], "DELETE")
        effects = list(scoring.effects(stage, expected))
        for score, killed in (*((singly, killed) for killed in rounds), (together, set(stage.workloads))):
            _say(f"Killing {len(killed)} of {len(stage.workloads)} workloads")
            for workload in killed:
                behaviour.kill(workload)
            score.add(ask("check"), effects, killed, {name: stage.blockers(path) for name, path in stuck.items()})
            for workload in killed:
                behaviour.revive(workload)
            behaviour.renew()
    return singly, together


def _print(singly: Score, together: Score) -> int:
    _section("Findings when healthy", singly.false_findings)
    _section("Notes when healthy", singly.notes)
    for title, score in (("killed in turn", singly), ("all killed", together)):
        _section(f"Wrong causes, {title}", score.wrong)
        _section(f"Missed, {title}", score.missed)
        print(f"Right root, {title}: {score.right} of {score.right + len(score.missed)} ({score.share:.1%})")
    return int(bool(singly.false_findings or singly.wrong or together.wrong) or singly.share < _TARGET)


def _section(title: str, lines: list[str]) -> None:
    print(f"{title}: {len(lines)}", *lines, sep="\n  ")


def _say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


if __name__ == "__main__":
    sys.exit(main())
