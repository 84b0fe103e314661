// Builds the panels' PromQL. Every operand is parenthesised, so precedence never matters.
local list(items) = '(' + std.join(', ', items) + ')';
local chain(operator, exprs) = std.join(' ' + operator + ' ', ['(' + expr + ')' for expr in exprs]);

{
  select(metric, matchers):: metric + '{' + std.join(', ', matchers) + '}',
  call(name, arguments):: name + list(arguments),
  by(aggregation, labels, expr):: aggregation + ' by ' + list(labels) + ' (' + expr + ')',
  // An operation with a number.
  scalar(expr, operator, number):: '(' + expr + ') ' + operator + ' ' + number,
  binary(left, operator, right):: chain(operator, [left, right]),
  on(operator, labels, exprs):: chain(operator + ' on ' + list(labels), exprs),
  // A product in which many series on the left share one on the right.
  times(left, labels, right):: chain('* on ' + list(labels) + ' group_left ()', [left, right]),
  and(left, labels, right):: $.on('and', labels, [left, right]),
  unless(left, labels, right):: $.on('unless', labels, [left, right]),
  any(exprs):: chain('or', exprs),
  // The first of the expressions that returns anything.
  firstOf(exprs):: $.on('or', [], exprs),
  // One series for each of `labels` in `expr`, with this value.
  constant(labels, expr, value):: $.scalar($.by('group', labels, expr), '*', value),

  replace(expr, label, replacement, source, pattern)::
    $.call('label_replace', [expr] + std.map(std.escapeStringJson, [label, replacement, source, pattern])),
  set(expr, label, text):: $.replace(expr, label, text, '', ''),
  copy(expr, label, source):: $.replace(expr, label, '$1', source, '(.*)'),
  // Joins labels into one, with no separator left at an end by an empty one.
  join(expr, label, separator, sources)::
    local joined = $.call('label_join', [expr] + std.map(std.escapeStringJson, [label, separator] + sources));
    if separator == '' then joined else $.replace(joined, label, '$1', label, '[%s]*(.*?)[%s]*' % [separator, separator]),
  // Adds api_resource, the type as kubectl takes it: secrets, widgets.example.com.
  withType(expr):: $.join(expr, 'api_resource', '.', ['resource', 'group']),
}
