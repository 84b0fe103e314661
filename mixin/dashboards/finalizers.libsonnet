local q = import 'promql.libsonnet';

function(config, view, panels, problems)
  local keys = view.keys;
  local ns = view.ns;
  local age(matchers=[]) = view.here('finalizer_age_seconds', matchers);
  local objects(matchers=[]) = q.by('max', keys.finalizer, view.here('finalizer_objects', matchers));
  local ofNamespaces = ['resource="namespaces"', 'finalizer="kubernetes"'];
  local overdueColumn = { title: 'Overdue', width: 100, unit: 's' };

  // An empty label is an absent one, on which Grafana could not join two queries.
  local spelledOut(expr) =
    q.replace(q.replace(q.withType(expr), 'finalizer', '(none)', 'finalizer', ''), ns, '(cluster-wide)', ns, '');
  local whereColumns = [
    { label: 'api_resource', title: 'Type' },
    { label: ns, title: 'Namespace' },
    { label: 'finalizer', title: 'Finalizer' },
  ];

  // The most telling first: the Namespace's own conditions are vague about content that the exporter can name.
  local condition(reason, text) = q.set(view.here('namespace_deletion_blocked', ['reason="' + reason + '"']), 'holder', text);
  local holder = q.on('or', keys.cluster + [ns], [
    condition('discovery', 'an unavailable API'),
    condition('content_failure', 'deletions that fail'),
    q.join(q.withType(objects(['resource!="namespaces"'])), 'holder', ' · ', ['api_resource', 'finalizer']),
    condition('finalizers_remaining', 'finalizers on a type that is not covered'),
    condition('content_remaining', 'objects that remain'),
  ]);

  {
    description: 'Which deletions do not finish, and what holds them.',
    rows: [
      panels.row(4, [
        problems.tile('finalizers'),
        panels.stat({
          title: 'Longest overdue',
          description: 'How long the oldest object is past its deletionTimestamp.',
          expr: q.call('max', [age()]),
          unit: 's',
          needs: 'finalizers',
        }),
        panels.stat({
          title: 'Overdue objects',
          description: 'Objects past their deletionTimestamp, each counted once for each of its finalizers.',
          expr: q.call('sum', [objects()]),
          unit: 'locale',
          needs: 'finalizers',
        }),
        panels.stat({
          title: 'Terminating namespaces',
          description: 'Namespaces that are being deleted.',
          expr: q.call('sum', [objects(ofNamespaces)]),
          needs: 'finalizers',
        }),
      ]),
      panels.row(6, [problems.table('finalizers')]),
      panels.row(8, [
        panels.table({
          title: 'Overdue deletions',
          description: 'By type, namespace and finalizer, the oldest first. The controller is the one that likely owns the finalizer.',
          rows: age(),
          shape: spelledOut,
          labels: whereColumns,
          value: overdueColumn,
          on: ['api_resource', ns, 'finalizer'],
          more: [
            { title: 'Objects', width: 90, unit: 'locale', expr: objects() },
            panels.controllerColumn { on: ['api_resource', 'finalizer'], expr: view.all('controller_finalizer_objects') },
          ],
          needs: 'finalizers',
          none: 'None in the types that are watched',
        }),
      ]),
      panels.row(8, [
        panels.table({
          title: 'Oldest objects',
          description: 'By name. The exporter names a limited number; the table above counts them all.',
          rows: 'time() - ' + view.here('finalizer_object_deletion_timestamp_seconds'),
          shape: spelledOut,
          labels: [{ label: 'name', title: 'Name' }] + whereColumns,
          value: overdueColumn,
          needs: 'finalizers',
          none: 'None in the types that are watched',
        }),
      ]),
      panels.row(6, [
        panels.table({
          title: 'What holds each namespace',
          description: 'Of several finalizers, the one on the most objects is named. An unavailable API holds every terminating namespace, even an empty one.',
          rows: age(ofNamespaces),
          labels: [{ label: ns, title: 'Namespace', width: 150 }],
          value: overdueColumn,
          on: [ns],
          more: [
            { title: 'Held by', width: 340, label: 'holder', expr: holder },
            { title: 'Root cause', label: 'title', expr: view.all('alert_text', ['alert="NamespaceStuck"']) },
          ],
          needs: 'finalizers',
          none: 'No namespace is terminating',
        }),
      ]),
      panels.row(10, [
        panels.graph({
          title: 'Longest overdue, by finalizer',
          description: 'The dashed line is --stuck-after, past which a deletion is a finding. The alert waits longer.',
          expr: spelledOut(age()),
          legend: ['finalizer', 'api_resource'],
          unit: 's',
          limit: 'stuckAfter',
          needs: 'finalizers',
        }),
        panels.graph({
          title: 'Overdue objects, by finalizer',
          description: 'A line that only rises is a controller that has stopped removing its finalizer.',
          expr: spelledOut(q.by('sum', keys.resource + ['finalizer'], objects())),
          legend: ['finalizer', 'api_resource'],
          unit: 'none',
          needs: 'finalizers',
        }),
      ]),
    ],
  }
