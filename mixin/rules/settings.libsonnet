// The enabled alerts' settings as PromQL, a line for each, so that the other rules are the same for any settings.
// A line is named ALERT.setting, or ALERT.setting/KEY for an entry of a map or a list. Durations are in seconds.
local defaults = (import '../config.libsonnet')._config.kubeVitals.alerts;
local seconds = (import '../lib/duration.libsonnet').seconds;
local literals = import '../lib/literals.libsonnet';

local decidedInPromQL = ['Blind', 'Down', 'LeaderFlapping', 'WebhookErrorsIntermittent'];
local notThresholds = ['enabled', 'severity', 'for', 'keepFiringFor', 'overdue', 'overdueByFinalizer'];

local line(name, value) =
  local number = if value == 'never' then 'Inf' else literals.number(if std.isString(value) then seconds(value) else value);
  'label_replace(vector(%s), "name", %s, "", "")' % [number, literals.quote(name)];

function(config)
  local lines(alert, settings) =
    local byFinalizer = std.get(settings, 'overdueByFinalizer', {});
    // Only to be compared with the exporter's. One that is left alone here may be anything there.
    local changedThresholds = [
      key
      for key in std.objectFields(settings)
      if !std.member(decidedInPromQL, alert) && !std.member(notThresholds, key) && settings[key] != defaults[alert][key]
    ];
    [line(alert + '.grade', grade) for grade in std.find(settings.severity, config.severities)]
    + [line(alert + '.' + key, settings[key]) for key in ['for', 'keepFiringFor', 'overdue'] + changedThresholds if key in settings]
    + [line(alert + '.overdue/' + finalizer, byFinalizer[finalizer]) for finalizer in std.objectFields(byFinalizer)]
    + [line(alert + '.expectedClusters/' + cluster, 1) for cluster in std.get(settings, 'expectedClusters', [])];

  local all = std.flattenArrays([lines(alert, config.alerts[alert]) for alert in std.objectFields(config.alerts) if config.alerts[alert].enabled]);
  if all == [] then 'vector(0)' else std.join('\nor ', all)
