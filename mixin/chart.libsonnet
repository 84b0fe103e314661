// The mixin as the Helm chart holds it: with a placeholder wherever a value of the chart belongs.
local p = import 'lib/placeholders.libsonnet';
local defaults = (import 'config.libsonnet')._config.kubeVitals;

local open(alert, settings) = {
  [key]: p.of(if std.isNumber(settings[key]) then 'number' else 'text', alert + '.' + key)
  for key in std.objectFields(settings)
  // The chart leaves disabled alerts out by itself.
  if key != 'enabled'
};

local config = defaults {
  ignoredNamespaces: p.of('text', 'ignoredNamespaces'),
  exporterURL: p.of('text', 'exporterURL'),
  grafanaURL: p.of('text', 'grafanaURL'),
  runbookURLPattern: p.of('text', 'runbooksURL') + '#%s',
  alerts: std.mapWithKey(function(alert, settings) settings + open(alert, settings), defaults.alerts),
};

local withSeverity(severity) =
  defaults { alerts: std.mapWithKey(function(_, settings) settings { severity: severity }, defaults.alerts) };

{
  defaults: defaults,
  groups: (import 'rules/records.libsonnet')(config) + (import 'alerts/alerts.libsonnet')(config) + (import 'rules/incidents.libsonnet')(config),
  dashboards: (import 'dashboards/dashboards.libsonnet')(config),
  // Alertmanager's configuration if every alert had this severity.
  alertmanager: {
    [severity]: (import 'alertmanager.libsonnet')(withSeverity(severity))
    for severity in std.objectFields(defaults.alertmanager.receivers)
  },
}
