"""Turn links into a graph with no cycle, in which no cause begins after its effect.

Nothing here recurses, and the result does not depend on the order of the links.

A cause may not begin after its effect; one with no known start cannot have begun before its object was created. The
exception: a namespace, CRD, owner or claim waits for other objects, which count as its cause although their deletion
began later, because they held it from the start.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from kube_vitals.engine.detection import Detection, Link
from kube_vitals.engine.findings import URGENCY

Node = Detection[Any]

MAX_CAUSES = 10
# The API's timestamps have whole seconds, and this clock agrees with the API server's to about one.
CLOCK_SLACK = 2.0


def begins_too_late(link: Link) -> bool:
    cause, effect = link.cause.began_after, link.effect.began_by
    return not link.cascade and cause is not None and effect is not None and cause > effect + CLOCK_SLACK


class CauseGraph:
    """The reported detections, and the latent ones that links bring in."""

    def __init__(self, detections: Sequence[Node], links: Iterable[Link]) -> None:
        """`detections` are in the order of their keys."""
        self._rank = {detection: rank for rank, detection in enumerate(detections)}
        # Each effect's causes, the strongest first.
        self.causes: dict[Node, list[Link]] = defaultdict(list)
        # What an effect's evidence should say of the links that were dropped.
        self.remarks: dict[Node, list[str]] = defaultdict(list)
        for link in links:
            if link.cause in self._rank and link.effect in self._rank and link.cause is not link.effect:
                self.causes[link.effect].append(link)
        for effect, offered in self.causes.items():
            self.causes[effect] = self._admit(effect, offered)
        # Each cause comes before its effects.
        self.ordered = list(self._in_order(self._included(detections)))

    def _admit(self, effect: Node, offered: list[Link]) -> list[Link]:
        if len(offered) > 1:
            offered.sort(key=self._weakness)
        kept: dict[Node, Link] = {}
        late = None
        for link in offered:
            if begins_too_late(link):
                late = late or link
            else:
                kept.setdefault(link.cause, link)
        if late:
            self.remarks[effect].append(f"not the cause, as it began later: {late.why}")
        if len(kept) > MAX_CAUSES:
            self.remarks[effect].append(f"it waits for {len(kept) - MAX_CAUSES:,} more, not shown")
        return list(kept.values())[:MAX_CAUSES]

    def _weakness(self, link: Link) -> tuple[object, ...]:
        cause = link.cause
        return link.likely, URGENCY[cause.severity], cause.since or float("inf"), self._rank[cause], link.why

    def _included(self, detections: Sequence[Node]) -> list[Node]:
        revealed: dict[Node, list[Node]] = defaultdict(list)
        for links in self.causes.values():
            for link in links:
                if link.reveals:
                    revealed[link.cause].append(link.effect)
        included = {detection for detection in detections if detection.reported}
        waiting = [node for node in (*self.causes, *revealed) if node in included]
        while waiting:
            node = waiting.pop()
            for other in (*(link.cause for link in self.causes.get(node, ())), *revealed.get(node, ())):
                if other not in included:
                    included.add(other)
                    waiting.append(other)
        return [detection for detection in detections if detection in included]

    def _in_order(self, nodes: list[Node]) -> Iterator[Node]:
        """Walks up from each node, and yields a node once all its causes have been."""
        placed: set[Node] = set()
        for start in nodes:
            if start in placed:
                continue
            if start not in self.causes:
                placed.add(start)
                yield start
                continue
            # Each node on the way up, with the link that leads on from it.
            path: dict[Node, Link | None] = {start: None}
            while path:
                node = next(reversed(path))
                link = path[node] = next((k for k in self.causes.get(node, ()) if k.cause not in placed), None)
                if link is None:
                    path.popitem()
                    placed.add(node)
                    yield node
                elif link.cause in path:
                    self._break_cycle(path, link.cause)
                else:
                    path[link.cause] = None

    def _break_cycle(self, path: dict[Node, Link | None], entry: Node) -> None:
        """Drops its weakest link: a likely one if there is any, and of those the one whose cause began last."""
        cycle = []
        for node in reversed(path):
            link = path[node]
            assert link
            cycle.append(link)
            if node is entry:
                break
        weakest = max(cycle, key=lambda k: (k.likely, k.cause.since or float("inf"), self._rank[k.cause]))
        self.causes[weakest.effect].remove(weakest)
        self.remarks[weakest.effect].append(f"it also waits for one of its own effects: {weakest.why}")
        while next(reversed(path)) is not weakest.effect:
            path.popitem()
