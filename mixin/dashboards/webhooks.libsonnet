local q = import 'promql.libsonnet';

function(config, view, panels, problems)
  local keys = view.keys.webhook;
  local sum(expr) = q.call('sum', [expr]);
  local webhook(metric, matchers=[]) = view.all('webhook_' + metric, matchers);
  local errors = webhook('call_errors_total');
  local failing = q.scalar(view.rate(errors, keys + ['outcome']), '>', 0);
  local counted(title, counter) = { title: title, width: 85, unit: 'locale', expr: view.increase(counter, keys) };
  local failed(title) = counted(title, webhook('call_errors_total', ['outcome="' + std.asciiLower(title) + '"'])) { limits: [[1, 'orange']] };
  local blockedWorkloads = q.by('max', keys + [view.ns], view.here('webhook_blocked_workloads'));
  local status = (import 'states.libsonnet').ofWebhooks(view, q.any([webhook('info'), webhook('calls_total')]));

  local webhookColumn = { label: 'webhook', title: 'Webhook' };
  local phaseColumn = { label: 'phase', title: 'Phase', width: 100 };
  local configurationColumn = { label: 'configuration', title: 'Configuration' };
  local clientNames = { _users: { text: 'People' }, _nodes: { text: 'Kubelets' }, _other: { text: 'Other clients' } };
  local graph(spec) = panels.graph({ legend: ['webhook', 'phase'], needs: 'calls' } + spec);

  {
    description: 'Which webhooks cannot be called, why, and what they block.',
    rows: [
      panels.row(4, [
        problems.tile('webhooks'),
        panels.stat({
          title: 'Blocked workloads',
          description: 'Workloads that cannot create pods now, because a webhook cannot be called.',
          expr: sum(blockedWorkloads),
          needs: 'configurations',
          limits: [[1, 'red']],
        }),
        panels.stat({
          title: 'Failed calls',
          description: 'In the time range: blocked, bypassed or cancelled. Denials are not among them.',
          expr: sum(view.increase(errors, keys + ['outcome'])),
          unit: 'locale',
          needs: 'calls',
          limits: [[1, 'orange']],
        }),
        panels.stat({
          title: 'Denials',
          description: 'In the time range. A denial is a webhook at work, not an error.',
          expr: sum(view.increase(webhook('denials_total'), keys)),
          unit: 'locale',
          needs: 'calls',
        }),
        panels.stat({
          title: 'API servers read',
          description: 'API server processes whose counters were read recently. Calls from any other are unseen.',
          expr: sum(q.by('max', view.keys.cluster, view.all('apiserver_processes_seen'))),
          needs: 'calls',
        }),
      ]),
      panels.row(6, [problems.table('webhooks')]),
      panels.row(8, [
        panels.table({
          title: 'Webhooks',
          description: 'Every webhook, the worst first. Counts are over the time range. Blocked: the request was refused. Bypassed: it passed without the webhook. Cancelled: the client gave up first.',
          rows: status.expr,
          labels: [webhookColumn, phaseColumn],
          value: { title: 'Status', width: 150, names: status.names },
          on: ['webhook', 'phase'],
          more: [
            panels.controllerColumn { width: 150, expr: view.all('controller_webhook_info') },
            { title: 'On failure', width: 85, label: 'failure_policy', expr: webhook('info') },
            counted('Calls', webhook('calls_total')),
            failed('Blocked'),
            failed('Bypassed'),
            failed('Cancelled'),
            counted('Denied', webhook('denials_total')),
            { title: '99% within', width: 95, unit: 's', expr: view.p99(webhook('call_duration_seconds_bucket'), keys, '$__range') },
          ],
          needs: 'webhooks',
          none: 'There is no webhook',
        }),
      ]),
      panels.row(7, [
        panels.table({
          title: 'Broken Services and certificates',
          description: 'Found in the configuration, so a webhook is listed before any request fails.',
          span: 3,
          rows: webhook('problem'),
          labels: [webhookColumn, configurationColumn, { label: 'reason', title: 'Problem', width: 160 }],
          value: { title: 'State', width: 90, names: { '1': { text: 'Broken', color: 'orange' } } },
          on: ['webhook', 'configuration'],
          more: [{
            title: 'Service',
            label: 'backend',
            expr: q.join(webhook('info'), 'backend', '/', ['service_namespace', 'service_name']),
          }],
          needs: 'configurations',
          none: 'None is broken',
        }),
        panels.table({
          title: 'Blocked workloads by namespace',
          description: 'Workloads that cannot create pods now. They stay here while their controllers back off and errors dwindle.',
          span: 2,
          rows: blockedWorkloads,
          labels: [webhookColumn, { label: view.ns, title: 'Namespace' }],
          value: { title: 'Workloads', width: 110, limits: [[1, 'red']] },
          needs: 'configurations',
          none: 'None is blocked',
        }),
      ]),
      panels.row(10, [
        graph({
          title: 'Share of calls that fail',
          description: 'The dashed line is the limit of KubeVitalsWebhookBlocking.',
          expr: q.binary(q.by('sum', keys, failing), '/', view.rate(webhook('calls_total'), keys)),
          unit: 'percentunit',
          limit: 'WebhookBlocking.errorShare',
        }),
        graph({
          title: 'Failed calls by outcome',
          description: 'Calls per second that were blocked, bypassed or cancelled.',
          expr: failing,
          legend+: ['outcome'],
          unit: 'reqps',
          softMax: 0.1,
        }),
      ]),
      panels.row(10, [
        graph({
          title: 'Call duration, 99th percentile',
          description: 'As the API server timed it. Every request that a webhook intercepts waits this long.',
          expr: view.p99(webhook('call_duration_seconds_bucket'), keys),
          unit: 's',
          softMax: 0.1,
        }),
        graph({
          title: 'Denials per second',
          description: 'Not errors. But a webhook that denies updates can keep a finalizer from being removed.',
          expr: q.scalar(view.rate(webhook('denials_total'), keys), '>', 0),
          unit: 'reqps',
          softMax: 0.1,
        }),
        panels.table({
          title: 'Who was hit, and why',
          span: 1.4,
          description: 'Failed calls in the time range, from the audit stream. They are the same failures as above: do not add them.',
          rows: q.scalar(view.increase(view.all('audit_webhook_errors_total'), view.keys.cluster + ['webhook', 'controller', 'cause']), '>', 0),
          shape: view.briefly,
          labels: [webhookColumn, { label: 'controller', title: 'Client', names: clientNames }, { label: 'cause', title: 'Cause' }],
          value: { title: 'Failed calls', width: 100, unit: 'locale' },
          needs: 'audit',
          none: 'No call failed',
        }),
      ]),
      panels.row(7, [
        panels.table({
          title: 'CA bundles',
          description: 'Time until the last CA in the bundle expires, the soonest first.',
          rows: webhook('ca_expiry_timestamp_seconds') + ' - time()',
          ascending: true,
          labels: [webhookColumn, configurationColumn],
          value: { title: 'Expires in', width: 100, unit: 's' },
          needs: 'configurations',
          none: 'No webhook has a CA bundle',
        }),
        panels.table({
          title: 'Where an outage would spread',
          description: 'Webhooks that intercept their own pods, kube-system or leader leases. Nothing is wrong yet.',
          rows: webhook('risk'),
          labels: [webhookColumn, { label: 'risk', title: 'Risk', width: 190 }],
          value: { title: 'State', width: 90, names: { '1': { text: 'At risk', color: 'blue' } } },
          needs: 'configurations',
          none: 'No risk was found',
        }),
      ]),
    ],
  }
