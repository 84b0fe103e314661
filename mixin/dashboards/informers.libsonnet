local q = import 'promql.libsonnet';

function(config, view, panels, problems)
  local keys = view.keys;
  local own = ['source="self"'];
  local informer(metric, matchers=[]) = view.all('informer_' + metric, matchers);
  local count(labels, expr) = q.call('count', [q.by('group', labels, expr)]);
  local named(expr) = view.briefly(q.withType(expr));
  local informerColumns = [
    { label: 'controller', title: 'Controller' },
    { label: 'api_resource', title: 'Type' },
    { label: 'source', title: 'Seen by', width: 90 },
  ];
  local onInformer = [column.label for column in informerColumns];
  local objects = q.by('max', keys.resource, view.all('resource_objects'));
  local size = q.by('max', keys.resource, view.all('resource_size_bytes'));
  local objectsColumn = { title: 'Objects', width: 100, unit: 'locale', expr: objects, on: ['api_resource'] };
  local sizeColumn = { title: 'Size', width: 100, unit: 'bytes', expr: size, on: ['api_resource'] };
  local reasonColumn = { title: 'Reason', width: 110, label: 'reason', expr: informer('failing') };
  // A probe is a full list, as a controller's is.
  local full = ['source!="self"'];
  local syncs = (import 'states.libsonnet').ofInformers(view, full);
  local unwatched = view.ranked(keys.informer, [
    [q.and(informer('synced', own), keys.informer, view.judged('InformerNotSyncing')), 'Not syncing', 'orange'],
    [informer('synced', own) + ' == 0', 'Not covered', 'purple'],
  ]);

  {
    description: 'Which informers do not sync, which are slow, and which types are large.',
    rows: [
      panels.row(4, [
        problems.tile('informers'),
        panels.stat({
          title: 'Controllers seen',
          description: "Controllers whose own informers are timed. They are seen in the API servers' requests in flight, or in the audit stream.",
          expr: count(keys.cluster + ['controller'], informer('synced', [view.ofControllers])),
          needs: 'syncs',
        }),
        panels.stat({
          title: 'Types watched',
          description: 'Types whose metadata the exporter has listed and is watching.',
          expr: count(keys.informer, informer('synced', own) + ' == 1'),
          needs: 'informers',
        }),
        panels.stat({
          title: 'Types without permission',
          description: 'Types that RBAC keeps from the exporter. Nothing is known of their objects.',
          expr: count(keys.informer, informer('failing', own + ['reason="forbidden"'])),
          needs: 'informers',
          limits: [[1, 'purple']],
        }),
      ]),
      panels.row(6, [problems.table('informers')]),
      panels.row(8, [
        panels.table({
          title: "Controllers' informers",
          description: 'The worst first. Took is the last completed sync, failed attempts included. Without the audit stream, only a sync of about 2 seconds or more is seen, and only if it began after the exporter did.',
          rows: syncs.expr,
          shape: named,
          labels: informerColumns,
          value: { title: 'State', width: 140, names: syncs.names },
          on: onInformer,
          more: [{ title: 'Took', width: 100, unit: 's', expr: informer('sync_duration_seconds') }, reasonColumn, objectsColumn, sizeColumn],
          needs: 'syncs',
          none: 'None seen. Quick syncs need the audit stream',
        }),
      ]),
      panels.row(9, [
        panels.table({
          title: 'Largest types',
          description: 'What a full informer must hold: the 15 with the most objects, and the 15 with the most bytes. Sizes need Kubernetes 1.34 or --informer.probe.',
          rows: q.and(objects, keys.resource, q.any([q.call('topk', ['15', measure]) for measure in [objects, size]])),
          shape: q.withType,
          labels: [{ label: 'api_resource', title: 'Type' }],
          value: objectsColumn,
          on: ['api_resource'],
          more: [sizeColumn],
          needs: 'informers',
          none: 'No size is known',
        }),
        panels.table({
          title: 'Types that the exporter cannot list',
          description: 'Its own metadata informers that are not synced. Unless the reason is forbidden, controllers likely cannot list the type either.',
          rows: unwatched.expr,
          shape: q.withType,
          labels: [{ label: 'api_resource', title: 'Type' }],
          value: { title: 'State', width: 110, names: unwatched.names },
          on: ['api_resource'],
          more: [reasonColumn { expr: informer('failing', own) }],
          needs: 'informers',
          none: 'All are listed',
        }),
      ]),
      panels.row(10, [
        panels.graph({
          title: 'Sync duration',
          description: 'The ten longest of the last completed syncs of controllers and probes. The dashed line is the limit of KubeVitalsInformerSyncSlow.',
          expr: named(informer('sync_duration_seconds', full)),
          legend: ['controller', 'api_resource'],
          unit: 's',
          limit: 'InformerSyncSlow.longerThan',
          needs: 'informers',
        }),
        panels.graph({
          title: 'Failed attempts in the past hour',
          description: 'Lists and watches that failed, by reason.',
          expr: named(view.lastHour(informer('sync_failures_total'), keys.informer + ['reason'])),
          legend: ['controller', 'api_resource', 'reason'],
          unit: 'none',
          needs: 'informers',
        }),
      ]),
      panels.row(10, [
        panels.graph({
          title: 'Syncs in the past hour',
          description: "A controller's informer syncs once when it starts. More is a crash loop or a relist storm.",
          expr: named(view.lastHour(informer('syncs_total', [view.ofControllers]), keys.informer)),
          legend: ['controller', 'api_resource'],
          unit: 'none',
          needs: 'informers',
        }),
        panels.graph({
          title: 'Streaming list duration',
          description: 'Mean time of streaming lists as the API server timed them, for all clients together.',
          expr: q.withType(q.by('max', keys.resource, view.all('resource_watch_list_duration_seconds'))),
          legend: ['api_resource'],
          unit: 's',
          needs: 'calls',
        }),
      ]),
    ],
  }
