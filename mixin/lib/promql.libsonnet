// Builds PromQL that is laid out for reading, and parenthesised wherever precedence could bite.
local lines(expr) = std.splitLimit(expr, '\n', -1);
local indented(expr) = '(\n  ' + std.strReplace(expr, '\n', '\n  ') + '\n)';
local parenthesised(expr) = if std.length(lines(expr)) > 1 || std.length(expr) > 90 then indented(expr) else '(' + expr + ')';
// Operators get a line of their own, so an expression with one has three or more lines that are not indented.
local isCompound(expr) = std.length([line for line in lines(expr) if std.substr(line, 0, 1) != ' ']) > 2;
local endsInOperation(expr) =
  local words = std.splitLimit(expr, ' ', -1);
  std.length(words) > 2 && std.member(['>', '>=', '==', '<', '<=', '+', '*', '/'], words[std.length(words) - 2]);
local setOperand(expr) = if isCompound(expr) then indented(expr) else expr;
local operand(expr) = if isCompound(expr) || endsInOperation(expr) then parenthesised(expr) else expr;
local list(labels) = '(' + std.join(', ', labels) + ')';

{
  quote(text):: '"' + std.strReplace(std.strReplace(text, '\\', '\\\\'), '"', '\\"') + '"',
  // Jsonnet's own conversion of fractions differs between releases.
  // Text is a placeholder of the chart's.
  number(value):: if std.isString(value) || value == std.floor(value) then std.toString(value) else std.rstripChars('%.9f' % value, '0'),

  select(metric, matchers=[])::
    local given = [matcher for matcher in matchers if matcher != ''];
    metric + (if given == [] then '' else '{' + std.join(', ', given) + '}'),
  call(name, arguments):: name + parenthesised(std.join(', ', arguments)),
  by(aggregation, labels, expr):: aggregation + ' by ' + list(labels) + ' ' + parenthesised(expr),
  over(name, expr, range, step):: $.call(name, [parenthesised(expr) + '[' + range + ':' + step + ']']),
  compare(expr, operator, value):: operand(expr) + ' ' + operator + ' ' + $.number(value),

  binary(left, operator, right):: operand(left) + '\n' + operator + '\n' + operand(right),
  on(operator, labels, exprs):: std.join('\n' + operator + ' on ' + list(labels) + '\n', std.map(setOperand, exprs)),
  // Arithmetic or a comparison, where many series on the left share one on the right.
  operate(left, operator, labels, right, copied=[])::
    $.binary(left, operator + ' on ' + list(labels) + ' group_left ' + list(copied), right),
  and(left, labels, right):: $.on('and', labels, [left, right]),
  unless(left, labels, right):: $.on('unless', labels, [left, right]),
  alternative:: setOperand,
  any(exprs):: if std.length(exprs) == 1 then exprs[0] else std.join('\nor\n', std.map(setOperand, exprs)),
  all(exprs):: std.join('\nand\n', std.map(setOperand, exprs)),
  // The first of the expressions that returns anything.
  firstOf(exprs):: $.on('or', [], exprs),

  replace(expr, label, replacement, source, pattern)::
    $.call('label_replace', [expr] + std.map($.quote, [label, replacement, source, pattern])),
  set(expr, label, text):: $.replace(expr, label, text, '', ''),
  // Joins labels into one, with no separator left at an end by an empty one.
  join(expr, label, separator, sources)::
    local joined = $.call('label_join', [expr] + std.map($.quote, [label, separator] + sources));
    $.replace(joined, label, '$1', label, '[' + separator + ']*(.*?)[' + separator + ']*'),
  // Adds api_resource, the type as kubectl takes it: secrets, widgets.example.com.
  withType(expr):: $.join(expr, 'api_resource', '.', ['resource', 'group']),
}
