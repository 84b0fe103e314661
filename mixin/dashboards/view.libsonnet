// What the dashboards know: the data under their variables, what is wrong in it, and what is unseen.
local clusters = import '../lib/clusters.libsonnet';
local p = import '../lib/placeholders.libsonnet';
local q = import '../lib/promql.libsonnet';

local severityRank = { critical: 3, warning: 2, info: 1 };

function(config)
  local series = (import '../lib/series.libsonnet')(config);
  local keys = series.keys;
  local inCluster = config.clusterLabel + '=~"$cluster"';
  local scope = ['job=~"$job"', inCluster];
  // What belongs to no namespace concerns all of them.
  local inNamespace = 'namespace=~"$namespace|"';
  local data = series.computed(scope, inNamespace);
  local everywhere = series.computed(scope);
  local firing(matchers) = q.select('ALERTS', ['alertstate="firing"', inCluster, inNamespace] + matchers);
  // An alert can fire without its condition: while it keeps firing, or from rules that were built with other settings.
  local conditions = std.mapWithKey(
    function(alert, condition) q.any([condition, firing(['alertname="KubeVitals' + alert + '"'])]),
    (import '../lib/conditions.libsonnet')(config, data),
  ) + {
    // A binding takes a webhook's place in the table of webhooks.
    PolicyBroken: q.replace(super.PolicyBroken, 'webhook', 'policy binding $1', 'binding', '(.+)'),
  };
  // The prefix that all service accounts share would fill a column.
  local briefly(expr) = q.replace(expr, 'controller', '$1/$2', 'controller', 'system:serviceaccount:([^:]+):(.+)');

  local named(labels, separator) = function(expr) q.join(expr, 'object', separator, labels);
  local webhook = named(['webhook'], ' ');
  local lease = named(['namespace', 'lease'], '/');
  local workload = named(['namespace', 'workload'], '/');
  local informer(expr) = named(['controller', 'api_resource'], ': ')(briefly(expr));
  // By signal, the worst first: alert, how to name its object, and what to call it.
  local findings = {
    controllers: [
      ['ControllerDown', workload, 'Down'],
      ['ControllerForbidden', workload, 'Lacks a right'],
      ['ControllerStalled', workload, 'Stalled'],
      ['LockHeldByDeadPod', lease, 'Held by a dead pod'],
      ['ControllerMemoryTight', workload, 'Near its memory limit'],
    ],
    informers: [
      ['APIGroupUnavailable', named(['group', 'version'], '/'), 'API unavailable'],
      ['InformerNotSyncing', informer, 'Not syncing'],
      ['InformerSyncSlow', informer, 'Slow to sync'],
      ['ResourceLarge', named(['api_resource'], ' '), 'Large type'],
    ],
    leases: [
      ['RequiredLeaseUnheld', lease, 'Required, no leader'],
      ['LeaseExpired', lease, 'Expired'],
      ['LeaseRenewSlow', lease, 'Slow to renew'],
      ['LeaderFlapping', lease, 'Leader keeps restarting'],
    ],
    webhooks: [
      ['WebhookBlocking', webhook, 'Blocking requests'],
      ['WebhookUnavailable', webhook, 'Unavailable'],
      ['PolicyBroken', webhook, 'Policy broken'],
      ['WebhookBypassed', webhook, 'Failing open'],
      ['WebhookErrorsIntermittent', webhook, 'Failing now and then'],
      ['WebhookSlow', webhook, 'Slow'],
      ['WebhookCAExpiring', webhook, 'CA expiring'],
    ],
    finalizers: [
      ['FinalizerStuck', named(['namespace', 'api_resource', 'finalizer'], ' · '), 'Deletion stuck'],
      ['NamespaceStuck', named(['namespace'], ' '), 'Namespace stuck'],
    ],
  };
  // A disabled alert has rank 0. Queries filter by rank, so that the chart's values need to change only that number.
  local rank(alert) =
    local settings = config.alerts[alert];
    if p.is(settings.severity) then p.of('rank', alert)
    else if settings.enabled then std.get(severityRank, settings.severity, severityRank.warning)
    else 0;

  // The inputs that a panel needs. The audit stream is optional unless it is named.
  local inputsOf = {
    controllers: ['controllers'],
    locks: ['controllers', 'leases'],
    servedWebhooks: ['controllers', 'webhooks'],
    syncs: ['discovery'],
    informers: ['discovery'],
    leases: ['leases'],
    webhooks: ['webhooks', 'apiserver_metrics'],
    configurations: ['webhooks'],
    calls: ['apiserver_metrics'],
    finalizers: ['finalizers'],
    audit: ['audit'],
  };

  {
    keys: keys,
    scope: scope,
    inNamespace: inNamespace,
    data: data,
    everywhere: everywhere,
    stories: (import '../rules/stories.libsonnet')(series, everywhere),
    conditions: conditions,
    signals: ['controllers', 'informers', 'leases', 'webhooks', 'finalizers'],
    firing(matchers=[]): firing(['alertname=~"KubeVitals.+"', 'alertname!="KubeVitalsPartOfIncident"'] + matchers),
    briefly: briefly,

    // One series for each of `labels` in `expr`, with this value.
    constant(labels, expr, value): q.compare(q.by('group', labels, expr), '*', value),
    // A counter's growth, merged across replicas.
    growth(name, metric, labels, range, matchers=[]):
      q.by('max', labels, name + '(' + data.raw(metric, matchers) + '[' + range + '])'),
    rate(metric, labels, matchers=[]): self.growth('rate', metric, labels, '$__rate_interval', matchers),
    inRange(metric, labels, matchers=[]): q.call('round', [self.growth('increase', metric, labels, '$__range', matchers)]),
    p99(metric, labels, matchers=[], range='$__rate_interval'):
      local buckets = 'increase(' + data.raw(metric + '_bucket', matchers) + '[' + range + '])';
      q.by('max', labels, q.compare(q.call('histogram_quantile', ['0.99', buckets]), '>=', 0)),

    // One series for each cluster that has, had or should have an exporter; with none, one for no cluster.
    clusters:
      // With All jobs, `up` is only ours by the alerts' selector.
      local seen = [clusters.remembered(config, data.raw('build_info')), data.up];
      local selected(expr) =
        q.and(q.replace(expr, 'selected', 'yes', config.clusterLabel, '$cluster'), ['selected'], q.set('vector(1)', 'selected', 'yes'));
      q.by('group', keys.cluster, q.firstOf([q.any(seen + clusters.expected(config, selected)), 'vector(1)'])),
    seeing(needs):
      local inputs = inputsOf[needs];
      local up = data.inputUp(['input=~"' + std.join('|', inputs) + '"']);
      local all = q.compare(q.by('sum', keys.cluster, up), '==', std.length(inputs));
      local whole = if config.sharded then q.unless(all, keys.cluster, data.up + ' == 0') else all;
      if needs == 'rules' then q.by('group', keys.cluster, q.select(series.steadyRecord, scope))
      // Controllers' own syncs come from the requests in flight, the audit stream, or both.
      else if needs == 'syncs' then
        q.and(whole, keys.cluster, q.any([data.raw('inflight_apiservers_read') + ' > 0', data.inputUp(['input="audit"']) + ' == 1']))
      else if needs != 'informers' then whole
      // The collector can be off while discovery runs, and the audit stream counts once it is on.
      else q.unless(q.and(whole, keys.cluster, data.raw('informer_synced')), keys.cluster, data.inputUp(['input="audit"']) + ' == 0'),
    unseen(needs): q.unless(self.clusters, keys.cluster, self.seeing(needs)),

    // One series for each object, labelled with its worst problem, whose value is the severity's rank.
    findings(signal, minRank=1):
      local ranked(finding) = self.constant(keys.cluster + ['object'], finding[1](conditions[finding[0]]), rank(finding[0]));
      q.on('or', keys.cluster + ['object'], [
        q.set(q.compare(ranked(finding), '>=', minRank), 'problem', finding[2])
        for finding in findings[signal]
      ]),
    problemCount(signal): q.call('count', [self.findings(signal, severityRank.warning)]),

    // For a table of all objects: [expression, text, colour] from the worst down, as one value and its mappings.
    ranked(labels, states): {
      local n = std.length(states),
      expr: q.any([$.constant(labels, states[i][0], n - i) for i in std.range(0, n - 1)]),
      names: { [std.toString(n - i)]: { text: states[i][1], color: states[i][2] } for i in std.range(0, n - 1) },
    },
    colours: { critical: 'red', warning: 'orange', info: 'blue' },
    colour(alert):
      local severity = config.alerts[alert].severity;
      if p.is(severity) then p.of('colour', alert) else std.get(self.colours, severity, self.colours.warning),
    ifEnabled(alert): q.and(conditions[alert], [], 'vector(' + rank(alert) + ') > 0'),
    states(signal, except=[]):
      [[self.ifEnabled(finding[0]), finding[2], self.colour(finding[0])] for finding in findings[signal] if !std.member(except, finding[0])],
    severityNames: { [std.toString(severityRank[name])]: { text: name, color: $.colours[name] } for name in std.objectFields(severityRank) },
  }
