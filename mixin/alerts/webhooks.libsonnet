local q = import '../lib/promql.libsonnet';
local t = import '../lib/template.libsonnet';

function(config, series, conditions)
  local keys = series.keys.webhook;
  local about(name, expr='%s', matchers=[]) = t.lookup(series.all[name].record, keys, expr, matchers);
  local webhook = 'The {{ $labels.phase }} webhook ' + t.label('webhook');
  local isConversion = t.is('phase', 'conversion');
  local kind = t.when(isConversion, 'crd', '{{ $labels.phase }}webhookconfigurations');
  local service = t.found('service_namespace') + '/' + t.found('service_name');

  local failing = {
    lookups: {
      configured: about('webhookInfo'),
      problems: about('webhookProblem', 'max by (reason) (%s)'),
      errors: about('webhookErrors', 'round(%s) > 0'),
      workloads: about('blockedWorkloads', 'topk(5, %s)'),
      misconfigured: about('webhookProblem', 'topk(1, %s)', ['reason!="no_endpoints"']),
      backend: about('webhookInfo', 'topk(1, %s)', ['service_name!=""']),
    },
    description:
      self.headline
      + t.list('$configured', 'configuration', 'Configured in', t.found('configuration') + t.when('.Labels.service_name', ' (Service ' + service + ')'))
      + t.list('$problems', 'reason', 'Problem', '{{ .Labels.reason }}')
      + t.list('$errors', 'outcome', 'Failed calls in ' + config.webhookWindow, t.count + ' {{ .Labels.outcome }}')
      + t.list('$workloads', 'namespace', 'Workloads that cannot create pods', t.count + ' in ' + t.found('namespace')),
    // With nothing wrong in the configuration, the fault is in what serves it.
    command: t.cases(
      [
        ['$misconfigured', t.first('$misconfigured', 'kubectl get ' + kind + ' ' + t.found('configuration') + ' -o yaml')],
        ['$backend', t.first('$backend', 'kubectl -n ' + t.found('service_namespace') + ' get pods,endpointslices -o wide')],
      ],
      'kubectl get ' + kind + '{{ range $configured }} ' + t.found('configuration') + '{{ end }} -o yaml',
    ),
  };

  [
    failing {
      name: 'WebhookBlocking',
      summary: 'An admission webhook cannot be called, and requests are refused.',
      headline: webhook + ' cannot be called, so the requests that it intercepts fail.',
    },
    failing {
      name: 'WebhookUnavailable',
      summary: 'A webhook is in no state to be called.',
      lookups+: { failsClosed: about('webhookInfo', '%s', ['failure_policy="Fail"']) },
      headline: webhook + ' is unavailable. ' + t.cases(
        [
          [isConversion, 'Its objects cannot be read or written in other versions, which stalls informers and deletions.'],
          ['or $failsClosed $workloads', 'Any request that it intercepts will be refused.'],
        ],
        'Any request that it intercepts will pass unchecked.',
      ),
    },
    failing {
      name: 'WebhookBypassed',
      summary: 'A fail-open webhook keeps failing or hanging.',
      headline:
        webhook + ' fails {{ humanizePercentage $value }} of its calls. '
        + 'Requests pass without it (bypassed), or wait until their client gives up (cancelled).',
    },
    failing {
      name: 'WebhookErrorsIntermittent',
      local period = config.alerts.WebhookErrorsIntermittent.period,
      // An outage's errors stay in the period after it ends, and have been reported already.
      local reported = 'ALERTS{alertname=~"KubeVitalsWebhook(Blocking|Unavailable|Bypassed)", alertstate="firing"}',
      expr: q.unless(conditions.WebhookErrorsIntermittent, keys, 'max_over_time(' + reported + '[' + period + '])'),
      summary: "A share of a webhook's calls keeps failing.",
      headline:
        webhook + ' failed {{ humanizePercentage $value }} of its calls over ' + period + ', not counting denials. '
        + 'Now and then a request is refused, or passes unchecked.',
    },
    failing {
      name: 'WebhookSlow',
      summary: "A webhook's calls come close to its time-out.",
      headline:
        webhook + ' takes {{ humanizePercentage $value }} of its time-out to answer. '
        + 'Every request that it intercepts waits that long, and a little more load will make its calls fail.',
    },
    {
      name: 'PolicyBroken',
      local ofBinding(name, expr) = t.lookup(series.all[name].record, series.keys.binding, expr),
      summary: 'An admission policy cannot be evaluated.',
      lookups: { problem: ofBinding('policyProblem', 'topk(1, %s)'), workloads: ofBinding('policyBlockedWorkloads', 'topk(5, %s)') },
      description:
        'The {{ $labels.phase }} admission policy' + t.first('$problem', ' ' + t.found('policy')) + ', bound by ' + t.label('binding')
        + ', cannot be evaluated' + t.first('$problem', ': {{ .Labels.reason }}') + '. The requests that it matches are refused, or pass unchecked.'
        + t.list('$workloads', 'namespace', 'Workloads that cannot create pods', t.count + ' in ' + t.found('namespace')),
      command: 'kubectl get {{ $labels.phase }}admissionpolicybindings ' + t.label('binding') + ' -o yaml',
    },
    {
      name: 'WebhookCAExpiring',
      summary: "A webhook's CA bundle is about to expire.",
      description:
        webhook + ' in ' + t.label('configuration') + ' has no CA that is valid after {{ humanizeTimestamp $value }}. '
        + 'From then on, every call to it fails.',
      command: 'kubectl get ' + kind + ' ' + t.label('configuration') + ' -o yaml',
    },
  ]
