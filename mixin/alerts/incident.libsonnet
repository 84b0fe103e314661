// Adds to an alert what the exporter knows of its incident: the root cause, and what else is held up.
// All of it is in the description, so a cause can change without restarting the alert.
local t = import '../lib/template.libsonnet';

local nouns = { api_group: 'API group', lock: 'leader lock' };

function(config, series)
  local stories = (import '../rules/stories.libsonnet')(series);
  local ofIncident(record, incident) = t.search(record, { [config.clusterLabel]: '$labels.' + config.clusterLabel, incident: incident });
  // An alert on the root itself has no other root to name, so its $rootOf stays empty.
  local place =
    '{{ $incident := "" }}{{ $rootOf := "" }}{{ $likely := false -}}\n'
    + t.first(
      t.lookup(series.all.subjectPosition.record, series.keys.subject, 'topk(1, %s)'),
      '\n{{- $incident = .Labels.incident }}{{ $likely = eq .Labels.cause "likely" }}' + t.when('ne .Labels.cause "none"', '{{ $rootOf = $incident }}'),
    );
  local rootCause = t.fact('$root', t.when('$likely', 'Likely root cause: ', 'Root cause: ') + t.story + '.');

  local noun = t.pick('.Labels.effect', nouns, '{{ .Labels.effect }}');
  local heldUp = t.let('name', '.Labels.name') + t.let('type', '.Labels.api_resource') + t.cases(
    [
      ['eq .Labels.effect "deletion"', t.when('$name', '{{ $type }} {{ $name }}', t.count + ' {{ $type }}') + ' in deletion'],
      ['eq .Labels.effect "informer"', 'informers for {{ $type }}'],
    ],
    t.when('not $name', t.count + ' ') + noun + t.when('$name', ' {{ $name }}', t.when('gt .Value 1.0', 's')),
  );

  {
    tell(alert):: {
      prelude:
        place + '\n{{- $heldUp := ' + ofIncident(series.all.heldUp.record, '$incident') + ' }}'
        + '\n{{- $root := ' + ofIncident(stories.incident, '$rootOf') + ' }}'
        + '\n{{- $pod := "" }}{{ range $root }}{{ $pod = .Labels.failing_pod }}{{ end -}}\n',
      description:
        alert.description + rootCause + t.list('$heldUp', 'effect', 'Holds up', heldUp, separator='; ')
        + (if 'fix' in alert then '\n{{- if not $root }}\nFix: ' + alert.fix + '.{{ end }}' else ''),
      // Where a controller is the root, its failing pod is the place to look.
      command: t.cases([['$pod', t.first('$root', t.describeFailingPod)]], alert.command),
    },
    url(exporter):: place + exporter + '/{{ with $incident }}incidents/{{ urlquery . | reReplaceAll "%2F" "/" | reReplaceAll "[+]" "%20" }}{{ end }}',
  }
