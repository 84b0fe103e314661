"""The step that the user asks about, in their own words."""

from typing import NamedTuple


class Target(NamedTuple):
    # In any form that kubectl takes, such as deploy, Deployment or deployments.v1.apps.
    type: str
    # Empty where a label selector chooses.
    name: str = ""
    namespace: str = ""


class Question(NamedTuple):
    targets: tuple[Target, ...] = ()
    selector: str = ""
    files: tuple[str, ...] = ()
    release: str = ""
    # Empty for that of the kubeconfig's context.
    namespace: str = ""
    lost: bool = False

    @property
    def names_a_step(self) -> bool:
        return bool(self.targets or self.files or self.release)
