local q = import '../lib/promql.libsonnet';

local inputs = {
  discovery: 'API discovery',
  controllers: 'Controllers',
  leases: 'Leases',
  webhooks: 'Webhook configurations',
  apiserver_metrics: 'Webhook calls',
  finalizers: 'Finalizers',
  audit: 'Audit stream (optional)',
};

function(config, view, panels)
  local data = view.data;
  local cluster = view.keys.cluster;
  local anyUnseen = q.unless(view.clusters, cluster, q.all([view.seeing(signal) for signal in view.signals]));

  local exporterDown = q.unless(view.clusters, cluster, data.raw('input_up'));
  local inputDown = q.compare(data.inputUp(), '==', 0);
  local podDown = data.up + ' == 0';
  local byInput(expr) =
    std.foldl(function(named, input) q.replace(named, 'what', inputs[input], 'input', input), std.objectFields(inputs), expr);
  local switchedOff(input) = q.set(q.unless(q.by('group', cluster, data.raw('input_up')), cluster, data.raw('input_up', ['input="' + input + '"'])), 'input', input);
  local gaps = view.ranked(cluster + ['what'], [
    [q.set(exporterDown, 'what', 'Everything'), 'Exporter down', 'purple'],
    [byInput(inputDown), 'Input down', 'purple'],
    [q.replace(podDown, 'what', 'Exporter $1', 'instance', '(.*)'), 'Pod down', 'purple'],
    [byInput(data.raw('input_up') + ' == 0'), 'Down in one pod', 'purple'],
    [q.replace(data.raw('series_dropped') + ' > 0', 'what', 'Part of $1', 'metric', '(?:kubevitals_)?(.*)'), 'Capped', 'blue'],
    [byInput(q.any([switchedOff(input) for input in std.objectFields(inputs)])), 'Switched off', 'blue'],
    [q.set(q.compare(q.by('max', cluster, data.raw('inflight_apiservers_read')), '==', 0), 'what', "Controllers' syncs in flight"), 'Not covered', 'blue'],
    [q.join(data.informerFailing(['source="self"', 'reason="forbidden"']), 'what', '.', ['resource', 'group']), 'No permission', 'text'],
  ]);

  local firing = view.ranked(cluster + ['alertname'], [
    [view.firing([matcher[0]]), matcher[1], view.colours[matcher[1]]]
    for matcher in [['severity="critical"', 'critical'], ['severity!~"critical|info"', 'warning'], ['severity="info"', 'info']]
  ]);

  {
    description: 'Is anything wrong with the controllers, where, and what cannot be seen?',
    rows: [
      { height: 7, panels: (import 'incidents.libsonnet')(config, view, panels, anyUnseen) },
      {
        height: 3,
        panels: [
          panels.problems(signal, std.asciiUpper(signal[0]) + signal[1:std.length(signal) - 1] + ' problems') {
            fieldConfig+: { defaults+: { links: [panels.link('Open the ' + signal + ' dashboard', signal)] } },
          }
          for signal in view.signals
        ] + [
          panels.stat({
            title: 'Inputs down',
            description: 'Inputs that the exporter cannot read now. Unseen if a selected cluster has no exporter.',
            expr: q.call('count', [inputDown]),
            unseen: q.any([exporterDown] + (if config.sharded then [podDown] else [])),
            zero: 'None',
            limits: [[1, 'purple']],
          }),
        ],
      },
      {
        height: 10,
        panels: [
          panels.table({
            title: 'What is wrong',
            description: "Each object that has a firing alert or meets an alert's condition now, with its worst problem. Click a signal for its dashboard.",
            span: 2,
            rows: q.any([q.set(view.findings(signal), 'signal', signal) for signal in view.signals]),
            labels: [
              { label: 'object', title: 'Object' },
              { label: 'problem', title: 'Problem', width: 180 },
              { label: 'signal', title: 'Signal', width: 100, links: [panels.link('Open the dashboard', '${__value.raw}')], names: { overview: { text: '–' } } },
            ],
            value: { title: 'Severity', width: 100, names: view.severityNames },
            // Every cell of a linked column is a link, so this row's leads back here.
            unseenRows: q.set(q.set(anyUnseen, 'object', 'Incomplete: see what is unseen'), 'signal', 'overview'),
            none: 'Nothing is wrong in what can be seen',
          }),
          panels.table({
            title: 'What is unseen',
            description: 'Gaps in coverage, the widest first. No alert can come from what is listed here. Types without permission, and inputs that are switched off, raise no alert themselves.',
            rows: gaps.expr,
            labels: [{ label: 'what', title: 'Unseen' }],
            value: { title: 'Why', width: 140, names: gaps.names },
            none: 'Everything is covered',
          }),
        ],
      },
      {
        height: 8,
        panels: [
          panels.table({
            title: 'Alerts firing',
            description: 'What Prometheus sends to Alertmanager now, before grouping, inhibition and silences.',
            rows: firing.expr,
            labels: [{ label: 'alertname', title: 'Alert' }],
            value: { title: 'Severity', width: 100, names: firing.names },
            on: ['alertname'],
            more: [{ title: 'Objects', width: 90, expr: q.by('count', cluster + ['alertname'], view.firing()) }],
            unseenRows: q.set(view.unseen('rules'), 'alertname', 'No rules loaded, or no exporter'),
            none: 'No alert is firing',
          }),
          panels.graph({
            title: 'Alerts over time',
            description: 'Objects with a firing alert, stacked. A gap is time in which the rules did not run or had no exporter.',
            expr: q.by('count', cluster + ['alertname'], view.firing()),
            legend: ['alertname'],
            stacked: true,
            unit: 'none',
            needs: 'rules',
          }),
        ],
      },
    ],
  }
