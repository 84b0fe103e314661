local t = import '../lib/template.libsonnet';

function(config, series, conditions)
  local about(name, expr='%s', matchers=[]) = t.lookup(series.all[name].record, series.keys.lease, expr, matchers);
  local lock = '{{ $labels.lock }} ' + t.label('namespace') + '/' + t.label('lease');
  local inNamespace = 'kubectl -n ' + t.label('namespace');
  local showLock = inNamespace + ' get {{ $labels.lock }} ' + t.label('lease') + ' -o yaml';
  local showPods = inNamespace + ' get pods -o wide';

  local alert = {
    lookups: {
      webhooks: t.lookup(
        series.all.webhookRisk.record,
        series.keys.cluster,
        'max by (webhook) (%s and on (' + std.join(', ', series.keys.webhook) + ') ' + series.all.webhookErrors.record + ' > 0)',
        ['risk="intercepts_leases"'],
      ),
    },
    description: self.headline + t.list('$webhooks', 'webhook', 'Likely cause, a failing webhook on leases', t.found('webhook'), given='(not $incident)'),
  };

  [
    alert {
      name: 'RequiredLeaseUnheld',
      summary: 'A required controller has no leader.',
      lookups+: { state: about('leaseState', 'topk(1, %s == 1)', ['state=~"expired|released|missing"']) },
      headline:
        'The required ' + lock + ' is ' + t.first('$state', '{{ .Labels.state }}', 'not held')
        + '. Its controller has no leader, so it reconciles nothing.',
      command: showPods,
    },
    alert {
      name: 'LeaseExpired',
      summary: 'A leader stopped renewing its lock, and nobody took over.',
      headline:
        'The ' + lock + ' has expired and nobody has taken it over. '
        + 'Unless it was uninstalled, its controller is down and reconciles nothing.',
      command: showLock,
    },
    alert {
      name: 'LeaseRenewSlow',
      summary: 'A leader is close to losing its lock to slow renewals.',
      lookups+: { duration: about('leaseDuration') },
      headline:
        'Renewing the ' + lock + ' takes about {{ humanizeDuration $value }}. A request times out at about a third of '
        + "the lock's duration" + t.first('$duration', ' of {{ humanizeDuration .Value }}')
        + '; the leader then exits, and its work stops.',
      command: showLock,
    },
    alert {
      name: 'LeaderFlapping',
      summary: 'A leader keeps restarting.',
      lookups+: { latency: about('leaseLatency', '%s >= 0.1') },
      headline:
        'The leader of the ' + lock + ' restarted {{ $value }} times in ' + config.alerts.LeaderFlapping.window
        + '. Each time, its work stops until it has the lock and its caches again.'
        + t.fact('$latency', 'Renewals now take about {{ humanizeDuration .Value }}.'),
      command: showPods,
    },
  ]
