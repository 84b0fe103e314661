local q = import 'promql.libsonnet';

local inputs = {
  discovery: 'API discovery',
  controllers: 'Controllers',
  leases: 'Leases',
  webhooks: 'Webhook configurations',
  apiserver_metrics: 'Webhook calls',
  finalizers: 'Finalizers',
  diagnosis: 'Findings',
  audit: 'Audit stream (optional)',
};

function(config, view, panels, problems)
  local cluster = view.keys.cluster;
  local anyUnseen = q.unless(view.clusters, cluster, q.on('and', cluster, std.map(view.seeing, problems.signals)));

  local exporterDown = q.unless(view.clusters, cluster, view.all('input_up'));
  local inputDown = q.scalar(view.inputUp(), '==', 0);
  local podDown = view.up + ' == 0';
  local byInput(expr) =
    std.foldl(function(named, input) q.replace(named, 'what', inputs[input], 'input', input), std.objectFields(inputs), expr);
  local switchedOff(input) = q.set(q.unless(q.by('group', cluster, view.all('input_up')), cluster, view.all('input_up', ['input="' + input + '"'])), 'input', input);
  local gaps = view.ranked(cluster + ['what'], [
    [q.set(exporterDown, 'what', 'Everything'), 'Exporter down', 'purple'],
    [byInput(inputDown), 'Input down', 'purple'],
    [q.replace(podDown, 'what', 'Exporter $1', 'instance', '(.*)'), 'Pod down', 'purple'],
    [byInput(view.all('input_up') + ' == 0'), 'Down in one pod', 'purple'],
    [q.replace(view.all('series_dropped') + ' > 0', 'what', 'Part of $1', 'metric', '(?:kubevitals_)?(.*)'), 'Capped', 'blue'],
    [byInput(q.any([switchedOff(input) for input in std.objectFields(inputs) if input != 'diagnosis'])), 'Switched off', 'blue'],
    [q.set(q.scalar(q.by('max', cluster, view.all('inflight_apiservers_read')), '==', 0), 'what', "Controllers' syncs in flight"), 'Not covered', 'blue'],
    [q.join(view.all('informer_failing', ['source="self"', 'reason="forbidden"']), 'what', '.', ['resource', 'group']), 'No permission', 'text'],
  ]);

  local firing(matchers=[]) = view.firing([view.inNamespace] + matchers);
  local alerts = view.bySeverity(cluster + ['alertname'], firing(['severity="critical"']), firing(['severity!="info"']), firing());
  local incidents = (import 'incidents.libsonnet')(config, view, panels, anyUnseen);

  {
    description: 'Is anything wrong with the controllers, where, and what cannot be seen?',
    rows: [
      panels.row(7, [incidents.now]),
      panels.row(3, [
        problems.tile(signal) {
          fieldConfig+: { defaults+: { links: [panels.link('Open the ' + signal + ' dashboard', signal)] } },
        }
        for signal in problems.signals
      ] + [
        panels.stat({
          title: 'Inputs down',
          description: 'Inputs that the exporter cannot read now. Unseen if a selected cluster has no exporter.',
          expr: q.call('count', [inputDown]),
          unseen: q.any([exporterDown] + (if config.sharded then [podDown] else [])),
          zero: 'None',
          limits: [[1, 'purple']],
        }),
      ]),
      panels.row(10, [
        panels.table({
          title: 'What is wrong',
          description: 'Each object of the chosen incidents that the exporter finds in trouble, or that has a firing alert. Click a signal for its dashboard.',
          span: 2,
          rows: q.any([q.set(problems.ranked(signal, ['incident=~"$incident"']), 'signal', signal) for signal in problems.signals]),
          labels: [
            { label: 'object', title: 'Object' },
            { label: 'alert', title: 'Problem', width: 190 },
            { label: 'signal', title: 'Signal', width: 100, links: [panels.link('Open the dashboard', '${__value.raw}')], names: { overview: { text: '–' } } },
          ],
          value: problems.severityColumn,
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
      ]),
      panels.row(7, [incidents.nextSteps]),
      panels.row(8, [incidents.past]),
      panels.row(8, [
        panels.table({
          title: 'Alerts firing',
          description: 'What Prometheus sends to Alertmanager now, before grouping, inhibition and silences.',
          rows: alerts.expr,
          labels: [{ label: 'alertname', title: 'Alert' }],
          value: { title: 'Severity', width: 100, names: alerts.names },
          on: ['alertname'],
          more: [{ title: 'Objects', width: 90, expr: q.by('count', cluster + ['alertname'], firing()) }],
          unseenRows: q.set(view.unseen('rules'), 'alertname', 'No rules loaded, or no exporter'),
          none: 'No alert is firing',
        }),
        panels.graph({
          title: 'Alerts over time',
          description: 'Objects with a firing alert, stacked. A gap is time in which the rules did not run or had no exporter.',
          expr: q.by('count', cluster + ['alertname'], firing()),
          legend: ['alertname'],
          stacked: true,
          unit: 'none',
          needs: 'rules',
        }),
      ]),
    ],
  }
