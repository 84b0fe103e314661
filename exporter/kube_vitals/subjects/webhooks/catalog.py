"""One record for a webhook, whichever kind of object configures it."""

from collections.abc import Iterable
from typing import NamedTuple

from kube_vitals.model.cache import Key
from kube_vitals.model.grouping import grouped
from kube_vitals.model.records import Edit
from kube_vitals.model.resources import CRDS, MUTATING_WEBHOOKS, VALIDATING_WEBHOOKS, ObjectRef
from kube_vitals.model.server_metrics import WebhookId
from kube_vitals.model.text import shortened
from kube_vitals.subjects.webhooks.objects import ConfigurationMeta, Crd, WebhookConfiguration, WebhookSpec

CONFIGURED_BY = {"mutating": MUTATING_WEBHOOKS, "validating": VALIDATING_WEBHOOKS, "conversion": CRDS}


class Webhook(NamedTuple):
    id: WebhookId
    configuration: str
    spec: WebhookSpec
    ignored: bool = False
    # For a conversion webhook, the kind by which the API server's errors name its CRD.
    kind: str = ""
    # When its configuration was created, in Unix time.
    created: float | None = None
    edit: Edit | None = None
    # Who is asked to fill in its CA bundle.
    injector: str = ""

    @property
    def ref(self) -> ObjectRef:
        return CONFIGURED_BY[self.id.phase].ref("", self.configuration)

    @property
    def fails_closed(self) -> bool:
        return self.spec.failure_policy != "Ignore"

    @property
    def service(self) -> Key | None:
        reference = self.spec.client_config.service
        return (reference.namespace, reference.name) if reference else None


def of_configuration(phase: str, configuration: WebhookConfiguration) -> tuple[Webhook, ...]:
    meta = configuration.metadata
    edit = Edit.of(meta, '"f:webhooks"')
    return tuple(_webhook(WebhookId(spec.name, phase), spec, meta, edit) for spec in configuration.webhooks)


def of_crd(crd: Crd) -> tuple[Webhook, ...] | None:
    meta, spec = crd.metadata, crd.spec.conversion.webhook
    if spec is None:
        return None
    edit = Edit.of(meta, '"f:conversion"')
    return (_webhook(WebhookId(meta.name, "conversion"), spec, meta, edit, crd.spec.names.kind),)


def _webhook(id_: WebhookId, spec: WebhookSpec, meta: ConfigurationMeta, edit: Edit | None, kind: str = "") -> Webhook:
    created = meta.creation_timestamp.timestamp() if meta.creation_timestamp else None
    return Webhook(id_, meta.name, spec, meta.ignored, kind, created, edit, shortened(meta.injector, 200))


def longest_admission(webhooks: Iterable[Webhook]) -> int:
    """How long a request waits if they all hang. Mutating webhooks are called in turn, and validating ones together."""
    timeouts = grouped((webhook.id.phase, webhook.spec.timeout_seconds) for webhook in webhooks)
    return sum(timeouts.get("mutating", ())) + max(timeouts.get("validating", ()), default=0)
