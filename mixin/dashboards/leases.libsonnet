local q = import 'promql.libsonnet';

function(config, view, panels, problems)
  local keys = view.keys.lease;
  local lease(metric, matchers=[]) = view.here('lease_' + metric, matchers);
  local inState(pattern) = q.by('group', keys, lease('state', ['state=~"' + pattern + '"']) + ' == 1');
  local counted(title, description, pattern) = { title: title, description: description, expr: q.call('count', [inState(pattern)]), needs: 'leases' };
  local latency = q.by('max', keys, 'increase(%s[5m]) / (increase(%s[5m]) > 0)' % [lease('renew_latency_seconds_' + part) for part in ['sum', 'count']]);
  // Releasing a lease sets its duration to 1s, which is no measure of the renewals before.
  local latencyShare = q.binary(latency, '/', q.and(q.by('max', keys, lease('duration_seconds')), keys, inState('held')));
  local withName(expr) = view.named(expr, 'lease');
  local graph(spec) = panels.graph({ legend: ['name'], needs: 'leases' } + spec { expr: withName(spec.expr) });
  local status = (import 'states.libsonnet').ofLocks(view);

  {
    description: 'Which controllers have no leader, renew slowly, or keep restarting.',
    rows: [
      panels.row(4, [
        problems.tile('leases'),
        panels.stat(counted('Held', 'Leader locks that are being renewed.', 'held')),
        panels.stat(counted('Expired or missing', 'Locks that nobody renews, and required ones that do not exist.', 'expired|missing') { limits: [[1, 'orange']] }),
        panels.stat(counted('Released or abandoned', 'Mostly leftovers of stopped controllers. They raise no alert unless required.', 'released|abandoned')),
      ]),
      panels.row(6, [problems.table('leases')]),
      panels.row(10, [
        panels.table({
          title: 'Leader locks',
          description: 'Every leader lock, the worst first. Latency is the mean over 5 minutes. Restarts are over the time range.',
          rows: q.and(status.expr, keys, q.any([lease('state'), view.here('lock_held_by_dead_pod')])),
          shape: withName,
          labels: [{ label: 'name', title: 'Lock' }, { label: 'lock', title: 'Kind', width: 90 }],
          value: { title: 'Status', width: 150, names: status.names },
          on: ['name', 'lock'],
          more: [
            panels.controllerColumn { expr: q.copy(view.all('controller_lock_info'), view.ns, 'lock_namespace') },
            { title: 'Required', width: 80, expr: lease('required'), names: { '0': { text: 'no' }, '1': { text: 'yes' } } },
            { title: 'Renewed', width: 80, unit: 's', expr: lease('renew_age_seconds') },
            { title: 'Duration', width: 80, unit: 's', expr: lease('duration_seconds') },
            { title: 'Latency', width: 80, unit: 's', expr: latency },
            { title: 'Restarts', width: 80, expr: view.increase(lease('holder_changes_total', ['cause="restart"']), keys) },
            { title: 'Holder', width: 160, label: 'holder', expr: lease('info') },
          ],
          needs: 'leases',
          none: 'There is no leader lock',
        }),
      ]),
      panels.row(10, [
        graph({
          title: "Renew latency, as a share of the lock's duration",
          description: 'The mean over 5 minutes. The dashed line is the limit of KubeVitalsLeaseRenewSlow; requests time out at about a third.',
          expr: latencyShare,
          unit: 'percentunit',
          limit: 'LeaseRenewSlow.durationShare',
          softMax: 0.1,
        }),
        graph({
          title: 'Time since the last renewal',
          description: 'Of held and expired locks. A healthy one stays below a few retry periods.',
          expr: q.and(lease('renew_age_seconds'), keys, inState('held|expired')),
          unit: 's',
        }),
      ]),
      panels.row(10, [
        graph({
          title: 'Changes of leader in the past hour',
          description: 'Restart: a host that led before leads again. Handover: a new host, after a release. Takeover: a new host, without one.',
          expr: view.lastHour(lease('holder_changes_total'), keys + ['cause']),
          legend: ['name', 'cause'],
          unit: 'none',
        }),
        graph({
          title: 'Renew latency, 99th percentile',
          description: 'Estimated from the intervals between renewals, so it includes the network and stalls in the controller.',
          expr: view.p99(lease('renew_latency_seconds_bucket'), keys),
          unit: 's',
        }),
        graph({
          title: 'Time in the API server, 99th percentile',
          description: 'Of renewals, from the audit stream. If this is low while latency is high, the delay is in the network or the controller.',
          expr: view.p99(view.here('audit_lease_renew_duration_seconds_bucket'), keys),
          unit: 's',
          needs: 'audit',
        }),
      ]),
    ],
  }
