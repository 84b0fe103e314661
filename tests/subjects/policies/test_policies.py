from kube_vitals.model.cache import Cache
from kube_vitals.model.resources import CONFIG_MAPS, ServedType
from kube_vitals.subjects.policies.catalog import Binding, Policy
from kube_vitals.subjects.policies.objects import BindingObject, PolicyObject
from kube_vitals.subjects.policies.state import PolicySignal
from lab.incidents import admission
from tests.world import decoded


def holding(item):
    cache = Cache({("", "limits"): item})
    cache.sync.synced = True
    return cache


def test_a_parameter_that_is_not_read_yet_is_not_covered(world):
    signal = world.vitals.of(PolicySignal)
    policy = Policy.of(decoded(admission.policy("limits", paramKind=admission.CONFIG_MAP_PARAMETER), PolicyObject))
    binding = Binding.of(decoded(admission.binding("limits", {"namespace": "shop", "name": "max"}), BindingObject))
    signal.policies["validating"], signal.bindings["validating"] = holding(policy), holding(binding)

    def pending():
        return [gap["what"] for gap in world.report()["not_covered"] if "polic" in gap["what"]]

    assert pending() == ["whether the policy parameter type v1 ConfigMap exists"]
    signal.param_types[policy.param_kind] = ServedType(CONFIG_MAPS, "v1", True)
    assert pending() == ["whether the configmaps that admission policies take as parameters exist"]
    (bound,) = signal.bound()
    signal.params = dict.fromkeys(signal.queries(bound).values(), True)
    assert (pending(), world.report()["findings"]) == ([], [])
