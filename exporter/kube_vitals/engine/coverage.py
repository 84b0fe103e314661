"""What could not be seen. A report always says, so that silence is never taken for health."""

from collections.abc import Iterator

from kube_vitals.engine.gaps import Gap
from kube_vitals.engine.vitals import Vitals
from kube_vitals.settings import COLLECTORS


def gaps(vitals: Vitals) -> list[Gap]:
    if vitals.outage:
        return [Gap.of("the whole cluster", vitals.outage)]
    of_signals = [gap for signal in vitals.signals.values() for gap in signal.gaps()]
    return list(dict.fromkeys([*of_signals, *sorted(_types(vitals)), *_choices(vitals)]))


def checked(vitals: Vitals) -> str:
    """What was seen, in a few words."""
    return ", ".join(filter(None, (signal.checked() for signal in vitals.signals.values())))


def _types(vitals: Vitals) -> Iterator[Gap]:
    seen = set()
    for type_, cache in vitals.caches():
        if cache.overflowed:
            yield Gap(str(type_), "too_many", f"only {len(cache.items):,} objects are tracked")
        elif not cache.synced and type_ not in seen:
            seen.add(type_)
            yield (
                Gap(str(type_), "forbidden", "RBAC does not allow list and watch")
                if cache.forbidden
                else Gap.of(str(type_), cache.sync.failure)
            )


def _choices(vitals: Vitals) -> Iterator[Gap]:
    settings = vitals.settings
    for name in COLLECTORS:
        if name not in settings.collectors:
            yield Gap(name, "switched_off", f"--no-collector.{name}")
    if not settings.apiserver_metrics_interval:
        yield Gap("webhook call errors and type sizes", "switched_off", "--no-apiserver-metrics")
    if settings.scope.namespaces:
        yield Gap(
            "other namespaces, and cluster-scoped types",
            "switched_off",
            f"--namespaces={','.join(settings.scope.namespaces)}",
        )
    if not settings.inflight_interval and "informers" in settings.collectors:
        what = "the time that streaming lists take" if settings.audit.enabled else "controllers' own informers"
        yield Gap(what, "switched_off", "--no-inflight")
