// Stat, table and time series panels that tell "nothing wrong" from "nothing seen" by their query.
// Each names what it `needs` (see view.libsonnet). Purple is kept for unseen.
local q = import 'promql.libsonnet';

local datasource = { type: 'prometheus', uid: '${datasource}' };
local noAnswer = 'Unseen: no data';
local refIds = std.stringChars('ABCDEFGHIJKLMNOP');
local steps(base, limits=[]) = {
  mode: 'absolute',
  steps: [{ value: null, color: base }] + [{ value: limit[0], color: limit[1] } for limit in limits],
};
local valueNames(names) = [{ type: 'value', options: names }];
local unseenValue = { text: 'Unseen', color: 'purple' };

function(config, view)
  local cluster = view.keys.cluster;
  local panel(type, spec) = {
    type: type,
    title: spec.title,
    description: spec.description,
    datasource: datasource,
    span:: std.get(spec, 'span', 1),
  };
  local instant(expr, refId='A') = { refId: refId, datasource: datasource, expr: expr, instant: true, range: false };

  {
    datasource: datasource,
    // Its panels share the 24 columns by their `span`.
    row(height, panels): { height: height, panels: panels },

    // spec: expr, needs; optionally unit, limits ([value, colour]), zero (its text, in green),
    // untested (an expr that holds when zero would prove little, and the text to show then).
    stat(spec): panel('stat', spec) {
      local unseen = if 'needs' in spec then view.unseen(spec.needs) else spec.unseen,
      local untested = if 'untested' in spec then [q.constant([], spec.untested.expr, -2)] else [],
      targets: [instant(q.firstOf([q.scalar(spec.expr, '>', 0), q.constant([], unseen, -1)] + untested + ['vector(0)']))],
      options: {
        colorMode: if 'zero' in spec then 'background' else 'value',
        graphMode: 'none',
        textMode: 'value',
        justifyMode: 'center',
        reduceOptions: { calcs: ['lastNotNull'], values: false },
      },
      fieldConfig: {
        defaults: {
          unit: std.get(spec, 'unit', 'none'),
          decimals: if self.unit == 's' then 1 else 0,
          noValue: unseenValue.text,
          color: { mode: 'thresholds' },
          // With no answer at all, a stat takes the base colour.
          thresholds: steps('purple', [[0, 'text']] + std.get(spec, 'limits', [])),
          mappings: valueNames({
            '-1': unseenValue,
            [if 'untested' in spec then '-2']: { text: spec.untested.text, color: 'blue' },
            [if 'zero' in spec then '0']: { text: spec.zero, color: 'green' },
          }),
        },
        overrides: [],
      },
    },

    link(title, board): { title: title, url: '/d/kube-vitals-' + board + '?${__url_time_range}&${__all_variables}' },
    // A link that sets one of a dashboard's variables, and leaves its namespace at All.
    choose(title, board, variable): {
      title: title,
      url: '/d/kube-vitals-' + board + '?${__url_time_range}&${datasource:queryparam}&${job:queryparam}&${cluster:queryparam}&var-' + variable,
    },
    controllerColumn: { label: 'workload', title: 'Controller', links: [$.choose('Show this controller', 'controllers', 'workload=${__value.raw}')] },

    // spec: labels and value (columns), rows (their query), none (what no rows mean), needs; optionally more.
    // A column has a title, and optionally width, unit, limits, names, links, first, last. One of `more` has its own query `expr`,
    // which is joined on the labels `on`; it shows the value, or the label `label`.
    // `shape` is applied to every query, to add the labels that are shown. Rows are sorted by the value, `thenBy` a title.
    table(spec): panel('table', spec) {
      local shape = std.get(spec, 'shape', function(expr) expr),
      local labels = [column.label for column in spec.labels],
      local more = std.get(spec, 'more', []),
      local ascending = std.get(spec, 'ascending', false),
      local rows = q.by('max', cluster + labels, shape(spec.rows)),

      // Status rows borrow the first column for their text, and a value that sorts first.
      local unseenMark = if ascending then -1e15 else 1e15,
      local noneMark = 1e14,
      local unseenRows =
        if 'unseenRows' in spec then q.scalar(spec.unseenRows, '*', unseenMark)
        else if 'needs' in spec then
          local text = if spec.needs == 'audit' then 'Needs the audit stream' else 'Incomplete: an input is down or off';
          q.set(q.scalar(view.unseen(spec.needs), '*', unseenMark), labels[0], text),
      local noneRow = q.set('vector(' + noneMark + ')', labels[0], spec.none),
      local joined(column) =
        local on = cluster + std.get(column, 'on', spec.on);
        local values = q.and(shape(column.expr), on, rows);
        if 'label' in column then q.by('topk', on, '1, ' + q.by('max', on + [column.label], values)) else q.by('max', on, values),

      targets:
        [instant(q.firstOf([q.any([rows] + (if unseenRows == null then [] else [unseenRows])), noneRow])) { format: 'table' }]
        + [instant(joined(more[i]), refIds[i + 1]) { format: 'table' } for i in std.range(0, std.length(more) - 1)],

      local valueField(i) = 'Value #' + refIds[i + 1],
      local marks = { [std.toString(unseenMark)]: unseenValue, [std.toString(noneMark)]: { text: '–', color: 'text' } },
      local value = spec.value { names: std.get(spec.value, 'names', {}) + marks },
      // Grafana names the value after its query only if several queries answer.
      local unordered =
        [column { field: column.label } for column in spec.labels]
        + [value { field: field } for field in ['Value'] + (if more == [] then [] else ['Value #A'])]
        + std.mapWithIndex(function(i, column) column { field: std.get(column, 'label', valueField(i)) }, more)
        + [{ field: config.clusterLabel, title: 'Cluster', width: 90 }],
      local place(column) = if 'first' in column then 0 else if 'last' in column then 2 else 1,
      local columns = [column for at in [0, 1, 2] for column in unordered if place(column) == at],

      transformations: (if more == [] then [] else [{ id: 'merge', options: {} }]) + [{
        id: 'organize',
        options: {
          excludeByName: { Time: true } + { [valueField(i)]: true for i in std.range(0, std.length(more) - 1) if 'label' in more[i] },
          indexByName: { [columns[i].field]: i for i in std.range(0, std.length(columns) - 1) },
          renameByName: { [column.field]: column.title for column in columns },
        },
      }],
      local thenBy = if 'thenBy' in spec then [{ displayName: spec.thenBy, desc: false }] else [],
      options: { showHeader: true, cellHeight: 'sm', sortBy: [{ displayName: value.title, desc: !ascending }] + thenBy },

      local properties(column) =
        local given(key, id, value) = if key in column then [{ id: id, value: value }] else [];
        // The panel's own noValue would otherwise fill every empty cell.
        [{ id: 'noValue', value: '–' }]
        + given('width', 'custom.width', column.width)
        + given('unit', 'unit', column.unit)
        + (if std.get(column, 'unit') == 'percentunit' then [{ id: 'decimals', value: 1 }] else [])
        + given('links', 'links', column.links)
        + given('names', 'mappings', valueNames(column.names))
        + given('limits', 'thresholds', steps('text', column.limits))
        + (if 'names' in column || 'limits' in column then [{ id: 'custom.cellOptions', value: { type: 'color-text' } }] else [])
        // Keeps a name such as 1e3 from being formatted as a number.
        + given('label', 'unit', 'string'),
      fieldConfig: {
        defaults: {
          unit: 'none',
          noValue: noAnswer,
          color: { mode: 'thresholds' },
          thresholds: steps('text'),
          custom: { align: 'left', inspect: true, minWidth: 80 },
        },
        overrides: [
          { matcher: { id: 'byName', options: column.title }, properties: properties(column) }
          for column in columns
          if column.field != 'Value #A'
        ],
      },
    },

    // spec: expr, legend (labels), unit, needs; optionally limit (the exporter's threshold to draw), stacked, softMax.
    graph(spec): panel('timeseries', spec) {
      local named = q.by('max', ['line'], q.join(spec.expr, 'line', ' · ', cluster + spec.legend)),
      // A gap in the lines is then always time that was not seen.
      local flat = q.set(q.constant([], view.seeing(spec.needs), 0), 'line', 'none'),
      local limit = q.set(q.by('max', [], q.and(view.threshold(spec.limit), cluster, view.seeing(spec.needs))), 'line', 'limit'),
      // The interval keeps $__rate_interval above two of the exporter's reads of the API server's counters.
      local line(expr, refId) = { refId: refId, datasource: datasource, expr: expr, legendFormat: '{{line}}', range: true, interval: '30s' },
      targets: [line(q.firstOf([q.call('topk', ['10', named]), flat]), 'A')] + (if 'limit' in spec then [line(limit, 'B')] else []),
      options: {
        legend: { showLegend: true, displayMode: 'table', placement: 'bottom', calcs: ['max'], sortBy: 'Max', sortDesc: true },
        tooltip: { mode: 'multi', sort: 'desc' },
      },
      fieldConfig: {
        defaults: {
          unit: spec.unit,
          min: 0,
          [if spec.unit == 'none' then 'decimals']: 0,
          noValue: if spec.needs == 'audit' then 'Unseen: needs the audit stream' else noAnswer,
          color: { mode: 'palette-classic' },
          custom: {
            drawStyle: 'line',
            lineWidth: 2,
            fillOpacity: if 'stacked' in spec then 40 else 8,
            stacking: { mode: if 'stacked' in spec then 'normal' else 'none', group: 'A' },
            showPoints: 'auto',
            spanNulls: false,
            axisSoftMax: std.get(spec, 'softMax', if spec.unit == 'none' then 5 else 1),
          },
        },
        local guide(name, colour, style) = {
          matcher: { id: 'byName', options: name },
          properties: [
            { id: 'color', value: { mode: 'fixed', fixedColor: colour } },
            { id: 'custom.lineStyle', value: style },
            { id: 'custom.fillOpacity', value: 0 },
            { id: 'custom.showPoints', value: 'never' },
            { id: 'custom.hideFrom', value: { legend: true, tooltip: name == 'none', viz: false } },
          ],
        },
        overrides: [guide('none', 'gray', { fill: 'solid' }), guide('limit', 'red', { fill: 'dash', dash: [10, 10] })],
      },
    },
  }
