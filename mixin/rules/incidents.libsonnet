// One alert speaks for each incident: of its gravest, the first to fire. KubeVitalsPartOfIncident names each of the
// others, so that Alertmanager can mute it. An `incident` label on the alerts themselves would restart their `for`
// whenever the cause changed.
local duration = import '../lib/duration.libsonnet';
local q = import '../lib/promql.libsonnet';
local t = import '../lib/template.libsonnet';

function(config)
  local series = (import '../lib/series.libsonnet')(config);
  local inhibitions = (import '../lib/inhibitions.libsonnet')(config);
  local keys = series.keys;
  local alert = keys.subject + ['alertname', 'severity'];
  local record(name) = 'alert:kubevitals_' + name;
  local firingSince = record('firing:since');
  local standing = record('incident:standing');
  local begun = record('incident:begun');
  local eligible = record('incident:eligible');
  local spokenFor = record('incident:spoken_for');

  local firing(matchers) = q.select('ALERTS', ['alertstate="firing"'] + matchers);
  local active = q.by('max', alert, q.select('ALERTS', [inhibitions.ofIncidents]));
  local nowFiring = q.by('max', alert, firing([inhibitions.ofIncidents]));
  local perIncident(left, operator, right) = q.operate(left, operator, keys.incident, right);
  local best(expr) = q.by('min', keys.incident, expr);

  // Added to a time or a position, this puts every graver alert first.
  local step = 10000000000;
  local graded(matcher, grade) = q.by('max', alert, q.select('ALERTS', [inhibitions.ofIncidents] + matcher)) + ' * ' + q.number(grade * step);
  local grade = q.any([graded(['severity="critical"'], 0), graded(['severity="info"'], 2), graded([], 1)]);
  // Replicas can disagree on the incident for a moment.
  local position = 'topk by (' + std.join(', ', keys.subject) + ') (1, ' + series.recorded.subjectPosition() + ')';
  local mutedAnyway = [q.and(firing(rule.target), keys.cluster + rule.equal, firing(rule.source)) for rule in inhibitions.fixed];

  // Alerts that fire within `together` of the first count as simultaneous, and of those the root cause speaks. Only
  // after `later` is an alert muted for its lateness alone. In between, both are sent: two Prometheus replicas may
  // time an alert differently, and must never each mute the one that the other lets speak.
  local groupWait = duration.seconds(config.alertmanager.groupWait);
  local together = groupWait / 4;
  local later = groupWait * 3 / 4;
  local first = best(eligible);
  local speaker = best(q.and(standing, alert, perIncident(eligible, '<=', q.compare(first, '+', together))));

  // After a repair, effects can fire for this long although their findings are gone.
  local causes = ['WebhookBlocking', 'WebhookUnavailable', 'APIGroupUnavailable', 'FinalizerStuck'];
  local lingering = duration.longest(duration.seconds(config.webhookRecentWindow), [config.alerts[name].keepFiringFor for name in causes]);
  local lately = q.by('max', alert, 'last_over_time(' + spokenFor + '[' + lingering + 's])');

  if !config.oneNotificationPerIncident then [] else [{
    name: 'kube-vitals-incidents',
    rules: [
      { record: firingSince, expr: q.any([q.binary(firingSince, 'and', nowFiring), nowFiring + ' * time()']) },
      { record: standing, expr: q.operate(grade, '+', keys.subject, position, ['incident']) },
      {
        record: begun,
        // One that is still pending begins now at the earliest.
        expr: q.operate('floor(' + standing + ' / ' + q.number(step) + ') * ' + q.number(step), '+', alert, q.any([firingSince, active + ' * time()'])),
      },
      { record: eligible, expr: q.unless(q.and(begun, alert, nowFiring), alert, q.any(mutedAnyway)) },
      {
        record: spokenFor,
        // Pending alerts too, so that Alertmanager knows before they arrive.
        expr: q.any([perIncident(standing, '>', speaker), perIncident(begun, '>', q.compare(first, '+', later))]),
      },
      {
        alert: 'KubeVitalsPartOfIncident',
        expr: q.by('max', keys.subject + ['alert'], q.replace(
          q.any([q.by('max', alert, spokenFor), q.binary(lately, 'and', nowFiring)]), 'alert', '$1', 'alertname', '(.+)'
        )),
        labels: config.extraLabels { severity: 'none' },
        annotations: {
          summary: 'Another alert speaks for this one.',
          description: t.declare({}) + t.label('alert') + ' is muted for this object, because another alert tells of the same incident. '
                       + 'If you were notified of this, Alertmanager lacks the routes of kube-vitals.',
          runbook_url: (import '../lib/links.libsonnet')(config).runbook('KubeVitalsPartOfIncident'),
        },
      },
    ],
  }]
