// All rules. `settings` is the PromQL of settings.libsonnet. Whatever else comes from `config` is only ever copied
// into text, so the Helm chart can put placeholders there.

// An alert's group and dashboard, by how its name starts.
local topics = {
  controllers: ['Controller', 'Lock'],
  finalizers: ['Finalizer', 'Namespace'],
  informers: ['Informer', 'APIGroup', 'Resource'],
  leases: ['Lease', 'Leader', 'RequiredLease'],
  webhooks: ['Webhook', 'Policy'],
};
local topicOf(alert) =
  ([topic for topic in std.objectFields(topics) for start in topics[topic] if std.startsWith(alert, start)] + ['overview'])[0];

function(config, settings)
  local names = (import 'names.libsonnet')(config);
  local links = (import '../lib/links.libsonnet')(config);
  local aboutExporter = (import 'exporter.libsonnet')(config, names);
  local ifSet(label, text) = '{{ with $labels.' + label + ' }}' + text + '{{ end }}';

  // For when Prometheus remembers more than the exporter, which then has no words for it.
  local namespace = '{{ $labels.%s }}' % config.namespaceLabel;
  local ownWords = {
    LeaderFlapping: {
      title: 'The leader of the {{ $labels.lock }} %s/{{ $labels.lease }} keeps restarting' % namespace,
      next: 'kubectl get pods -n %s -o wide' % namespace,
    },
    WebhookErrorsIntermittent: {
      title: 'Calls to the {{ $labels.phase }} webhook {{ $labels.webhook }} keep failing now and then',
      next: 'kubectl get validatingwebhookconfigurations,mutatingwebhookconfigurations',
    },
  };

  local ofIncident(alert) = {
    local word(label) = if alert in ownWords then ifSet(label, '{{ . }}{{ else }}' + ownWords[alert][label]) else '{{ $labels.' + label + ' }}',
    // With the offset, an alert never races an election that is still being written, which could let both sides of a tie fire.
    expr: 'topk without (incident, ' + names.words + ') (1, subject:kubevitals_alert:worded{alert="' + alert + '"} offset 5s)',
    // An empty value drops the label, so that new words restart no wait. Annotations can still read it.
    labels: { [label]: '' for label in ['alert', 'incident'] + names.wordLabels },
    summary: word('title'),
    details: '{{ $labels.details }}',
    next: word('next'),
  };

  local rule(alert) =
    local own = config.alerts[alert];
    local told = std.get(aboutExporter, alert, ofIncident(alert));
    {
      alert: 'KubeVitals' + alert,
      expr: told.expr,
      'for': own['for'],
      [if own.keepFiringFor != '0s' then 'keep_firing_for']: own.keepFiringFor,
      labels: std.get(told, 'labels', {}) + config.extraLabels + { severity: own.severity },
      annotations: {
        summary: told.summary,
        description: told.summary + '.' + told.details + ifSet(config.clusterLabel, '\nCluster: {{ . }}') + '\nNext: ' + told.next,
        runbook_url: links.runbook('KubeVitals' + alert),
        [if config.exporterURL != '' && !(alert in aboutExporter) then 'incident_url']:
          links.exporter + '/' + ifSet('incident', 'incidents/{{ urlquery . | reReplaceAll "%2F" "/" | reReplaceAll "[+]" "%20" }}'),
        [if config.grafanaURL != '' then 'dashboard_url']:
          std.rstripChars(config.grafanaURL, '/') + '/d/kube-vitals-' + topicOf(alert) + ifSet(config.clusterLabel, '?var-cluster={{ urlquery . }}'),
      },
    };

  local enabled = [{ name: alert, topic: topicOf(alert) } for alert in std.objectFields(config.alerts) if config.alerts[alert].enabled];
  {
    records: [
      { name: 'kube-vitals-history.rules', rules: (import 'history.libsonnet')(config, names) },
      { name: 'kube-vitals.rules', rules: (import 'election.libsonnet')(names, settings) },
    ],
    alerts: [
      { name: 'kube-vitals-' + topic, rules: [rule(alert.name) for alert in enabled if alert.topic == topic] }
      for topic in std.set([alert.topic for alert in enabled])
    ],
  }
