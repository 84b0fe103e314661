"""How linkers look a controller up. Build the two indexes with `survey.once`."""

from typing import Any

from kube_vitals.engine.detection import Detection, Link, Ownership, Remark, Survey
from kube_vitals.engine.findings import ControllerRef
from kube_vitals.subjects.controllers.controller import Controller
from kube_vitals.subjects.controllers.findings import verdicts
from kube_vitals.subjects.controllers.verdicts import Verdict

Result = Link | Remark | Ownership


def verdict_of(survey: Survey) -> dict[Controller, Verdict]:
    """Where a controller is only in doubt, this is the verdict that its latent finding has."""
    judged = {verdict.controller: verdict for verdict in survey.once(verdicts)}
    return judged | {controller: found.about for controller, found in survey.once(finding_on).items()}


def finding_on(survey: Survey) -> dict[Controller, Detection[Verdict]]:
    return {detection.about.controller: detection for detection in survey.detected(Verdict)}


def owned(detection: Detection[Any], controller: Controller, *, likely: bool = False) -> Ownership:
    # One that was gone before the exporter started is known only by what it left.
    return Ownership(detection, ControllerRef(*controller.workload, likely or not controller.record.uid))
