local q = import '../lib/promql.libsonnet';

function(config, view, panels)
  local data = view.data;
  local keys = view.keys.lease;
  local here = [view.inNamespace];
  local flapping = config.alerts.LeaderFlapping;
  local slow = config.alerts.LeaseRenewSlow;
  local inState(states) = q.compare(data.leaseState(['state=~"' + states + '"']), '==', 1);
  local counted(title, description, states) =
    { title: title, description: description, expr: q.call('count', [q.by('group', keys, inState(states))]), needs: 'leases' };
  local age = q.by('max', keys, data.raw('lease_renew_age_seconds', here));
  local latencyShare = q.binary(data.leaseLatency(), '/', q.and(data.leaseDuration(), keys, inState('held')));
  local withName(expr) = q.join(expr, 'name', '/', ['namespace', 'lease']);
  local graph(spec) = panels.graph({ legend: ['name'], needs: 'leases' } + spec { expr: withName(spec.expr) });

  local status = view.ranked(keys, view.states('leases') + [
    [view.ifEnabled('LockHeldByDeadPod'), 'Held by a dead pod', view.colour('LockHeldByDeadPod')],
    [inState('unknown'), 'Unknown', 'purple'],
    [inState('expired|missing'), 'Unheld, ignored', 'text'],
    [inState('held'), 'Held', 'green'],
    [inState('released'), 'Released', 'text'],
    [inState('abandoned'), 'Abandoned', 'text'],
  ]);

  {
    description: 'Which controllers have no leader, renew slowly, or keep restarting.',
    rows: [
      {
        height: 4,
        panels: [
          panels.problems('leases', 'Lease problems'),
          panels.stat(counted('Held', 'Leader locks that are being renewed.', 'held')),
          panels.stat(counted('Expired or missing', 'Locks that nobody renews, and required ones that do not exist.', 'expired|missing') { limits: [[1, 'orange']] }),
          panels.stat(counted('Released or abandoned', 'Mostly leftovers of stopped controllers. They raise no alert unless required.', 'released|abandoned')),
        ],
      },
      {
        height: 10,
        panels: [
          panels.table({
            title: 'Leader locks',
            description: 'Every leader lock, the worst first. Latency is the mean over ' + slow.window + '; the alert compares it with the duration. Restarts are over ' + flapping.window + '.',
            rows: status.expr,
            keysOfRows: withName(data.leaseState()),
            shape: withName,
            labels: [{ label: 'name', title: 'Lock' }, { label: 'lock', title: 'Kind', width: 100 }],
            value: { title: 'Status', width: 180, names: status.names },
            on: ['name', 'lock'],
            more: [
              { title: 'Required', width: 90, expr: data.leaseRequired(), names: { '0': { text: 'no' }, '1': { text: 'yes' } } },
              { title: 'Last renewed', width: 120, unit: 's', expr: age },
              { title: 'Duration', width: 90, unit: 's', expr: data.leaseDuration() },
              { title: 'Latency', width: 90, unit: 's', expr: data.leaseLatency() },
              { title: 'Of duration', width: 110, unit: 'percentunit', expr: latencyShare, limits: [[slow.durationShare, 'orange']] },
              { title: 'Restarts', width: 90, expr: data.leaseRestarts(), limits: [[flapping.restarts, 'orange']] },
              { title: 'Holder', label: 'holder', expr: data.raw('lease_info', here) },
            ],
            needs: 'leases',
            none: 'There is no leader lock',
          }),
        ],
      },
      {
        height: 10,
        panels: [
          graph({
            title: "Renew latency, as a share of the lock's duration",
            description: 'The mean over ' + slow.window + '. The line is the limit of KubeVitalsLeaseRenewSlow; requests time out at about a third.',
            expr: latencyShare,
            unit: 'percentunit',
            limit: slow.durationShare,
          }),
          graph({
            title: 'Time since the last renewal',
            description: 'Of held and expired locks. A healthy one stays below a few retry periods.',
            expr: q.and(age, keys, inState('held|expired')),
            unit: 's',
          }),
        ],
      },
      {
        height: 10,
        panels: [
          graph({
            title: 'Changes of leader',
            description: 'Within the last few minutes. Restart: a host that led before leads again. Handover: a new host, after a release. Takeover: a new host, without one.',
            expr: q.compare(q.call('round', [view.growth('increase', 'lease_holder_changes_total', keys + ['cause'], '$__rate_interval', here)]), '>', 0),
            legend: ['name', 'cause'],
            unit: 'none',
          }),
          graph({
            title: 'Renew latency, 99th percentile',
            description: 'Estimated from the intervals between renewals, so it includes the network and stalls in the controller.',
            expr: view.p99('lease_renew_latency_seconds', keys, here),
            unit: 's',
          }),
          graph({
            title: 'Time in the API server, 99th percentile',
            description: 'Of renewals, from the audit stream. If this is low while latency is high, the delay is in the network or the controller.',
            expr: view.p99('audit_lease_renew_duration_seconds', keys, here),
            unit: 's',
            needs: 'audit',
          }),
        ],
      },
    ],
  }
