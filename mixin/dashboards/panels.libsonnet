// Stat, table and time series panels that tell "nothing wrong" from "nothing seen" by their query.
// Each names what it `needs` (see view.libsonnet). Purple is kept for unseen.
local q = import '../lib/promql.libsonnet';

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

    // spec: expr, needs; optionally unit, limits ([value, colour]), zero (its text, in green).
    stat(spec): panel('stat', spec) {
      local unseen = if 'needs' in spec then view.unseen(spec.needs) else spec.unseen,
      targets: [instant(q.firstOf([q.compare(spec.expr, '>', 0), view.constant([], unseen, -1), 'vector(0)']))],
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
          mappings: valueNames({ '-1': unseenValue, [if 'zero' in spec then '0']: { text: spec.zero, color: 'green' } }),
        },
        overrides: [],
      },
    },

    problems(signal, title): self.stat({
      title: title,
      description: "Objects with a firing alert, or that meet an alert's condition now but not yet for long enough. Unseen if there is none, but an input is down or switched off in a selected cluster.",
      expr: view.problemCount(signal),
      needs: signal,
      zero: 'None',
      limits: [[1, 'red']],
    }),

    link(title, board): { title: title, url: '/d/kube-vitals-' + board + '?${__url_time_range}&${__all_variables}' },
    workloadLink: {
      title: 'Show only this controller',
      url: '/d/kube-vitals-controllers?${__url_time_range}&${datasource:queryparam}&${job:queryparam}&${cluster:queryparam}'
           + '&var-namespace=${__data.fields.Namespace}&var-workload=${__value.raw}',
    },

    // spec: labels and value (columns), rows (their query), none (what no rows mean), needs; optionally more.
    // A column has a title, and optionally width, unit, limits, names, links. One of `more` has its own query `expr`,
    // which is joined on the labels `on`; it shows the value, or the label `label`.
    // `shape` is applied to every query, to add the labels that are shown.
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
        if 'unseenRows' in spec then q.compare(spec.unseenRows, '*', unseenMark)
        else if 'needs' in spec then
          local text = if spec.needs == 'audit' then 'Needs the audit stream' else 'Incomplete: an input is down or off';
          q.set(q.compare(view.unseen(spec.needs), '*', unseenMark), labels[0], text),
      local noneRow = q.set('vector(' + q.number(noneMark) + ')', labels[0], spec.none),
      local joined(column) =
        local on = cluster + std.get(column, 'on', spec.on);
        local values = q.and(shape(column.expr), on, std.get(spec, 'keysOfRows', rows));
        if 'label' in column then q.by('topk', on, '1, ' + q.by('max', on + [column.label], values)) else q.by('max', on, values),

      targets:
        [instant(q.firstOf([q.any([rows] + (if unseenRows == null then [] else [unseenRows])), noneRow])) { format: 'table' }]
        + [instant(joined(more[i]), refIds[i + 1]) { format: 'table' } for i in std.range(0, std.length(more) - 1)],

      local valueField(i) = 'Value #' + refIds[i + 1],
      local marks = { [q.number(unseenMark)]: unseenValue, [q.number(noneMark)]: { text: '–', color: 'text' } },
      local value = spec.value { names: std.get(spec.value, 'names', {}) + marks },
      // Grafana names the value after its query only if several queries answer.
      local columns =
        [column { field: column.label } for column in spec.labels]
        + [value { field: field } for field in ['Value'] + (if more == [] then [] else ['Value #A'])]
        + std.mapWithIndex(function(i, column) column { field: std.get(column, 'label', valueField(i)) }, more)
        + [{ field: config.clusterLabel, title: 'Cluster', width: 120 }],

      transformations: (if more == [] then [] else [{ id: 'merge', options: {} }]) + [{
        id: 'organize',
        options: {
          excludeByName: { Time: true } + { [valueField(i)]: true for i in std.range(0, std.length(more) - 1) if 'label' in more[i] },
          indexByName: { [columns[i].field]: i for i in std.range(0, std.length(columns) - 1) },
          renameByName: { [column.field]: column.title for column in columns },
        },
      }],
      options: { showHeader: true, cellHeight: 'sm', sortBy: [{ displayName: value.title, desc: !ascending }] },

      local properties(column) =
        local given(key, id, value) = if key in column then [{ id: id, value: value }] else [];
        // The panel's own noValue would otherwise fill every empty cell.
        [{ id: 'noValue', value: '–' }]
        + given('width', 'custom.width', column.width)
        + given('unit', 'unit', column.unit)
        + (if std.get(column, 'unit') == 'percentunit' then [{ id: 'decimals', value: 1 }] else [])
        + given('links', 'links', column.links)
        + given('names', 'mappings', valueNames(column.names))
        + given('limits', 'thresholds', steps(std.get(column, 'base', 'text'), column.limits))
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

    // spec: expr, legend (labels), unit, needs; optionally limit (drawn as a line), stacked.
    graph(spec): panel('timeseries', spec) {
      local named = q.by('max', ['line'], q.join(spec.expr, 'line', ' · ', cluster + spec.legend)),
      // A gap in the lines is then always time that was not seen.
      local flat = q.set(view.constant([], view.seeing(spec.needs), 0), 'line', 'none'),
      targets: [{
        refId: 'A',
        datasource: datasource,
        expr: q.firstOf([q.call('topk', ['10', named]), flat]),
        legendFormat: '{{line}}',
        range: true,
        // Keeps $__rate_interval above two of the exporter's reads of the API server's counters.
        interval: '30s',
      }],
      options: {
        legend: { showLegend: true, displayMode: 'table', placement: 'bottom', calcs: ['last', 'max'], sortBy: 'Max', sortDesc: true },
        tooltip: { mode: 'multi', sort: 'desc' },
      },
      fieldConfig: {
        defaults: {
          unit: spec.unit,
          min: 0,
          [if spec.unit == 'none' then 'decimals']: 0,
          noValue: if spec.needs == 'audit' then 'Unseen: needs the audit stream' else noAnswer,
          color: { mode: 'palette-classic' },
          thresholds: steps('transparent', if 'limit' in spec then [[spec.limit, 'red']] else []),
          custom: {
            drawStyle: 'line',
            lineWidth: 2,
            fillOpacity: if 'stacked' in spec then 40 else 8,
            stacking: { mode: if 'stacked' in spec then 'normal' else 'none', group: 'A' },
            showPoints: 'auto',
            spanNulls: false,
            axisSoftMax: if 'limit' in spec then spec.limit else std.get(spec, 'softMax', 1),
            thresholdsStyle: { mode: if 'limit' in spec then 'dashed' else 'off' },
          },
        },
        overrides: [{
          matcher: { id: 'byName', options: 'none' },
          properties: [{ id: 'color', value: { mode: 'fixed', fixedColor: 'text' } }],
        }],
      },
    },
  }
