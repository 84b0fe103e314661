"""`kube-vitals impact`: a forecast or the weak points, as text or as JSON."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from kube_vitals.engine.commands import Kubectl
from kube_vitals.engine.gaps import Gap, listing
from kube_vitals.impact.effects import Answer, Effect, Forecast
from kube_vitals.model import text

_MOST_OF_A_KIND = 8
_MOST_STEPS = 20
_MOST_WEAK_POINTS = 20


def as_json(answer: Answer, kubectl: Kubectl) -> str:
    forecasts = answer.forecasts
    first = list(dict.fromkeys(one for forecast in forecasts for one in forecast.first))
    document = {
        "summary": next(_lines(answer, kubectl)),
        "effects": [_effect(effect, forecast) for forecast in forecasts for effect in forecast.effects],
        "first": [one.words for one in first],
        "first_commands": [[kubectl(*command) for command in one.commands] for one in first],
        "deletes": [{**type_._asdict(), "objects": number} for one in forecasts for type_, number in one.deletes],
        "notes": [note for forecast in forecasts for note in forecast.notes],
        "not_covered": [gap._asdict() for gap in answer.not_covered],
    }
    return json.dumps(document, indent=2) + "\n"


def as_text(answer: Answer, kubectl: Kubectl) -> str:
    return "".join(f"{text.printable(line)}\n" for line in _lines(answer, kubectl))


def _effect(effect: Effect, forecast: Forecast) -> dict[str, Any]:
    return {
        "kind": effect.kind,
        "object": effect.object._asdict(),
        "objects": effect.objects,
        "lasting": effect.lasting,
        "likely": effect.likely,
        "summary": f"Without {forecast.title}: {effect.summary}" if forecast.without else effect.summary,
        **({"without": forecast.without._asdict()} if forecast.without else {}),
    }


def _lines(answer: Answer, kubectl: Kubectl) -> Iterator[str]:
    if not answer.of_a_step:
        yield from _weak_points(answer)
    elif answer.forecasts:
        yield from _step(answer.forecasts[0], kubectl)
    else:
        yield "Cannot tell what this would break."
    if answer.not_covered:
        yield "Not covered:"
        yield from (f"  {_gap(gap)}" for gap in answer.not_covered)


def _step(forecast: Forecast, kubectl: Kubectl) -> Iterator[str]:
    shown = [effect for effect in forecast.effects if not effect.implied]
    lasting, passing = [one for one in shown if one.lasting], [one for one in shown if not one.lasting]
    if lasting:
        would = "would likely" if all(effect.likely for effect in lasting) else "would"
        yield f"{forecast.title} {would} leave {text.count(len(lasting), 'thing')} broken for good."
        yield from _effects(lasting, marked=would == "would")
    elif not forecast.sure:
        yield f"Cannot tell: {forecast.title[0].lower()}{forecast.title[1:]} would break nothing that could be seen."
    else:
        verdict = f"{forecast.title} would break nothing{' that lasts' if passing else ''}.{_destroyed(forecast)}"
        yield " ".join((verdict, *(() if shown else forecast.notes)))
    if passing:
        yield "For a while:"
        yield from _effects(passing, marked=True)
    if forecast.first:
        yield "First, in this order:" if lasting else "To avoid that:"
    for number, precaution in enumerate(forecast.first[:_MOST_STEPS], 1):
        yield f"  {number}. {precaution.words}"
        yield from (f"     {kubectl(*command)}" for command in precaution.commands)
    if len(forecast.first) > _MOST_STEPS:
        yield f"  {len(forecast.first) - _MOST_STEPS} more are in -o json."
    if shown or not forecast.sure:
        yield from forecast.notes


def _destroyed(forecast: Forecast) -> str:
    taken = [f"{number:,} {type_}" for type_, number in forecast.deletes if type_ in forecast.dropped_types]
    if taken:
        return f" It would destroy {listing(taken, 3)}."
    total = sum(number for _, number in forecast.deletes)
    return f" It would delete {total:,} objects, not counting Secrets." if total > 1 else ""


def _effects(effects: Sequence[Effect], *, marked: bool) -> Iterator[str]:
    for kind in dict.fromkeys(effect.kind for effect in effects):
        alike = [effect for effect in effects if effect.kind == kind]
        yield from (f"  {'Likely: ' * (marked and one.likely)}{one.summary}" for one in alike[:_MOST_OF_A_KIND])
        if len(alike) > _MOST_OF_A_KIND:
            yield f"  {len(alike) - _MOST_OF_A_KIND:,} more like that are in -o json."


def _weak_points(answer: Answer) -> Iterator[str]:
    found = answer.forecasts
    if not found:
        none = "o single workload or node would block others, or fail to heal, if it were lost."
        yield f"Cannot tell. Of what could be seen, n{none}" if answer.not_covered else f"N{none}"
        return
    lasting = sum(forecast.lasting for forecast in found)
    yield f"{text.count(len(found), 'weak point')}, the worst first. {lasting or 'None'} would fail to heal."
    for forecast in found[:_MOST_WEAK_POINTS]:
        yield f"Without {forecast.title}{', for good' if forecast.lasting else ''}:"
        yield from _effects([effect for effect in forecast.effects if not effect.implied], marked=False)
        yield from (f"  Remedy: {precaution.words}" for precaution in forecast.first[:2])
    if len(found) > _MOST_WEAK_POINTS:
        yield f"{len(found) - _MOST_WEAK_POINTS:,} more are in -o json."


def _gap(gap: Gap) -> str:
    return f"{gap.what}: {gap.detail.rstrip('.')}."
