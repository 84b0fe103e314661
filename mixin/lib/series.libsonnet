// The exporter's series with replicas merged: by max, since every pod that publishes one reports the same thing.
// Alerts read them from recording rules; dashboards compute them, and so work without the rules.
local q = import 'promql.libsonnet';

function(config)
  local cluster = [config.clusterLabel];
  local keys = {
    cluster: cluster,
    pod: cluster + ['job', 'instance'],
    webhook: cluster + ['webhook', 'phase'],
    lease: cluster + ['namespace', 'lease', 'lock'],
    group: cluster + ['group', 'version'],
    resource: cluster + ['group', 'resource'],
    informer: cluster + ['source', 'controller', 'group', 'resource'],
    finalizer: cluster + ['group', 'resource', 'namespace', 'finalizer'],
    namespace: cluster + ['namespace'],
    workload: cluster + ['namespace', 'workload_kind', 'workload'],
    binding: cluster + ['binding', 'phase'],
    incident: cluster + ['incident'],
    // Every label by which some alert names its object.
    subject: cluster + [
      'namespace',
      'workload_kind',
      'workload',
      'lease',
      'lock',
      'webhook',
      'phase',
      'configuration',
      'binding',
      'source',
      'controller',
      'group',
      'version',
      'resource',
      'finalizer',
    ],
  };

  // `compute` is given a function from a metric's name, and further matchers, to its selector.
  local merged(level, name, operation, compute, extraLabels=[]) = {
    record: level + ':kubevitals_' + name + ':' + operation,
    labels: keys[level] + extraLabels,
    expr(select):: compute(self.labels, select),
  };
  local gauge(level, metric, extraLabels=[]) =
    merged(level, metric, 'max', function(labels, select) q.by('max', labels, select(metric)), extraLabels)
    + { gauge: metric };
  local webhookIncrease(name, window, extraLabels=[]) = merged(
    'webhook',
    name,
    'increase' + window,
    function(labels, select) q.by('max', labels, 'increase(' + select(name + '_total') + '[' + window + '])'),
    extraLabels,
  );

  local slow = config.alerts.LeaseRenewSlow;
  local meanLatency(labels, select) =
    local increase(part) = 'increase(' + select('lease_renew_latency_seconds_' + part) + '[' + slow.window + '])';
    q.by('max', labels, q.binary(increase('sum'), '/', '(' + increase('count') + ' > 0)'));

  // One increase() over days would forget what an earlier exporter pod counted, so merge step by step.
  local flapping = config.alerts.LeaderFlapping;
  local restartsIn(window) = function(labels, select)
    local counter = select('lease_holder_changes_total', ['cause="restart"']);
    local inStep = q.by('max', labels, q.compare(q.binary(counter, '-', counter + ' offset ' + flapping.step), '>=', 0));
    q.over('sum_over_time', inStep, window, flapping.step);

  local all = {
    incidentRoot: gauge('incident', 'incident_info', ['kind', 'group', 'resource', 'namespace', 'name']),
    heldUp: gauge('incident', 'incident_held_up_objects', ['effect', 'api_resource', 'name']),
    subjectPosition: gauge('subject', 'alert_subject_position', ['incident', 'cause']),

    controllerState: gauge('workload', 'controller_state', ['state']),
    controllerFailure: gauge('workload', 'controller_failure_info', ['reason', 'group', 'resource', 'failing_pod']),
    controllerFailureRestarts: gauge('workload', 'controller_failure_restarts'),
    controllerRunSeconds: gauge('workload', 'controller_failure_run_seconds'),
    controllerMemoryLimit: gauge('workload', 'controller_memory_limit_bytes'),
    controllerLoad: gauge('workload', 'controller_load_bytes', ['group', 'resource']),
    controllerMemoryNeeded: gauge('workload', 'controller_memory_needed_bytes', ['bound']),
    deadLockHolder: gauge('lease', 'lock_held_by_dead_pod', ['dead_pod']),

    webhookCalls: webhookIncrease('webhook_calls', config.webhookWindow),
    webhookDenials: webhookIncrease('webhook_denials', config.webhookWindow),
    webhookErrors: webhookIncrease('webhook_call_errors', config.webhookWindow, ['outcome']),
    webhookRecentErrors: webhookIncrease('webhook_call_errors', config.webhookRecentWindow, ['outcome']),
    webhookInfo: gauge('webhook', 'webhook_info', ['configuration', 'failure_policy', 'service_namespace', 'service_name']),
    webhookProblem: gauge('webhook', 'webhook_problem', ['configuration', 'reason']),
    webhookRisk: gauge('webhook', 'webhook_risk', ['configuration', 'risk']),
    webhookCAExpiry: gauge('webhook', 'webhook_ca_expiry_timestamp_seconds', ['configuration']),
    webhookCALifetime: gauge('webhook', 'webhook_ca_lifetime_seconds', ['configuration']),
    webhookTimeoutUsed: gauge('webhook', 'webhook_timeout_used_ratio'),
    policyProblem: gauge('binding', 'policy_problem', ['policy', 'reason']),
    policyBlockedWorkloads: gauge('binding', 'policy_blocked_workloads', ['namespace']),
    blockedWorkloads: gauge('webhook', 'webhook_blocked_workloads', ['namespace']),

    leaseState: gauge('lease', 'lease_state', ['state']),
    leaseRequired: gauge('lease', 'lease_required'),
    leaseDuration: gauge('lease', 'lease_duration_seconds'),
    leaseLatency: merged('lease', 'lease_renew_latency_seconds', 'mean' + slow.window, meanLatency),
    leaseRestarts: merged('lease', 'lease_restarts', 'increase' + flapping.window, restartsIn(flapping.window)),
    leaseRecentRestarts: merged('lease', 'lease_restarts', 'increase' + flapping.quietFor, restartsIn(flapping.quietFor)),

    informerSynced: gauge('informer', 'informer_synced'),
    informerFailing: gauge('informer', 'informer_failing', ['reason']),
    informerExpected: gauge('informer', 'informer_expected'),
    informerDuration: gauge('informer', 'informer_sync_duration_seconds'),
    groupAvailable: gauge('group', 'api_group_available'),
    resourceObjects: gauge('resource', 'resource_objects'),
    resourceSize: gauge('resource', 'resource_size_bytes'),

    finalizerAge: gauge('finalizer', 'finalizer_age_seconds'),
    finalizerObjects: gauge('finalizer', 'finalizer_objects'),
    deletionTimestamp: gauge('finalizer', 'finalizer_object_deletion_timestamp_seconds', ['name']),
    namespaceBlocked: gauge('namespace', 'namespace_deletion_blocked', ['reason']),
  };

  local outageRecord = 'instance:kubevitals_informer_sync_duration_seconds:outage';

  // A reader has one function per series, from matchers to an expression.
  local reader(scope, read) = {
    [name]: function(matchers=[]) read(all[name], matchers)
    for name in std.objectFields(all)
  } + {
    raw(metric, matchers=[]): q.select('kubevitals_' + metric, scope + matchers),
    up: q.select('up', std.set(scope + [config.selector])),
    inputUp(matchers=[]):
      q.by(if config.sharded then 'min' else 'max', cluster + ['input'], self.raw('input_up', matchers)),
    // Recorded with the job label, so both readers can select it.
    outageDuration: q.select(outageRecord, scope),
  };

  {
    keys: keys,
    all: all,
    outageRecord: outageRecord,
    steadyRecord: 'instance:kubevitals_up:steady',

    recorded: reader([config.selector], function(series, matchers) q.select(series.record, matchers)),
    computed(scope, namespaceMatcher=''): reader(scope, function(series, matchers)
      local inNamespace = if std.member(series.labels, 'namespace') then [namespaceMatcher] else [];
      series.expr(function(metric, own=[]) q.select('kubevitals_' + metric, scope + inNamespace + own + matchers))),
  }
