"""Disruption budgets that would hold a drain."""

from collections.abc import Iterator

from kube_vitals.engine.gaps import listing
from kube_vitals.impact import fates
from kube_vitals.impact.effects import DRAIN_BLOCKED, Effect, Precaution, Sign, Stage
from kube_vitals.impact.outage import Outage


def foretell(outage: Outage) -> Iterator[Sign]:
    for budget, first, waiting, rival in outage.brakes:
        name, likely = outage.scene.title(budget.ref), False
        keeper = outage.scene.title(waiting[0].mould.keeper or waiting[0].ref)
        advice: tuple[Precaution, ...]
        stuck = [outage.fates[pod] for pod in first if outage.fates[pod].lasting]
        if rival:
            why, lasting = f": {outage.scene.title(rival.ref)} covers the same pods, so none can be evicted", True
            advice = (Precaution(Stage.REPAIR, f"Have only one budget cover the pods of {keeper}."),)
        elif first and len(stuck) == len(first):
            why, lasting, likely = fates.explained(outage, stuck[0]), True, fates.is_a_guess(stuck[0])
            advice = fates.precautions(outage, stuck[0])
        elif first:
            continue  # it only sets the pace
        elif budget.needed >= budget.expected:
            why, lasting = (
                f": it needs {budget.needed} Ready of {budget.expected}, so it never allows an eviction",
                True,
            )
            advice = (Precaution(Stage.REPAIR, f"Add a replica to {keeper}, or loosen {name}."),)
        else:
            why, lasting = f" until more pods are Ready: it needs {budget.needed} and has {budget.healthy}", False
            advice = (Precaution(Stage.REPAIR, f"Get the other pods of {keeper} Ready."),)
        summary = f"{name} would hold the drain at {listing([pod.name for pod in waiting], 2)}{why}."
        yield Effect(DRAIN_BLOCKED, budget.ref, summary, lasting, likely, len(waiting), advice)
