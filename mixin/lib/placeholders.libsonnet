// The Helm chart holds the mixin rendered with placeholders for its settings, such as @@text:Down.for@@.
// deploy/chart/templates/_mixin.tpl fills them in. Whatever computes with a setting must pass a placeholder through.
local mark(words) = '@@' + std.join(':', words) + '@@';

{
  of(form, name):: mark([form, name]),
  is(value):: std.isString(value) && value[:2] == '@@',
  name(placeholder):: std.split(placeholder[2:std.length(placeholder) - 2], ':')[1],
  // The same setting in another form.
  as(form, placeholder):: $.of(form, $.name(placeholder)),
  // `base` seconds more than the longest of some durations.
  longest(base, placeholders):: mark(['longest', std.toString(base)] + std.map($.name, placeholders)),

  item:: mark(['item']),
  itemDuration:: $.of('text', 'item'),
  // One element for a list of matchers (`joint` is 'comma') or of alternatives ('or'). The chart repeats it for each
  // item of its list `name`.
  each(name, joint, body):: [mark(['each', name, joint]) + body + mark(['end', name])],
}
