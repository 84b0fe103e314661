// What the dashboards know: the exporter's series under their variables, its verdicts, and what is unseen.
// Replicas are merged by max, since every pod that publishes a series reports the same thing.
local q = import 'promql.libsonnet';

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

function(config) {
  local cluster = [config.clusterLabel],
  local inCluster = config.clusterLabel + '=~"$cluster"',
  local ns = config.namespaceLabel,

  ns: ns,
  keys: {
    cluster: cluster,
    workload: cluster + [ns, 'workload_kind', 'workload'],
    lease: cluster + [ns, 'lease', 'lock'],
    webhook: cluster + ['webhook', 'phase'],
    resource: cluster + ['group', 'resource'],
    informer: self.resource + ['source', 'controller'],
    finalizer: self.resource + [ns, 'finalizer'],
  },
  scope: ['job=~"$job"', inCluster],
  // What belongs to no namespace concerns all of them.
  inNamespace: ns + '=~"$namespace|"',
  all(metric, matchers=[]): q.select('kubevitals_' + metric, $.scope + matchers),
  here(metric, matchers=[]): $.all(metric, [$.inNamespace] + matchers),
  up: q.select('up', std.set($.scope + [config.selector])),
  inputUp(matchers=[]): q.by(if config.sharded then 'min' else 'max', cluster + ['input'], $.all('input_up', matchers)),
  firing(matchers=[]): q.select('ALERTS', ['alertstate="firing"', 'alertname=~"KubeVitals.+"', inCluster] + matchers),
  // The exporter's verdicts. `alerts` is a pattern of names without their prefix.
  judged(alerts): $.all('alert_since_timestamp_seconds', ['alert=~"' + alerts + '"']),
  threshold(name): $.all('threshold', ['name="' + name + '"']),

  increase(counter, labels, range='$__range'): q.call('round', [q.by('max', labels, 'increase(%s[%s])' % [counter, range])]),
  // Rare events are counted, since a rate would make a hundred an hour of three in two minutes.
  lastHour(counter, labels): q.scalar($.increase(counter, labels, '1h'), '>', 0),
  rate(counter, labels): q.by('max', labels, 'rate(%s[$__rate_interval])' % counter),
  p99(buckets, labels, range='$__rate_interval'):
    q.by('max', labels, 'histogram_quantile(0.99, increase(%s[%s])) >= 0' % [buckets, range]),
  // The prefix that all service accounts share would fill a column.
  briefly(expr): q.replace(expr, 'controller', '$1/$2', 'controller', 'system:serviceaccount:([^:]+):(.+)'),
  named(expr, label): q.join(expr, 'name', '/', [ns, label]),
  // The matcher for the informers of real controllers, as opposed to the exporter's own.
  ofControllers: 'source=~"audit|inflight"',

  // One series for each cluster that has, had or should have an exporter; with none, one for no cluster.
  clusters: q.by('group', cluster, q.firstOf([
    q.any([
      'max_over_time(%s[$__range])' % $.all('build_info'),
      $.up,
      q.select('ALERTS', ['alertname="KubeVitalsDown"', inCluster]),
    ]),
    'vector(1)',
  ])),
  seeing(needs):
    local inputs = inputsOf[needs];
    local allUp = q.scalar(q.by('sum', cluster, $.inputUp(['input=~"' + std.join('|', inputs) + '"'])), '==', std.length(inputs));
    local whole = if config.sharded then q.unless(allUp, cluster, $.up + ' == 0') else allUp;
    local audit = $.inputUp(['input="audit"']);
    if needs == 'rules' then q.and(q.by('group', cluster, $.all('build_info')), cluster, q.select('', ['__name__=~".+:kubevitals_.+"', inCluster]))
    // Controllers' own syncs come from the requests in flight, the audit stream, or both.
    else if needs == 'syncs' then q.and(whole, cluster, q.any([$.all('inflight_apiservers_read') + ' > 0', audit + ' == 1']))
    // The collector can be off while discovery runs, and the audit stream counts once it is on.
    else if needs == 'informers' then q.unless(q.and(whole, cluster, $.all('informer_synced')), cluster, audit + ' == 0')
    else whole,
  unseen(needs): q.unless($.clusters, cluster, $.seeing(needs)),

  // For a table's column: [expression, text, colour] from the worst down, as one value and its mappings.
  ranked(labels, states): {
    local n = std.length(states),
    expr: q.any([q.constant(labels, states[i][0], n - i) for i in std.range(0, n - 1)]),
    names: { [std.toString(n - i)]: { text: states[i][1], color: states[i][2] } for i in std.range(0, n - 1) },
  },
  bySeverity(labels, critical, warning, info):
    $.ranked(labels, [[critical, 'critical', 'red'], [warning, 'warning', 'orange'], [info, 'info', 'blue']]),
}
