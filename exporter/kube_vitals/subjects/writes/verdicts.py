"""Fights, loops and runaway creation, each with the controllers that are behind it."""

from collections import Counter
from typing import NamedTuple

from kube_vitals.model.resources import PODS, SECRETS, ObjectRef
from kube_vitals.model.server_metrics import WriteCounter
from kube_vitals.subjects.controllers.controller import Controller
from kube_vitals.subjects.controllers.health import Health, State
from kube_vitals.subjects.controllers.writers import KUBERNETES_OWN, Writers
from kube_vitals.subjects.writes.fields import Path
from kube_vitals.subjects.writes.followed import Followed
from kube_vitals.subjects.writes.pace import Growth, Rounds
from kube_vitals.subjects.writes.refusals import Refusals
from kube_vitals.subjects.writes.state import Family, WriteSignal

# Where no workload is known by the writers' name, nothing but the values says that there are two.
_TURNS_OF_STRANGERS = 10


class Side(NamedTuple):
    manager: str
    controller: Controller | None
    scales: bool = False


class Fight(NamedTuple):
    object: ObjectRef
    field: Path
    sides: tuple[Side, Side]
    rounds: Rounds


class Loop(NamedTuple):
    object: ObjectRef
    manager: str
    controller: Controller | None
    since: float
    rate: float


class Runaway(NamedTuple):
    family: Family
    controller: Controller | None
    growth: Growth


class RefusedLoop(NamedTuple):
    what: WriteCounter
    controller: Controller | None
    run: Refusals


class WriteVerdicts(NamedTuple):
    fights: list[Fight]
    loops: list[Loop]
    runaways: list[Runaway]
    refused: list[RefusedLoop]


def judge_writes(signal: WriteSignal) -> WriteVerdicts:
    now, writers, found = signal.clock.now(), signal.writers, WriteVerdicts([], [], [], [])
    for (type_, key), one in sorted((signal.followed | signal.suspects).items(), key=lambda item: item[0]):
        if one.ignored:
            continue
        if fight := _fight(writers, type_.ref(*key), one, now):
            found.fights.append(fight)
        elif (since := one.pace.looping_since(now)) and one.writer not in KUBERNETES_OWN:
            controller = writers.sole(one.writer, type_, key[0])
            found.loops.append(Loop(type_.ref(*key), one.writer, controller, since, one.pace.rate))
    for family, growth in signal.families.items():
        if growth.runs_away(of_pods=family.type == PODS) and not growth.has_paused(now):
            found.runaways.append(Runaway(family, writers.sole(growth.creator, family.type, family.namespace), growth))
    for what, run in sorted(signal.refused.endless(now).items()):
        found.refused.append(RefusedLoop(what, writers.of_user(run.user), run))
    return found


def useless_writers(signal: WriteSignal) -> dict[Controller, Health]:
    verdicts = judge_writes(signal)
    troubles = [
        *((each.controller, State.LOOPING, "refused", each.run.since, each.what.type) for each in verdicts.refused),
        *(
            (each.controller, State.LOOPING, "creates", each.growth.since, each.family.type)
            for each in verdicts.runaways
        ),
        *((each.controller, State.LOOPING, "rewrites", each.since, each.object.type) for each in verdicts.loops),
        *(
            (side.controller, State.FIGHTING, "undone", fight.rounds.since, fight.object.type)
            for fight in verdicts.fights
            for side in fight.sides
        ),
    ]
    return {one: Health(state, reason, since, type=type_) for one, state, reason, since, type_ in troubles if one}


def write_rates(signal: WriteSignal) -> dict[Controller, float]:
    """A second."""
    totals: Counter[Controller] = Counter()
    for (manager, type_, namespace), writes in signal.rates().items():
        if controller := signal.writers.sole(manager, type_, namespace):
            totals[controller] += writes
    return {controller: writes / signal.seconds_sampled for controller, writes in totals.items()}


def _fight(writers: Writers, ref: ObjectRef, one: Followed, now: float) -> Fight | None:
    contest = one.contest(now, readable=ref.type != SECRETS)
    if contest is None:
        return None
    first, second = contest.managers
    if first != second:
        left, right = (
            Side(name, writers.sole(name, ref.type, ref.namespace), name in one.scalers) for name in (first, second)
        )
        # One program may write under several names.
        if left.controller and left.controller is right.controller:
            return None
        return Fight(ref, contest.field, (left, right), contest.rounds)
    namesakes = writers.called(first, ref.type, ref.namespace)
    # One controller's object may flap between two states by itself.
    if len(namesakes) == 1 or (not namesakes and contest.rounds.count < _TURNS_OF_STRANGERS):
        return None
    if len(namesakes) == 2:
        return Fight(ref, contest.field, (Side(first, namesakes[0]), Side(first, namesakes[1])), contest.rounds)
    return Fight(ref, contest.field, (Side(first, None), Side(first, None)), contest.rounds)
