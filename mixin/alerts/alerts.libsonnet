// Turns each signal's texts and conditions into rules. Severities, windows and links are added here, in one pass.
local seconds = (import '../lib/duration.libsonnet').seconds;
local t = import '../lib/template.libsonnet';

local signals = {
  controllers: import 'controllers.libsonnet',
  webhooks: import 'webhooks.libsonnet',
  leases: import 'leases.libsonnet',
  informers: import 'informers.libsonnet',
  finalizers: import 'finalizers.libsonnet',
  exporter: import 'exporter.libsonnet',
};

function(config)
  local series = (import '../lib/series.libsonnet')(config);
  local conditions = (import '../lib/conditions.libsonnet')(config, series.recorded);
  local cluster = '$labels.' + config.clusterLabel;

  local incident = (import 'incident.libsonnet')(config, series);
  local links = (import '../lib/links.libsonnet')(config);

  local dashboardURL(signal) =
    std.rstripChars(config.grafanaURL, '/') + '/d/kube-vitals-' + (if signal == 'exporter' then 'overview' else signal)
    + '{{ with ' + cluster + ' }}?var-cluster={{ urlquery . }}{{ end }}';

  local rule(signal, alert) =
    local settings = config.alerts[alert.name];
    local name = 'KubeVitals' + alert.name;
    local told = if signal == 'exporter' then alert else incident.tell(alert);
    {
      alert: name,
      expr: if 'expr' in alert then alert.expr else conditions[alert.name],
      [if seconds(settings['for']) != 0 then 'for']: settings['for'],
      [if seconds(settings.keepFiringFor) != 0 then 'keep_firing_for']: settings.keepFiringFor,
      labels: config.extraLabels { severity: settings.severity },
      annotations: {
        summary: alert.summary,
        description:
          t.declare(std.get(alert, 'lookups', {}))
          + std.get(told, 'prelude', '') + '{{ with ' + cluster + ' }}[{{ . }}] {{ end }}' + told.description + '\nNext: ' + told.command,
        runbook_url: links.runbook(name),
        [if config.exporterURL != '' && signal != 'exporter' then 'incident_url']: incident.url(links.exporter),
        [if config.grafanaURL != '' then 'dashboard_url']: dashboardURL(signal),
      },
    };

  [
    {
      name: 'kube-vitals-' + signal,
      rules: [rule(signal, alert) for alert in signals[signal](config, series, conditions) if config.alerts[alert.name].enabled],
    }
    for signal in std.objectFields(signals)
  ]
