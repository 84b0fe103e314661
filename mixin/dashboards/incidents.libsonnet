// The overview's tables of incidents. An incident crosses namespaces, so the namespace variable does not apply.
local q = import 'promql.libsonnet';

function(config, view, panels, unseen)
  local keys = view.keys.cluster + ['incident'];
  local since(matchers=[]) = view.all('incident_since_timestamp_seconds', matchers);
  local severityOf(select) = view.bySeverity(keys, select(['severity="critical"']), select(['severity="warning"']), select([]));
  local inRange(name, selector) = name + '_over_time(' + selector + '[$__range])';
  // Replicas can word an incident differently for a moment, and its wording changes as it goes on.
  local oneWording(labels, expr) = q.by('topk', keys, '1, ' + q.by('max', keys + labels, expr));

  local exporter = (import '../lib/links.libsonnet')(config).exporter;
  local links = (
    if exporter == '' then [] else [{ title: "Open the incident's page", url: exporter + '/incidents/${__data.fields.Incident}', targetBlank: true }]
  ) + [panels.choose('List what is wrong in it', 'overview', 'incident=${__data.fields.Incident}')];
  local causeColumn = { label: 'title', title: 'Root cause', links: links };
  local nameColumn = { label: 'incident', title: 'Incident', width: 160, last: true };
  local incomplete(label) = q.set(unseen, label, 'Incomplete: see what is unseen');

  {
    now: panels.table({
      title: 'Incidents',
      description: 'What the exporter finds now, by root cause, in every namespace: the gravest first, then the newest. The age is since it began or, where that is not known, was first seen.',
      local severity = severityOf(since),
      rows: q.times(q.constant(keys + ['title'], oneWording(['title'], since()), 1), keys, severity.expr),
      labels: [causeColumn, nameColumn],
      value: { title: 'Severity', width: 90, first: true, names: severity.names },
      on: ['incident'],
      more: [{ title: 'Age', width: 90, unit: 's', expr: 'time() - ' + since() }],
      thenBy: 'Age',
      unseenRows: incomplete('title'),
      none: 'No incident in what can be seen',
    }),
    nextSteps: panels.table({
      title: 'What each incident holds up, and where to look next',
      description: 'The command only reads.',
      local chosen = since(['incident=~"$incident"']),
      rows: q.and(severityOf(since).expr, keys, chosen),
      labels: [{ label: 'incident', title: 'Incident', width: 300 }],
      value: { title: 'Severity', width: 90, first: true, names: severityOf(since).names },
      on: ['incident'],
      more: [{ title: 'Holds up', width: 300, label: 'holds_up', expr: chosen }, { title: 'Next', label: 'next', expr: chosen }],
      unseenRows: incomplete('incident'),
      none: 'No incident in what can be seen',
    }),
    past: panels.table({
      title: 'Incidents in the time range',
      description: 'Ended ones too, each in its last wording and with the gravest severity that it had.',
      local lastSeen = oneWording(['title'], 'max_over_time(timestamp(%s)[$__range:]) or timestamp(%s)' % [since(), since()]),
      local severity = severityOf(function(matchers) inRange('max', since(matchers))),
      // Later than any date, and less than the values of a table's status rows.
      local now = 9e13,
      rows: q.any([q.constant(keys + ['title'], q.and(lastSeen, keys, since()), now), q.scalar(lastSeen, '*', 1000)]),
      labels: [causeColumn, nameColumn { width: 80 }],
      value: { title: 'Last seen', width: 150, unit: 'dateTimeAsIso', names: { [std.toString(now)]: { text: 'now', color: 'orange' } } },
      on: ['incident'],
      more: [
        { title: 'Severity', width: 90, first: true, expr: severity.expr, names: severity.names },
        { title: 'Began', width: 150, unit: 'dateTimeAsIso', expr: q.scalar(q.by('min', keys, inRange('min', since())), '*', 1000) },
      ],
      unseenRows: incomplete('title'),
      none: 'There was none in what was seen',
    }),
  }
