local t = import '../lib/template.libsonnet';

function(config, series, conditions)
  local keys = series.keys;
  local record(name) = series.all[name].record;
  local type = t.label('api_resource');
  local isFolded = t.is('namespace', '_other');
  // A Namespace's own series carry its name, but it is not in a namespace.
  local isNamespaced = 'and $labels.namespace (ne $labels.api_resource "namespaces")';

  [
    {
      name: 'FinalizerStuck',
      summary: 'A deletion does not finish.',
      lookups: {
        oldest: t.lookup(record('deletionTimestamp'), keys.finalizer, 'bottomk(1, %s)'),
        objects: t.lookup(record('finalizerObjects'), keys.finalizer, '%s > 1'),
        deniers: t.lookup(record('webhookDenials'), keys.cluster, 'topk(3, max by (webhook) (max_over_time(%s[1h])) > 0)'),
      },
      description:
        'Deleting ' + type + t.first('$oldest', ' ' + t.found('name'))
        + t.when(isFolded, ' in several namespaces', t.when(isNamespaced, ' in ' + t.label('namespace')))
        + ' is {{ humanizeDuration $value }} overdue, '
        + t.cases([['$labels.finalizer', 'held by the finalizer ' + t.label('finalizer')]], 'with no finalizer: for a pod, its node does not answer')
        + '. Until it ends, the name cannot be reused, and its namespace or CRD cannot be deleted.'
        + t.fact('$objects', 'Objects held like this: ' + t.count + '.')
        // Many objects held at once suggest a policy. For one, any cluster's everyday denials would mislead.
        + t.list('$deniers', 'webhook', 'Webhooks that denied requests in the last hour, and may deny the removal', t.found('webhook'), given='(not $incident) $objects $labels.finalizer'),
      command: t.cases(
        [[isFolded, 'kubectl get ' + type + ' --all-namespaces']],
        'kubectl ' + t.when(isNamespaced, '-n ' + t.label('namespace') + ' ')
        + t.first('$oldest', 'describe ' + type + ' ' + t.found('name'), 'get ' + type),
      ),
    },
    {
      name: 'NamespaceStuck',
      summary: 'A namespace does not finish terminating.',
      lookups: {
        reasons: t.lookup(record('namespaceBlocked'), keys.namespace),
        groups: t.lookup(record('groupAvailable'), keys.cluster, 'max by (group) (%s == 0)'),
        finalizers: t.lookup(record('finalizerAge'), keys.namespace, 'topk(5, max by (finalizer) (%s))', ['finalizer!~"kubernetes|"']),
      },
      description:
        t.when(isFolded, 'Of more namespaces than can be listed, one', 'The namespace ' + t.label('namespace'))
        + ' has been terminating for {{ humanizeDuration $value }}. Nothing can be created in it, and its name cannot be reused.'
        + t.list('$reasons', 'reason', 'Blocked by', '{{ .Labels.reason }}')
        + t.list('$groups', 'group', 'Unavailable API groups', t.found('group'))
        + t.list('$finalizers', 'finalizer', 'Finalizers left in it', t.found('finalizer')),
      command: t.cases(
        [[isFolded, 'kubectl get namespaces --field-selector=status.phase=Terminating']],
        'kubectl describe namespace ' + t.label('namespace'),
      ),
    },
  ]
