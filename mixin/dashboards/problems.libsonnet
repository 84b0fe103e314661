// What the exporter has judged to be wrong with each signal: a tile that counts it, and a table that gives the causes.
local q = import 'promql.libsonnet';

// The exporter's own severities, as on its status page. Every other alert is a warning.
local critical = ['WebhookBlocking', 'RequiredLeaseUnheld'];
local info = ['ResourceLarge', 'TypesNotCovered'];

function(view, panels)
  local ns = view.ns;
  local inNamespace(expr) = q.join(q.join(expr, 'object', '', ['workload', 'lease']), 'object', '/', [ns, 'object']);
  // `alerts` is a pattern, so that a new alert finds its place by its name. `name` adds the label `object`.
  local signals = {
    controllers: { alerts: 'Controller.+|LockHeldByDeadPod|TypesNotCovered', name: inNamespace },
    leases: { alerts: '.*Lease.+|Leader.+', name: inNamespace },
    finalizers: { alerts: '.+Stuck', name(expr): q.join(q.withType(expr), 'object', ' · ', [ns, 'api_resource', 'finalizer']) },
    // These two hit every namespace, wherever their Service or account is.
    webhooks: { alerts: 'Webhook.+|Policy.+', everywhere: true, name(expr): q.join(expr, 'object', '', ['webhook', 'binding']) },
    informers: {
      alerts: 'Informer.+|APIGroup.+|ResourceLarge',
      everywhere: true,
      name(expr): q.join(q.join(q.withType(view.briefly(expr)), 'object', '/', ['api_resource', 'version']), 'object', ': ', ['controller', 'object']),
    },
  };
  local keys = view.keys.cluster + ['object', 'alert'];

  // An alert can fire with no verdict of the exporter's: Prometheus remembers for longer, and keeps it firing a while.
  local found(signal, matchers) =
    local own = signals[signal];
    local chosen = matchers + (if 'everywhere' in own then [] else [view.inNamespace]);
    local firing = view.firing(['alertname=~"KubeVitals(%s)"' % own.alerts] + chosen);
    q.by('group', keys, own.name(q.any([
      view.all('alert_since_timestamp_seconds', ['alert=~"%s"' % own.alerts] + chosen),
      q.replace(firing, 'alert', '$1', 'alertname', 'KubeVitals(.+)'),
    ])));

  local among(alerts) = q.any([q.set('vector(1)', 'alert', alert) for alert in alerts]);
  local severity = view.bySeverity(['alert'], among(critical), 'vector(1)', among(info));

  {
    signals: ['controllers', 'informers', 'leases', 'webhooks', 'finalizers'],
    severityColumn: { title: 'Severity', width: 90, first: true, names: severity.names },
    // One series for each object and alert, whose value is the severity's rank.
    ranked(signal, matchers=[]):
      local all = found(signal, matchers);
      q.any([q.times(all, ['alert'], severity.expr), q.scalar(all, '*', 2)]),

    tile(signal, matchers=[]): panels.stat({
      title: std.asciiUpper(signal[0]) + signal[1:std.length(signal) - 1] + ' problems',
      description: 'Objects that the exporter finds in trouble, or that have a firing alert. Unseen if there is none, but an input is down or switched off in a selected cluster.',
      expr: q.call('count', [q.by('group', view.keys.cluster + ['object'], q.unless(found(signal, matchers), ['alert'], among(info)))]),
      needs: signal,
      zero: 'None',
      limits: [[1, 'red']],
      // The exporter's own informers say little about those of controllers.
      [if signal == 'informers' then 'untested']: { text: 'No sync seen', expr: 'absent(%s)' % view.all('informer_synced', [view.ofControllers]) },
    }),

    table(signal, matchers=[]): panels.table({
      title: 'Problems and their causes',
      description: "What the exporter finds now, before any alert's wait, with the root cause of its incident.",
      rows: $.ranked(signal, matchers),
      labels: [{ label: 'object', title: 'Object', width: 260 }, { label: 'alert', title: 'Problem', width: 170 }],
      value: $.severityColumn,
      on: ['object', 'alert'],
      more: [{ title: 'Root cause', label: 'title', expr: signals[signal].name(view.all('alert_text', ['alert=~"%s"' % signals[signal].alerts])) }],
      needs: signal,
      none: 'None in what can be seen',
    }),
  }
