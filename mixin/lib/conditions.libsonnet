// When each signal's alerts hold, before their `for`. The overview lists the same conditions, so the two agree.
// A result carries only the labels that name the object: a reason or a state can change, and would restart the alert.
local seconds = (import 'duration.libsonnet').seconds;
local p = import 'placeholders.libsonnet';
local q = import 'promql.libsonnet';

function(config, data)
  local keys = (import 'series.libsonnet')(config).keys;
  local alerts = config.alerts;
  local heeded =
    local outside(pattern) = 'namespace!~' + q.quote(pattern);
    if p.is(config.ignoredNamespaces) then p.each('ignoredNamespaces', 'comma', outside(p.item))
    else if config.ignoredNamespaces == [] then []
    else [outside(std.join('|', config.ignoredNamespaces))];

  local perWebhook(expr) = q.by('sum', keys.webhook, expr);
  local keepsFailing(errors, limits) = q.all([
    q.compare(q.binary(perWebhook(errors(data.webhookErrors)), '/', data.webhookCalls()), '>', limits.errorShare),
    q.compare(perWebhook(errors(data.webhookErrors)), '>=', limits.minErrors),
    q.compare(perWebhook(errors(data.webhookRecentErrors)), '>', 0),
  ]);
  local admission = 'phase!="conversion"';
  // A webhook from a manifest file has no info series, so a refused request is evidence too.
  local failsClosed = q.any([
    data.webhookInfo(['failure_policy="Fail"']),
    q.compare(data.webhookErrors(['outcome="blocked"']), '>', 0),
  ]);
  local hasProblem(matchers=[]) = q.by('max', keys.webhook, q.compare(data.webhookProblem(matchers), '==', 1));

  local required = q.compare(data.leaseRequired(), '==', 1);
  local inState(matchers) = q.by('max', keys.lease, q.compare(data.leaseState(matchers), '==', 1));

  // Without discovery every type and group fails at once, for one cause that KubeVitalsBlind reports.
  local noDiscovery = q.compare(data.inputUp(['input="discovery"']), '==', 0);
  local own = 'source!~"audit|inflight"';

  local controllerIs(states) = q.by('max', keys.workload, q.compare(data.controllerState(['state=~"' + states + '"'] + heeded), '==', 1));

  {
    ControllerDown: controllerIs('oom_killed|crashing|not_running'),
    ControllerForbidden: controllerIs('forbidden'),
    ControllerStalled: controllerIs('stalled'),
    ControllerMemoryTight: q.unless(
      q.binary(
        q.by('avg', keys.workload, data.controllerMemoryNeeded(heeded)),
        '>',
        q.compare(data.controllerMemoryLimit(), '*', alerts.ControllerMemoryTight.limitShare),
      ),
      keys.workload,
      data.controllerState(['state="oom_killed"']),
    ),
    LockHeldByDeadPod: q.by('max', keys.lease, data.deadLockHolder(heeded)),

    WebhookBlocking: q.any([
      q.and(
        keepsFailing(function(errors) errors([admission, 'outcome=~"blocked|cancelled"']), alerts.WebhookBlocking),
        keys.webhook,
        failsClosed,
      ),
      // Controllers back off, so errors dwindle while the outage goes on.
      q.and(hasProblem([admission]), keys.webhook, q.compare(data.blockedWorkloads(heeded), '>', 0)),
    ]),

    WebhookUnavailable:
      local conversion = 'phase="conversion"';
      // The configuration can look sound while every call fails, as when the served certificate has expired.
      // But workloads also stay blocked after a repair, until a retry that can be 17 minutes away.
      local repaired = q.any([
        q.over('max_over_time', hasProblem(), '20m', '1m'),
        q.compare(q.binary(data.webhookCalls(), '-', perWebhook(data.webhookErrors())), '>=', 1),
      ]);
      q.any([
        hasProblem([admission]),
        q.unless(q.compare(perWebhook(data.blockedWorkloads(heeded)), '>', 0), keys.webhook, repaired),
        // A conversion webhook is named after its CRD. The label ties it to the informers that it breaks.
        q.replace(
          q.any([hasProblem([conversion]), keepsFailing(function(errors) errors([conversion]), alerts.WebhookUnavailable)]),
          'api_resource',
          '$1',
          'webhook',
          '(.+)',
        ),
      ]),

    WebhookBypassed: q.unless(
      keepsFailing(function(errors) errors([admission, 'outcome=~"bypassed|cancelled"']), alerts.WebhookBypassed),
      keys.webhook,
      // One name can fail closed in one configuration and open in another.
      q.unless(failsClosed, keys.webhook, q.compare(data.webhookErrors(['outcome="bypassed"']), '>', 0)),
    ),

    WebhookErrorsIntermittent:
      local limits = alerts.WebhookErrorsIntermittent;
      local inPeriod(name, expr) = q.over(name, expr, limits.period, config.webhookWindow);
      local errors = perWebhook(data.webhookErrors());
      local share = q.binary(inPeriod('sum_over_time', errors), '/', inPeriod('sum_over_time', data.webhookCalls()));
      q.all([
        q.compare(share, '>', limits.errorShare),
        q.compare(inPeriod('count_over_time', q.compare(errors, '>', 0)), '>=', limits.minWindows),
      ]),

    WebhookSlow: q.all([
      q.compare(data.webhookTimeoutUsed(), '>', alerts.WebhookSlow.timeoutShare),
      q.compare(data.webhookCalls(), '>=', alerts.WebhookSlow.minCalls),
    ]),

    PolicyBroken: q.by('max', keys.binding, q.compare(data.policyProblem(), '==', 1)),

    WebhookCAExpiring:
      local limits = alerts.WebhookCAExpiring;
      local expiry = data.webhookCAExpiry();
      local endsWithin(time) = q.binary(expiry, '<', 'time() + ' + seconds(time));
      local replaced = q.binary(expiry, '>', q.over('min_over_time', expiry, limits.within, '1h'));
      local lifetime = data.webhookCALifetime();
      local earlyInLife = q.binary(q.binary(expiry, '-', 'time()'), '>=', q.compare(lifetime, '*', limits.lifetimeShare));
      // An older exporter publishes no lifetime. A recent replacement then tells a short-lived CA.
      local shortLived = q.any([q.binary(lifetime, '<=', '2 * ' + seconds(limits.within)), q.binary(replaced, 'unless', lifetime)]);
      q.binary(
        q.any([q.binary(endsWithin(limits.within), 'unless', shortLived), endsWithin(limits.withinIfRotating)]),
        'unless',
        earlyInLife,
      ),

    RequiredLeaseUnheld: q.all([inState(['state=~"expired|released|missing"']), required]),

    LeaseExpired: q.binary(inState(['state="expired"'] + heeded), 'unless', required),

    LeaseRenewSlow:
      local limits = alerts.LeaseRenewSlow;
      // Releasing a lease sets its duration to 1s, which is no measure of the renewals before.
      local limit = q.compare(q.binary(data.leaseDuration(), 'unless', inState(['state="released"'])), '*', limits.durationShare);
      q.binary(data.leaseLatency(heeded), '>', limit),

    LeaderFlapping: q.all([
      q.compare(data.leaseRestarts(heeded), '>=', alerts.LeaderFlapping.restarts),
      q.compare(data.leaseRecentRestarts(), '>', 0),
    ]),

    InformerNotSyncing:
      local uncovered = q.unless(
        q.compare(data.informerFailing([own, 'reason=~"forbidden|not_found"']), '==', 1),
        keys.informer,
        q.compare(data.informerExpected(), '==', 1),
      );
      local unsynced(matcher) = q.compare(data.informerSynced([matcher]), '==', 0);
      q.withType(q.any([
        unsynced('source=~"audit|inflight"'),
        q.unless(q.unless(unsynced(own), keys.informer, uncovered), keys.cluster, noDiscovery),
      ])),

    APIGroupUnavailable: q.unless(q.compare(data.groupAvailable(), '==', 0), keys.cluster, noDiscovery),

    InformerSyncSlow: q.withType(q.unless(
      q.compare(data.informerDuration(), '>', seconds(alerts.InformerSyncSlow.longerThan)),
      keys.informer,
      data.outageDuration,
    )),

    ResourceLarge:
      // Events are many by nature, and controllers do not cache them.
      local cached = ['resource!="events"'];
      q.withType(q.any([
        q.compare(data.resourceSize(cached), '>', alerts.ResourceLarge.bytes),
        q.compare(data.resourceObjects(cached), '>', alerts.ResourceLarge.objects),
      ])),

    FinalizerStuck:
      local limits = alerts.FinalizerStuck;
      local named = limits.overdueByFinalizer;
      local overdue(matchers, time) = q.compare(data.finalizerAge(matchers + heeded), '>', seconds(time));
      local except(name) = 'finalizer!=' + q.quote(name);
      local only(name, time) = overdue(['finalizer=' + q.quote(name)], time);
      local stuck = q.any(
        if p.is(named) then
          [overdue(p.each('namedFinalizers', 'comma', except(p.item)), limits.overdue)]
          + p.each('limitedFinalizers', 'or', only(p.item, p.itemDuration))
        else
          [overdue(std.map(except, std.objectFields(named)), limits.overdue)]
          + [only(name, named[name]) for name in std.objectFields(named) if named[name] != 'never']
      );
      // A CRD waits for its objects. When every terminating CRD has overdue ones, those are the cause.
      local cleanup = ['finalizer="customresourcecleanup.apiextensions.k8s.io"'];
      local typesWithOverdue = q.call('label_join', [data.finalizerAge(), '"name", ".", "resource", "group"']);
      local waiting = q.and(data.deletionTimestamp(cleanup), keys.cluster + ['name'], typesWithOverdue);
      q.withType(q.binary(stuck, 'unless', q.any([
        data.finalizerAge(['resource="namespaces"', 'finalizer="kubernetes"']),
        q.binary(q.by('count', keys.finalizer, waiting), '>=', data.finalizerObjects(cleanup)),
      ]))),

    NamespaceStuck: q.by('max', keys.namespace, q.compare(
      data.finalizerAge(['resource="namespaces"', 'finalizer="kubernetes"'] + heeded),
      '>',
      seconds(alerts.NamespaceStuck.overdue),
    )),
  }
