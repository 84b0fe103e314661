// Lays out each dashboard's rows of panels, and gives all of them the same variables and links.
local boards = {
  overview: import 'overview.libsonnet',
  controllers: import 'controllers.libsonnet',
  informers: import 'informers.libsonnet',
  leases: import 'leases.libsonnet',
  webhooks: import 'webhooks.libsonnet',
  finalizers: import 'finalizers.libsonnet',
};
local order = ['overview', 'controllers', 'informers', 'leases', 'webhooks', 'finalizers'];

local laidOut(rows) =
  local total(values) = std.foldl(function(sum, value) sum + value, values, 0);
  local placed = std.flattenArrays([
    local spans = [panel.span for panel in rows[r].panels];
    local edge(i) = std.floor(24 * total(spans[:i]) / total(spans));
    [
      rows[r].panels[i] {
        gridPos: { x: edge(i), y: total([row.height for row in rows[:r]]), w: edge(i + 1) - edge(i), h: rows[r].height },
      }
      for i in std.range(0, std.length(spans) - 1)
    ]
    for r in std.range(0, std.length(rows) - 1)
  ]);
  std.mapWithIndex(function(i, panel) panel { id: i + 1 }, placed);

function(config)
  local view = (import 'view.libsonnet')(config);
  local panels = (import 'panels.libsonnet')(config, view);
  local problems = (import 'problems.libsonnet')(view, panels);

  local variable(name, label, selector, source, allValue) = {
    type: 'query',
    name: name,
    label: label,
    datasource: panels.datasource,
    query: 'label_values(' + selector + ', ' + source + ')',
    refresh: 2,
    sort: 1,
    multi: true,
    includeAll: true,
    allValue: allValue,
    current: { text: 'All', value: '$__all' },
    options: [],
  };
  local namespaced = '__name__=~"kubevitals_(controller_info|lease_required|finalizer_objects|webhook_blocked_workloads)"';
  local variables = [
    {
      type: 'datasource',
      name: 'datasource',
      label: 'Data source',
      query: 'prometheus',
      refresh: 1,
      options: [],
      current: { text: config.datasource, value: config.datasource },
    },
    variable('job', 'Job', 'kubevitals_build_info', 'job', '.+'),
    // Unlike .+, this also matches where the label is absent.
    variable('cluster', 'Cluster', 'kubevitals_build_info{job=~"$job"}', config.clusterLabel, '.*'),
    variable('namespace', 'Namespace', '{' + std.join(', ', [namespaced] + view.scope) + '}', view.ns, '.*'),
  ];
  local ownVariables = {
    overview: [variable('incident', 'Incident', view.all('incident_since_timestamp_seconds'), 'incident', '.*')],
    controllers: [variable('workload', 'Controller', view.here('controller_info'), 'workload', '.*')],
  };

  local link(title, url, icon) =
    { type: 'link', title: title, url: url, icon: icon, tags: [], keepTime: icon == 'dashboard', includeVars: icon == 'dashboard' };
  local capitalised(word) = std.asciiUpper(word[0]) + word[1:];
  local runbooks = (import '../lib/links.libsonnet')(config).runbook('');

  {
    ['kube-vitals-' + name + '.json']:
      local board = boards[name](config, view, panels, problems);
      {
        uid: 'kube-vitals-' + name,
        title: 'kube-vitals / ' + capitalised(name),
        description: board.description,
        tags: config.dashboardTags,
        editable: false,
        graphTooltip: 1,
        schemaVersion: 39,
        refresh: config.dashboardRefresh,
        time: { from: 'now-1h', to: 'now' },
        // Every dashboard has the shared variables, so that links carry the selection through.
        templating: { list: [v { [if v.name == 'namespace' && name == 'informers' then 'hide']: 2 } for v in variables + std.get(ownVariables, name, [])] },
        links:
          [link(capitalised(other), '/d/kube-vitals-' + other, 'dashboard') for other in order if other != name]
          // Grafana cannot open a path in the repository. The chart's placeholder for an address starts with @@.
          + (if std.member(['ht', '@@'], runbooks[:2]) then [link('Runbooks', runbooks, 'doc') { targetBlank: true }] else []),
        panels: laidOut(board.rows),
      }
    for name in order
  }
