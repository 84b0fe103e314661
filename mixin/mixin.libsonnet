local alertmanager = import 'alertmanager.libsonnet';
local alerts = import 'alerts/alerts.libsonnet';
local dashboards = import 'dashboards/dashboards.libsonnet';
local checked = import 'lib/checked.libsonnet';
local incidents = import 'rules/incidents.libsonnet';
local records = import 'rules/records.libsonnet';

(import 'config.libsonnet') + {
  local config = checked($._config.kubeVitals),

  prometheusRules+:: { groups+: records(config) },
  prometheusAlerts+:: { groups+: alerts(config) + incidents(config) },
  grafanaDashboards+:: dashboards(config),
  kubeVitalsAlertmanager:: alertmanager(config),
}
