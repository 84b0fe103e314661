// The overview's tables of incidents. An incident crosses namespaces, so the namespace variable does not apply.
local q = import '../lib/promql.libsonnet';

function(config, view, panels, unseen)
  local data = view.everywhere;
  local keys = view.keys.incident;
  local since(matchers=[]) = q.by('min', keys, data.raw('finding_since_timestamp_seconds', matchers));
  local incidents = view.stories.ofIncidents;
  local severity = view.ranked(keys, [[since(['severity="' + name + '"']), name, view.colours[name]] for name in ['critical', 'warning', 'info']]);
  local exporter = (import '../lib/links.libsonnet')(config).exporter;
  local page = { title: "Open the incident's page", url: exporter + '/incidents/${__value.raw}', targetBlank: true };
  local nameColumn = { label: 'incident', title: 'Incident', [if exporter != '' then 'links']: [page] };
  local incomplete(label) = q.set(unseen, label, 'Incomplete: see what is unseen');

  [
    panels.table({
      title: 'Incidents',
      description: 'What the exporter finds now, grouped by root cause, in every namespace. The time is since its first finding began or, where that is not known, was first seen.',
      span: 2,
      // Findings are capped, so an incident can lack a time.
      rows: q.any([q.operate(incidents, '*', keys, q.binary('time()', '-', since())), q.compare(incidents, '*', 0)]),
      labels: [{ label: 'story', title: 'Root cause' }, nameColumn { width: 260 }],
      value: { title: 'Since', width: 110, unit: 's', names: { '0': { text: '–' } } },
      on: ['incident'],
      keysOfRows: data.incidentRoot(),
      more: [
        { title: 'Severity', width: 90, expr: severity.expr, names: severity.names },
        { title: 'Holds up', width: 90, expr: q.by('sum', keys, data.heldUp()) },
      ],
      unseenRows: incomplete('story'),
      none: 'No incident in what can be seen',
    }),
    panels.table({
      title: 'What is held up',
      description: "What waits for each incident's root cause. A single object is named.",
      rows: q.join(data.heldUp(), 'what', ' ', ['api_resource', 'name']),
      labels: [{ label: 'effect', title: 'Kind' }, { label: 'what', title: 'What' }, nameColumn],
      value: { title: 'Objects', width: 80 },
      unseenRows: incomplete('effect'),
      none: 'Nothing',
    }),
  ]
