local dashboards = import 'dashboards/dashboards.libsonnet';
local checked = import 'lib/checked.libsonnet';
local routes = import 'routes.libsonnet';
local groups = import 'rules/groups.libsonnet';
local settings = import 'rules/settings.libsonnet';

(import 'config.libsonnet') + {
  local config = checked($._config.kubeVitals),
  local rules = groups(config, settings(config)),

  prometheusRules+:: { groups+: rules.records },
  prometheusAlerts+:: { groups+: rules.alerts },
  grafanaDashboards+:: dashboards(config),
  kubeVitalsAlertmanager:: routes(config),
}
