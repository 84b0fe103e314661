// The mixin as the Helm chart holds it: with @@NAME@@ wherever the chart's templates put a value.
local defaults = (import 'config.libsonnet')._config.kubeVitals;
local placeholder(name) = '@@' + name + '@@';

local forDashboards = defaults {
  namespaceLabel: placeholder('namespaceLabel'),
  exporterURL: placeholder('exporterURL'),
  grafanaURL: placeholder('grafanaURL'),
  runbookURLPattern: placeholder('runbooksURL') + '#%s',
};

local forRules = forDashboards {
  ownerLabels: [placeholder('ownerLabels')],
  ignoredNamespaces: [placeholder('ignoredNamespaces')],
  alerts: {
    // The chart leaves disabled alerts out by itself.
    [alert]: std.mapWithKey(function(key, _) placeholder(alert + '.' + key), defaults.alerts[alert]) { enabled: true }
    for alert in std.objectFields(defaults.alerts)
  },
};
local groups = (import 'rules/groups.libsonnet')(forRules, placeholder('settings'));

{
  defaults: defaults,
  groups: groups.records + groups.alerts,
  dashboards: (import 'dashboards/dashboards.libsonnet')(forDashboards),
  alertmanager: (import 'routes.libsonnet')(defaults),
}
