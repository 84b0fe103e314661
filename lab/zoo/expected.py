"""The file that says what the operators do once they run. Workloads, locks and Services are NAMESPACE/NAME."""

from typing import Literal

from msgspec import Struct


class Lock(Struct, forbid_unknown_fields=True):
    workload: str
    # A bare name is in the workload's namespace.
    lock: str
    # It may hold {pod}, {node} and {uuid}.
    holder: str
    seconds: int
    field_manager: str
    # Renewed; renewed on a ConfigMap; taken and left; released; or a Lease with no record.
    style: Literal["live", "configmap", "once", "released", "blank"] = "live"


class Finalizer(Struct, forbid_unknown_fields=True):
    type: str
    finalizer: str
    added_by_field_manager: str
    # None where no workload of the manifests removes it.
    removed_by: str | None
    status_by_field_manager: str = ""


class RegisteredWebhook(Struct, forbid_unknown_fields=True):
    kind: Literal["Validating", "Mutating"]
    configuration: str
    webhook: str
    service: str
    group: str
    resources: list[str]
    # The lab answers on a port of its own.
    port: int = 443


class Expected(Struct, forbid_unknown_fields=True):
    # By the name of the manifest file, without its ending.
    namespaces_for_manifests_that_name_none: dict[str, str] = {}
    locks: list[Lock] = []
    finalizers: list[Finalizer] = []
    labels_that_pods_give_themselves: dict[str, dict[str, str]] = {}
    webhooks_registered_at_run_time: list[RegisteredWebhook] = []
    not_controllers: list[str] = []
