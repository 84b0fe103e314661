local q = import 'promql.libsonnet';
local states = import 'states.libsonnet';

function(config, view, panels, problems)
  local keys = view.keys.workload;
  local chosen = ['workload=~"$workload"'];
  local own(metric, matchers=[]) = view.here('controller_' + metric, chosen + matchers);
  local withName(expr) = view.named(expr, 'workload');
  local nameColumn = { label: 'name', title: 'Controller' };

  local inState(state) = own('state', ['state="' + state + '"']);
  local status = view.ranked(keys, [
    [inState('oom_killed'), 'Killed for memory', 'orange'],
    [inState('crashing'), 'Crashing', 'orange'],
    [inState('not_running'), 'Not running', 'orange'],
    [inState('forbidden'), 'Lacks a right', 'orange'],
    [inState('stalled'), 'Stalled', 'orange'],
    [inState('failing'), 'Its work fails', 'orange'],
    [inState('fighting'), 'In a fight', 'orange'],
    [inState('looping'), 'Looping', 'orange'],
    [inState('throttled'), 'Throttled', 'orange'],
    [q.and(own('state'), keys, view.judged('Controller.+')), 'Has a problem', 'orange'],
    [inState('unknown'), 'Unknown', 'purple'],
    [inState('starting'), 'Starting', 'blue'],
    [inState('running'), 'Running', 'green'],
    [inState('scaled_to_zero'), 'Scaled to zero', 'text'],
    [inState('removed'), 'Removed', 'text'],
  ]);
  local restarts = view.increase(own('restarts_total'), keys + ['reason']);

  // Informers are known by their user, so workloads that share a service account share these rows.
  local users = q.replace(q.join(own('info'), 'controller', ':', [view.ns, 'service_account']), 'controller', 'system:serviceaccount:$1', 'controller', '(.+)');
  local syncs = states.ofInformers(view, [view.ofControllers]);

  // A lock can be in another namespace than its controller, so the namespace variable does not apply to it.
  local locks = q.copy(withName(own('lock_info')), view.ns, 'lock_namespace');
  local lockStatus = states.ofLocks(view, [[locks, 'Not timed', 'text']]);
  local served = withName(own('webhook_info'));
  local webhookStatus = states.ofWebhooks(view, served);

  {
    description: 'Does this controller run and do its work, why does it restart, and what depends on it?',
    rows: [
      panels.row(4, [
        problems.tile('controllers', chosen),
        panels.stat({
          title: 'Controllers',
          description: 'The chosen workloads that the exporter takes for controllers.',
          expr: q.call('count', [q.by('group', keys, own('info'))]),
          needs: 'controllers',
        }),
        panels.stat({
          title: 'Restarts',
          description: "Restarts of the chosen controllers' containers in the time range.",
          expr: q.call('sum', [restarts]),
          needs: 'controllers',
          zero: 'None',
          limits: [[1, 'orange']],
        }),
      ]),
      panels.row(6, [problems.table('controllers', chosen)]),
      panels.row(8, [
        panels.table({
          title: 'State',
          description: 'Each chosen controller, the worst first. Click a name to see only that one.',
          rows: status.expr,
          labels: [panels.controllerColumn, { label: view.ns, title: 'Namespace' }, { label: 'workload_kind', title: 'Kind', width: 110 }],
          value: { title: 'State', width: 170, names: status.names },
          on: [view.ns, 'workload_kind', 'workload'],
          more: [
            { title: 'Reason', width: 170, label: 'reason', expr: own('failure_info') },
            { title: 'Restarts', width: 90, expr: q.by('sum', keys, restarts), limits: [[1, 'orange']] },
            { title: 'Memory limit', width: 120, unit: 'bytes', expr: own('memory_limit_bytes') },
          ],
          needs: 'controllers',
          none: 'No controller is known',
        }),
      ]),
      panels.row(10, [
        panels.graph({
          title: 'Restarts in the past hour, by reason',
          description: 'Restarts of its containers, whichever pod they were in.',
          expr: withName(view.lastHour(own('restarts_total'), keys + ['reason'])),
          legend: ['name', 'reason'],
          unit: 'none',
          needs: 'controllers',
        }),
        panels.graph({
          title: 'Load against the memory limit',
          description: 'The limit of each controller that was killed for memory or seen to load a type, the size of what it loads, and the low and high estimate of the memory that this needs. Sizes need Kubernetes 1.34 or --informer.probe.',
          local load = own('load_bytes'),
          local killed = q.any([inState('oom_killed'), own('restarts_total', ['reason="oom_killed"']) + ' > 0']),
          expr: withName(q.any([
            q.set(q.and(own('memory_limit_bytes'), keys, q.any([load, killed])), 'what', 'limit'),
            q.replace(own('memory_needed_bytes'), 'what', 'needs ($1)', 'bound', '(.*)'),
            q.replace(q.withType(load), 'what', 'loads $1', 'api_resource', '(.*)'),
          ])),
          legend: ['name', 'what'],
          unit: 'bytes',
          needs: 'syncs',
        }),
      ]),
      panels.row(8, [
        panels.graph({
          title: 'Failing objects',
          description: 'Objects whose conditions or Warning Events say that reconciling them fails. One among many is usually the mistake of its owner.',
          expr: withName(q.withType(own('failing_objects'))),
          legend: ['name', 'api_resource'],
          unit: 'none',
          needs: 'controllers',
        }),
        panels.graph({
          title: 'Writes a second',
          description: 'An estimate of the objects that it creates or changes. A high, flat line is a loop or a fight.',
          expr: withName(own('write_rate')),
          legend: ['name'],
          unit: 'reqps',
          needs: 'controllers',
        }),
        panels.graph({
          title: 'Wait for a seat',
          description: "The longest that a request waited in the API server's flow control, while its priority level was full.",
          expr: withName(own('queue_wait_seconds')),
          legend: ['name', 'priority_level'],
          unit: 's',
          needs: 'syncs',
        }),
      ]),
      panels.row(8, [
        panels.table({
          title: 'Syncs',
          description: "The informers of the chosen controllers' service accounts. A sync of under about 2 seconds is seen only with the audit stream.",
          rows: q.and(syncs.expr, view.keys.cluster + ['controller'], users),
          shape: function(expr) view.briefly(q.withType(expr)),
          labels: [{ label: 'controller', title: 'Service account' }, { label: 'api_resource', title: 'Type', links: [panels.link('Open the informers dashboard', 'informers')] }],
          value: { title: 'State', width: 140, names: syncs.names },
          on: ['controller', 'api_resource'],
          more: [{ title: 'Took', width: 100, unit: 's', expr: view.all('informer_sync_duration_seconds', [view.ofControllers]) }],
          needs: 'syncs',
          none: 'No sync was seen',
        }),
      ]),
      panels.row(8, [
        panels.table({
          title: 'Locks',
          description: 'The leader locks that the chosen controllers hold or last held.',
          rows: q.times(locks, view.keys.lease, lockStatus.expr),
          shape: function(expr) q.join(expr, 'object', '/', [view.ns, 'lease']),
          labels: [nameColumn, { label: 'object', title: 'Lock', links: [panels.link('Open the leases dashboard', 'leases')] }],
          value: { title: 'State', width: 160, names: lockStatus.names },
          needs: 'locks',
          none: 'None holds a lock',
        }),
        panels.table({
          title: 'Webhooks',
          description: "The webhooks that the chosen controllers' pods serve.",
          rows: q.times(served, view.keys.webhook, webhookStatus.expr),
          labels: [
            nameColumn,
            { label: 'webhook', title: 'Webhook', links: [panels.link('Open the webhooks dashboard', 'webhooks')] },
            { label: 'phase', title: 'Phase', width: 100 },
          ],
          value: { title: 'State', width: 160, names: webhookStatus.names },
          needs: 'servedWebhooks',
          none: 'None serves a webhook',
        }),
      ]),
    ],
  }
