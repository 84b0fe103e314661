// Puts a controller's trouble and an incident's root cause into words, once, for every alert to quote.
local q = import '../lib/promql.libsonnet';

// By the reason of controller_failure_info. $1 is the type concerned.
local notReady = 'has no Ready pod';
local troubles = {
  loading: 'is killed for memory while it loads $1',
  suspect: 'is killed for memory. The suspect is $1, the largest type that it may list',
  memory: 'is killed for memory',
  probe: 'keeps being killed by its probe',
  missing_type: 'keeps crashing, because the cluster does not serve $1',
  lost_leadership: 'keeps exiting, because it loses its leader lock',
  cache_timeout: 'keeps exiting, because its caches do not fill in time',
  exits: 'keeps crashing',
  unschedulable: notReady + ': none can be scheduled',
  image: notReady + ': its image cannot be pulled',
  configuration: notReady + ': its container cannot be created',
  quota: notReady + ': a quota refuses them',
  webhook: notReady + ': a webhook blocks them',
  refused: notReady + ': the API server refuses them',
  not_ready: notReady,
  no_pods: 'has no pod',
  no_status: 'is Ready, but gives new $1 no status',
} + { [verb]: 'may not ' + verb + ' $1' for verb in ['get', 'list', 'watch', 'create', 'update', 'patch', 'delete'] };

// By the kind of the root finding. $1 is its resource, and $2 its namespace and name.
local roots = {
  api_group_unavailable: 'the API $2 is unavailable',
  apiserver_slow: 'the API server, or etcd behind it, is slow to write',
  claim_uses_volume: 'the claim $2 is still bound to the volume',
  content_remaining: '$1 remain in $2',
  controller_memory_tight: '$1 $2 is near its memory limit',
  controller_removed: '$1 $2 no longer exists',
  controller_scaled_to_zero: '$1 $2 is scaled to zero',
  deletion_in_grace: 'the deletion of $1 $2 is in its grace period',
  deletion_overdue: 'the deletion of $1 $2 is overdue',
  finalizer_stuck: 'the deletion of $1 $2 is held by a finalizer',
  informer_not_syncing: 'an informer for $1 does not sync',
  'lease_abandoned|lease_expired|lease_released': 'the lock $2 has no leader',
  lease_slow: 'the lock $2 is slow to renew',
  lock_held_by_dead_pod: 'the lock $2 is held by a pod that has ended',
  pod_uses_claim: 'the pod $2 still names the claim',
  policy_broken: 'the admission policy of the binding $2 cannot be evaluated',
  volume_attached: 'the volume is still attached, by $2',
  'webhook_blocking|webhook_unavailable': 'a webhook of $2 cannot be called',
  'webhook_bypassed|webhook_errors': 'calls to a webhook of $2 fail',
  webhook_involved: 'a webhook of $2 denies or delays the request',
  webhook_slow: 'a webhook of $2 is slow',
};
local workloadKinds = { daemonsets: 'DaemonSet', deployments: 'Deployment', statefulsets: 'StatefulSet', pods: 'Pod' };

// The label `story` holds a key, a bar and the rest. Each step replaces it if its key matches, and so takes the bar out.
local tell(expr, texts, rest) =
  std.join('', ['label_replace(' for _ in std.objectFields(texts)]) + '\n  ' + std.strReplace(expr, '\n', '\n  ')
  + std.join('', [
    '\n  , "story", ' + q.quote(texts[key]) + ', "story", ' + q.quote('(?:' + key + ')[|]' + rest) + ')'
    for key in std.objectFields(texts)
  ]);

// Dashboards pass `data` that needs no recording rules.
function(series, data=series.recorded)
  local keys = series.keys;
  local joined(expr, label, separator, sources) = q.call('label_join', [expr] + std.map(q.quote, [label, separator] + sources));
  local controller = 'workload:kubevitals_controller_failure_info:story';
  local incident = 'incident:kubevitals_incident_info:story';

  local failure = q.withType('topk by (' + std.join(', ', keys.workload) + ') (1, ' + data.controllerFailure() + ')');
  local typed = q.replace(failure, 'api_resource', 'a type that it needs', 'api_resource', '');

  local root = q.join('topk by (' + std.join(', ', keys.incident) + ') (1, ' + data.incidentRoot() + ')', 'object', '/', ['namespace', 'name']);
  local withKind = std.foldl(
    function(expr, resource) q.replace(expr, 'resource', workloadKinds[resource], 'story', 'controller_.*[|]' + resource),
    std.objectFields(workloadKinds),
    joined(root, 'story', '|', ['kind', 'resource']),
  );
  local ofRoot(expr, texts) = tell(expr, texts, '(.*?)[|](.*)');
  local worded = ofRoot(ofRoot(joined(withKind, 'story', '|', ['kind', 'resource', 'object']), roots), { '[a-z_]+': '$1 $2 is in trouble' });
  local ofController = q.replace(q.replace(withKind, 'workload', '$1', 'name', '(.*)'), 'workload_kind', '$1', 'resource', '(.*)');
  local ofControllers = q.by('max', keys.workload + ['story', 'reason', 'failing_pod'], tell(joined(typed, 'story', '|', ['reason', 'api_resource']), troubles, '(.*)'));
  local ofIncidents(controllers) =
    local failing = q.operate(ofController, '*', keys.workload, controllers, ['story', 'failing_pod']);
    q.by('max', keys.incident + ['story', 'namespace', 'failing_pod'], q.on('or', keys.incident, [
      joined(failing, 'story', ' ', ['workload_kind', 'object', 'story']),
      worded,
    ]));

  {
    controller: controller,
    incident: incident,
    ofControllers: ofControllers,
    ofIncidents: ofIncidents(ofControllers),
    rules: [{ record: controller, expr: ofControllers }, { record: incident, expr: ofIncidents(controller) }],
  }
