local seconds = (import '../lib/duration.libsonnet').seconds;
local q = import '../lib/promql.libsonnet';

function(config, view, panels)
  local data = view.data;
  local keys = view.keys.workload;
  local chosen = ['workload=~"$workload"'];
  local here = [view.inNamespace] + chosen;
  local info(metric, labels=[]) = q.by('max', keys + labels, data.raw(metric, here));
  local withName(expr) = q.join(expr, 'name', '/', ['namespace', 'workload']);
  local nameColumn = { label: 'name', title: 'Controller' };
  local restarts = 'controller_restarts_total';

  local inState(state) = data.controllerState(['state="' + state + '"']);
  local status = view.ranked(keys, view.states('controllers', except=['LockHeldByDeadPod']) + [
    [inState('unknown'), 'Unknown', 'purple'],
    [data.controllerState(['state=~"oom_killed|crashing|not_running|forbidden|stalled"']), 'Failing, ignored', 'text'],
    [inState('starting'), 'Starting', 'blue'],
    [inState('running'), 'Running', 'green'],
    [inState('scaled_to_zero'), 'Scaled to zero', 'text'],
    [inState('removed'), 'Removed', 'text'],
  ]);

  // One series for each of the chosen controllers' `links`, with the value that `expr` has for the same `labels`.
  local through(links, labels, expr) = q.operate(withName(links), '*', labels, q.by('max', labels, expr));

  // Informers are known by their user, so workloads that share a service account share these rows.
  local user = q.replace(q.join(info('controller_info', ['service_account']), 'controller', ':', ['namespace', 'service_account']), 'controller', 'system:serviceaccount:$1', 'controller', '(.+)');
  local ofUsers(expr) = q.and(expr, view.keys.cluster + ['controller'], user);
  local theirs = ['source=~"audit|inflight"'];
  local synced = view.ranked(view.keys.informer, [
    [data.informerFailing(theirs), 'Failing', view.colour('InformerNotSyncing')],
    [q.compare(data.informerSynced(theirs), '==', 0), 'Loading or dying', 'blue'],
    [data.informerSynced(theirs), 'Synced', 'green'],
  ]);

  // A lock can be in another namespace than its controller, so the namespace variable does not apply to it.
  local lockOf = q.replace(withName(info('controller_lock_info', ['lock_namespace', 'lease', 'lock'])), 'namespace', '$1', 'lock_namespace', '(.*)');
  local lockIs(states) = q.compare(view.everywhere.leaseState(['state=~"' + states + '"']), '==', 1);
  local lockStatus = view.ranked(view.keys.lease, [
    [view.everywhere.deadLockHolder(), 'Held by a dead pod', view.colour('LockHeldByDeadPod')],
    [lockIs('expired|missing'), 'No leader', view.colour('LeaseExpired')],
    [lockIs('held'), 'Held', 'green'],
    [lockIs('released'), 'Released', 'text'],
    [lockIs('abandoned'), 'Abandoned', 'text'],
    [lockIs('unknown'), 'Unknown', 'purple'],
    [lockOf, 'Not timed', 'text'],
  ]);

  local served = info('controller_webhook_info', ['webhook', 'phase']);
  local webhookStatus = view.ranked(view.keys.webhook, view.states('webhooks', except=['PolicyBroken']) + [[served, 'No finding', 'text']]);

  {
    description: 'Is this controller running, why does it restart, and what depends on it?',
    rows: [
      {
        height: 4,
        panels: [
          panels.problems('controllers', 'Controller problems'),
          panels.stat({
            title: 'Controllers',
            description: 'The chosen workloads that the exporter takes for controllers.',
            expr: q.call('count', [info('controller_info')]),
            needs: 'controllers',
          }),
          panels.stat({
            title: 'Restarts',
            description: "Restarts of the chosen controllers' containers in the time range.",
            expr: q.call('sum', [view.inRange(restarts, keys + ['reason'], here)]),
            needs: 'controllers',
            zero: 'None',
            limits: [[1, 'orange']],
          }),
        ],
      },
      {
        height: 8,
        panels: [
          panels.table({
            title: 'State',
            description: 'Each chosen controller, the worst first. Click a name to see only that one.',
            rows: q.and(status.expr, keys, q.any([info('controller_state'), view.firing(chosen)])),
            labels: [
              { label: 'workload', title: 'Controller', links: [panels.workloadLink] },
              { label: 'namespace', title: 'Namespace' },
              { label: 'workload_kind', title: 'Kind', width: 110 },
            ],
            value: { title: 'State', width: 170, names: status.names },
            on: ['namespace', 'workload_kind', 'workload'],
            more: [
              { title: 'Trouble', width: 480, label: 'story', expr: view.stories.ofControllers },
              { title: 'Memory limit', width: 120, unit: 'bytes', expr: data.controllerMemoryLimit() },
            ],
            needs: 'controllers',
            none: 'No controller is known',
          }),
        ],
      },
      {
        height: 10,
        panels: [
          panels.graph({
            title: 'Restarts per hour, by reason',
            description: 'Restarts of its containers, whichever pod they were in.',
            expr: withName(q.compare(q.compare(view.rate(restarts, keys + ['reason'], here), '*', 3600), '>', 0)),
            legend: ['name', 'reason'],
            unit: 'short',
            needs: 'controllers',
          }),
          panels.graph({
            title: 'Load against the memory limit',
            description: 'For controllers that were seen to load a type: the size of what they load, the low and high estimate of the memory that this needs, and their limit. Sizes need Kubernetes 1.34 or --informer.probe.',
            local load = data.controllerLoad(chosen),
            expr: withName(q.any([
              q.set(q.and(data.controllerMemoryLimit(), keys, load), 'what', 'limit'),
              q.replace(data.controllerMemoryNeeded(chosen), 'what', 'needs ($1)', 'bound', '(.*)'),
              q.replace(q.withType(load), 'what', 'loads $1', 'api_resource', '(.*)'),
            ])),
            legend: ['name', 'what'],
            unit: 'bytes',
            needs: 'syncs',
          }),
        ],
      },
      {
        height: 8,
        panels: [
          panels.table({
            title: 'Syncs',
            description: "The informers of the chosen controllers' service accounts. A sync of under about 2 seconds is seen only with the audit stream.",
            rows: ofUsers(synced.expr),
            shape: function(expr) view.briefly(q.withType(expr)),
            labels: [{ label: 'controller', title: 'Service account' }, { label: 'api_resource', title: 'Type', links: [panels.link('Open the informers dashboard', 'informers')] }],
            value: { title: 'State', width: 140, names: synced.names },
            on: ['controller', 'api_resource'],
            more: [{
              title: 'Took',
              width: 100,
              unit: 's',
              expr: data.informerDuration(theirs),
              limits: [[seconds(config.alerts.InformerSyncSlow.longerThan), view.colour('InformerSyncSlow')]],
            }],
            needs: 'syncs',
            none: 'No sync was seen',
          }),
        ],
      },
      {
        height: 8,
        panels: [
          panels.table({
            title: 'Locks',
            description: 'The leader locks that the chosen controllers hold or last held, and any lock in the chosen namespaces that a dead pod holds.',
            rows: q.on('or', view.keys.lease, [
              q.operate(lockOf, '*', view.keys.lease, lockStatus.expr),
              q.and(lockStatus.expr, view.keys.lease, data.deadLockHolder()),
            ]),
            shape: function(expr) q.join(expr, 'object', '/', ['namespace', 'lease']),
            labels: [nameColumn, { label: 'object', title: 'Lock', links: [panels.link('Open the leases dashboard', 'leases')] }],
            value: { title: 'State', width: 160, names: lockStatus.names },
            needs: 'locks',
            none: 'None holds a lock',
          }),
          panels.table({
            title: 'Webhooks',
            description: "The webhooks that the chosen controllers' pods serve.",
            rows: through(served, view.keys.webhook, webhookStatus.expr),
            labels: [
              nameColumn,
              { label: 'webhook', title: 'Webhook', links: [panels.link('Open the webhooks dashboard', 'webhooks')] },
              { label: 'phase', title: 'Phase', width: 100 },
            ],
            value: { title: 'State', width: 160, names: webhookStatus.names },
            needs: 'servedWebhooks',
            none: 'None serves a webhook',
          }),
        ],
      },
    ],
  }
