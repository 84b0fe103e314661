local duration = import '../lib/duration.libsonnet';
local q = import '../lib/promql.libsonnet';

function(config)
  local series = (import '../lib/series.libsonnet')(config);
  local keys = series.keys;
  local raw = series.recorded.raw;
  local up = series.recorded.up;
  local grace = '[' + config.restartGrace + ']';

  local steady = {
    record: series.steadyRecord,
    expr: q.by('max', keys.pod, q.all([up + ' == 1', 'min_over_time(' + up + grace + ') == 1'])),
  };

  // A gap would restart every `for`. So a pod that has just gone, or just come back, is taken at its last word,
  // unless a running pod publishes the series.
  local acrossRestarts(merged) = q.any([
    merged.expr(raw),
    q.by('max', merged.labels, q.unless('last_over_time(' + raw(merged.gauge) + grace + ')', keys.pod, steady.record)),
  ]);

  // A sync's duration includes its failed attempts, and stands until the next sync. This marks the durations that
  // are really an outage's, for as long as they stand. A controller's time-outs are slowness, and are not marked.
  local slow = config.alerts.InformerSyncSlow;
  local failedLately(matchers) =
    local failures = raw('informer_sync_failures_total', matchers);
    q.binary(failures, 'unless', failures + ' == ' + failures + ' offset ' + slow.failureWindow);
  local syncDuration = raw('informer_sync_duration_seconds');
  local outage = {
    record: series.outageRecord,
    expr: q.any([
      q.and(
        q.compare(syncDuration, '>', duration.seconds(slow.longerThan)),
        keys.informer + ['job', 'instance'],
        q.any([failedLately(['source="self"']), failedLately(['reason=~"forbidden|not_found|conversion|unavailable"'])]),
      ),
      q.binary(syncDuration, '==', 'last_over_time(' + series.recorded.outageDuration + '[1h])'),
    ]),
  };

  // Keyed by name: two series are one when their windows are set alike.
  local exprs = std.foldl(
    function(found, merged) found { [merged.record]: if 'gauge' in merged then acrossRestarts(merged) else merged.expr(raw) },
    std.objectValues(series.all),
    {},
  );

  [{
    name: 'kube-vitals.rules',
    rules: [steady, outage] + [{ record: name, expr: exprs[name] } for name in std.objectFields(exprs)]
           + (import 'stories.libsonnet')(series).rules,
  }]
