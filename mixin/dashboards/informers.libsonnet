local seconds = (import '../lib/duration.libsonnet').seconds;
local q = import '../lib/promql.libsonnet';

function(config, view, panels)
  local data = view.data;
  local keys = view.keys;
  local slow = seconds(config.alerts.InformerSyncSlow.longerThan);
  local large = config.alerts.ResourceLarge;
  local own = ['source="self"'];
  local count(expr) = q.call('count', [expr]);

  local informerColumns = [
    { label: 'controller', title: 'Controller' },
    { label: 'api_resource', title: 'Type' },
    { label: 'source', title: 'Seen by', width: 90 },
  ];
  local named(expr) = view.briefly(q.withType(expr));
  local onInformer = ['controller', 'api_resource', 'source'];
  local sizeColumns = [
    { title: 'Objects', width: 100, unit: 'locale', expr: data.resourceObjects(), on: ['api_resource'], limits: [[large.objects, 'orange']] },
    { title: 'Size', width: 100, unit: 'bytes', expr: data.resourceSize(), on: ['api_resource'], limits: [[large.bytes, 'orange']] },
  ];
  local unsynced = view.ranked(keys.informer, [
    [view.conditions.InformerNotSyncing, 'Not syncing', view.colour('InformerNotSyncing')],
    [q.compare(data.informerSynced(), '==', 0), 'Not covered', 'purple'],
  ]);
  local perHour(metric, labels) = named(q.compare(q.compare(view.rate(metric, labels), '*', 3600), '>', 0));

  {
    description: 'Which informers do not sync, which are slow, and which types are large.',
    rows: [
      {
        height: 4,
        panels: [
          panels.problems('informers', 'Informer problems'),
          panels.stat({
            title: 'Controllers seen',
            description: "Controllers whose own informers are timed. They are seen in the API servers' requests in flight, or in the audit stream.",
            expr: count(q.by('group', keys.cluster + ['controller'], data.informerSynced(['source=~"audit|inflight"']))),
            needs: 'syncs',
          }),
          panels.stat({
            title: 'Types watched',
            description: 'Types whose metadata the exporter has listed and is watching.',
            expr: count(q.compare(data.informerSynced(own), '==', 1)),
            needs: 'informers',
          }),
          panels.stat({
            title: 'Types without permission',
            description: 'Types that RBAC keeps from the exporter. They are not covered, and raise no alert.',
            expr: count(data.informerFailing(own + ['reason="forbidden"'])),
            needs: 'informers',
            limits: [[1, 'purple']],
          }),
        ],
      },
      {
        height: 8,
        panels: [
          panels.table({
            title: 'Informers that are not synced',
            description: "Seen by inflight or audit: a real controller's informer. Self: the exporter's metadata informer. Probe: its full list. With no reason, it is loading, or its controller dies while it loads.",
            span: 2,
            rows: unsynced.expr,
            shape: named,
            labels: informerColumns,
            value: { title: 'State', width: 110, names: unsynced.names },
            on: onInformer,
            more: [{ title: 'Reason', width: 110, label: 'reason', expr: data.informerFailing() }],
            needs: 'informers',
            none: 'All are synced',
          }),
          panels.table({
            title: 'Unavailable APIs',
            description: 'Group versions whose discovery is stale or failing. One is enough to stop every namespace from being deleted.',
            rows: q.join(q.compare(data.groupAvailable(), '==', 0), 'api', '/', ['group', 'version']),
            labels: [{ label: 'api', title: 'API' }],
            value: { title: 'State', width: 110, names: { '0': { text: 'Unavailable', color: view.colour('APIGroupUnavailable') } } },
            needs: 'informers',
            none: 'All are available',
          }),
        ],
      },
      {
        height: 9,
        panels: [
          panels.table({
            title: 'Slowest syncs',
            description: "The last completed sync, failed attempts included. A metadata informer (self) is much quicker than a controller's.",
            span: 3,
            rows: q.call('topk', ['25', data.informerDuration()]),
            shape: named,
            labels: informerColumns,
            value: { title: 'Took', width: 100, unit: 's', limits: [[slow, view.colour('InformerSyncSlow')]] },
            on: onInformer,
            more: sizeColumns,
            needs: 'informers',
            none: 'No sync has completed',
          }),
          panels.table({
            title: 'Largest types',
            description: "What a full informer must hold, as a share of the alert's limit on objects or bytes. Sizes need Kubernetes 1.34 or --informer.probe.",
            span: 2,
            local share(expr, limit, name) = q.set(q.compare(expr, '/', limit), 'limit', name),
            rows: q.call('topk', ['25', q.by('max', keys.resource, q.any([
              share(data.resourceSize(), large.bytes, 'bytes'),
              share(data.resourceObjects(), large.objects, 'objects'),
            ]))]),
            shape: q.withType,
            labels: [{ label: 'api_resource', title: 'Type' }],
            value: { title: 'Of limit', width: 100, unit: 'percentunit', limits: [[1, 'orange']] },
            on: ['api_resource'],
            more: sizeColumns,
            needs: 'informers',
            none: 'No size is known',
          }),
        ],
      },
      {
        height: 10,
        panels: [
          panels.graph({
            title: 'Sync duration',
            description: 'The ten longest of the last completed syncs. The line is the limit of KubeVitalsInformerSyncSlow.',
            expr: named(data.informerDuration()),
            legend: ['controller', 'api_resource'],
            unit: 's',
            limit: slow,
            needs: 'informers',
          }),
          panels.graph({
            title: 'Failed attempts per hour',
            description: 'Lists and watches that failed, by reason.',
            expr: perHour('informer_sync_failures_total', keys.informer + ['reason']),
            legend: ['controller', 'api_resource', 'reason'],
            unit: 'short',
            needs: 'informers',
          }),
        ],
      },
      {
        height: 10,
        panels: [
          panels.graph({
            title: 'Syncs per hour',
            description: 'A healthy informer syncs once. A steady rate is a crash loop or a relist storm.',
            expr: perHour('informer_syncs_total', keys.informer),
            legend: ['controller', 'api_resource'],
            unit: 'short',
            needs: 'informers',
          }),
          panels.graph({
            title: 'Streaming list duration',
            description: 'Mean time of streaming lists as the API server timed them, for all clients together.',
            expr: q.withType(q.by('max', keys.resource, data.raw('resource_watch_list_duration_seconds'))),
            legend: ['api_resource'],
            unit: 's',
            needs: 'calls',
          }),
        ],
      },
    ],
  }
