"""The demo's incidents, and the one notification that tells each."""

import os
import textwrap
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from lab.cluster import Cluster
from lab.exporter import run
from lab.incidents import founding, loading, useless
from lab.monitoring import Monitoring, Notification
from lab.node import Node


class Story(NamedTuple):
    title: str
    alert: str
    # Labels that the alert must carry.
    labels: dict[str, str]

    def told(self, monitoring: Monitoring) -> list[Notification]:
        return monitoring.delivered(self.alert, **self.labels)


KILLED = Story(
    "A controller is killed for memory while it loads many large Secrets",
    "KubeVitalsControllerDown",
    {"workload": loading.CONTROLLER},
)
FLAKY = Story(
    "A webhook hangs on one call in five", "KubeVitalsWebhookErrorsIntermittent", {"webhook": founding.FLAKY_WEBHOOK}
)
CRD_REMOVED = Story(
    "A CRD is removed under an operator, whose finalizer then stays",
    "KubeVitalsFinalizerStuck",
    {"finalizer": founding.STUCK_FINALIZER},
)
LOCK_LOST = Story(
    "Slow API calls cost an operator its leader lock, again and again",
    "KubeVitalsControllerDown",
    {"workload": founding.LOCK_LOSER},
)
ORPHANED = Story(
    "A webhook outlives its namespace, and blocks a Deployment",
    "KubeVitalsWebhookBlocking",
    {"webhook": founding.ORPHANED_WEBHOOK},
)
FAILING = Story(
    "An operator's credentials expire, so all its objects fail while it stays Ready",
    "KubeVitalsControllerFailing",
    {"workload": useless.FAILING_CONTROLLER},
)
FIGHT = Story(
    "A GitOps tool and an autoscaler fight over a Deployment's replicas",
    "KubeVitalsControllersFighting",
    {"name": useless.FOUGHT_OVER},
)
STORIES = (KILLED, FLAKY, CRD_REMOVED, LOCK_LOST, ORPHANED, FAILING, FIGHT)


def _ask_first(cluster: Cluster, report: Callable[[str], None], step: str) -> None:
    answer = run("impact", step, env=os.environ | {"KUBECONFIG": str(cluster.admin_kubeconfig)})
    said = textwrap.indent(answer.stdout or answer.stderr, "  ")
    report(f"This one could have been prevented. Just before the deletion:\n  $ kube-vitals impact {step}\n{said}")


def stage(cluster: Cluster, report: Callable[[str], None]) -> None:
    # Its alert takes the longest.
    report(f"Staging: {FLAKY.title}")
    founding.flaky_webhook(cluster)
    cluster.start_controller_manager()
    node = cluster.stack.enter_context(Node(cluster))
    # Early, so that the exporter has seen its CRD by the time that it is removed.
    remove_crd = founding.operator_with_two_crds(cluster, node)
    report(f"Staging: {KILLED.title}")
    loading.killed_while_loading_secrets(cluster)
    report(f"Staging: {LOCK_LOST.title}")
    founding.operator_losing_its_lock(cluster, node)
    report(f"Staging: {FAILING.title}")
    useless.expired_credentials(cluster, node)
    report(f"Staging: {FIGHT.title}")
    useless.fight_over_replicas(cluster, node)
    report(f"Staging: {ORPHANED.title}")
    founding.orphaned_webhook(cluster, partial(_ask_first, cluster, report, "namespace/mesh"))
    founding.deploy_behind_orphaned_webhook(cluster)
    report(f"Staging: {CRD_REMOVED.title}")
    remove_crd()
