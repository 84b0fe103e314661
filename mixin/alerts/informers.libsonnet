local t = import '../lib/template.libsonnet';

function(config, series, conditions)
  local keys = series.keys;
  local failing(matchers=[]) = t.lookup(series.all.informerFailing.record, keys.informer, 'topk(1, %s == 1)', matchers);
  local type = t.label('api_resource');
  local audited = 'eq $labels.source "audit" "inflight"';
  local informer = t.when(
    audited,
    'The informer of ' + t.label('controller'),
    "The exporter's " + t.when(t.is('source', 'probe'), 'probe', 'metadata informer'),
  ) + ' for ' + type;
  // Listing a large type would add to the load, and say nothing of it.
  local account = '`(?s)^system:serviceaccount:([-a-z0-9]+):([-.a-z0-9]+)$`';
  local showClient = t.cases(
    [[
      'match ' + account + ' $labels.controller',
      'kubectl get pods {{ reReplaceAll ' + account + ' "--namespace=$1 --field-selector=spec.serviceAccountName=$2" $labels.controller }}',
    ]],
    "kubectl get --raw='/readyz?verbose'",
  );

  local aboutType = {
    lookups: {
      objects: t.lookup(series.all.resourceObjects.record, keys.resource),
      size: t.lookup(series.all.resourceSize.record, keys.resource),
    },
    description: self.headline + t.fact('$objects', 'Objects: ' + t.count + '.') + t.fact('$size', 'Size: {{ humanize1024 .Value }}B.'),
    command: showClient,
  };

  [
    aboutType {
      name: 'InformerNotSyncing',
      summary: 'An informer cannot fill its cache.',
      lookups+: {
        failing: failing(),
        forbidden: failing(['reason="forbidden"']),
        notFound: failing(['reason="not_found"']),
        conversion: failing(['reason="conversion"']),
      },
      headline:
        informer + ' does not sync: ' + t.first('$failing', '{{ .Labels.reason }}', 'it starts and never finishes') + '. '
        + t.cases(
          [[audited, 'The controller cannot start, or acts on stale data.']],
          'Controllers of this type may be stalled too, and its stuck deletions are unseen.',
        ),
      command: t.cases(
        [
          ['and $forbidden (' + audited + ')', 'kubectl auth can-i list ' + type + ' --all-namespaces --as=' + t.label('controller')],
          ['$conversion', 'kubectl get crd ' + type + ' -o yaml'],
          ['$notFound', 'kubectl api-resources --api-group=' + t.label('group')],
        ],
        showClient,
      ),
    },
    {
      name: 'APIGroupUnavailable',
      summary: 'An API group does not answer discovery.',
      description:
        'The API ' + t.when('$labels.group', t.label('group') + '/') + t.label('version') + ' is unavailable. '
        + 'Its clients fail, and no namespace can finish deleting.',
      command: 'kubectl describe apiservice ' + t.label('version') + '.' + t.label('group'),
    },
    aboutType {
      name: 'InformerSyncSlow',
      summary: 'An informer takes long enough to sync to trip start-up probes.',
      headline:
        informer + ' took {{ humanizeDuration $value }} to sync. '
        + t.when(audited, 'The controller', 'A controller of this type')
        + ' does no work until its caches are full, and a probe may kill it first.',
      fix: 'give it a startup probe, have it filter that informer, or delete the objects that nobody needs',
    },
    aboutType {
      name: 'ResourceLarge',
      summary: "A type is large enough to exhaust a controller's memory.",
      headline: 'Every controller that watches all ' + type + ' holds them in memory, and may be killed for it.',
      fix: 'delete the objects that nobody needs, or have controllers filter their informers',
      command: 'kubectl top pods --all-namespaces --sort-by=memory',
    },
  ]
