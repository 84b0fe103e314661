// Pieces of Prometheus's annotation templates. A description is its first line, then one line for each fact found.

// Anyone who can name an object, or merely request a path, chooses this text, and people paste it into shells.
local word(value) = '{{ reReplaceAll $unsafe "_" ' + value + ' }}';

{
  declare(variables)::
    local all = variables { unsafe: '`^-|[^\\w.:@/-]`' };
    std.join('', ['{{ $' + name + ' := ' + all[name] + ' -}}\n' for name in std.objectFields(all)]),
  // The samples of `record` that share `labels` with the alert. `expr` has a %s for the selector.
  lookup(record, labels, expr='%s', matchers=[])::
    $.search(record, { [label]: '$labels.' + label for label in labels }, expr, matchers),

  // The same as `lookup`, for labels with any values: each is a template's expression.
  search(record, values, expr='%s', matchers=[])::
    local labels = std.objectFields(values);
    local selector = record + '{' + std.join(', ', [label + '=%q' for label in labels] + matchers) + '}';
    'printf `' + std.strReplace(expr, '%s', selector) + '` ' + std.join(' ', [values[label] for label in labels]) + ' | query',

  word:: word,
  // Words of a recording rule's, with names in them.
  story:: '{{ reReplaceAll `[^\\w .,:@/-]` "_" .Labels.story }}',
  // Declares a variable that holds `value` as `word` would print it.
  let(name, value):: '{{ $' + name + ' := reReplaceAll $unsafe "_" ' + value + ' }}',
  describeFailingPod:: 'kubectl describe pod ' + $.found('failing_pod') + ' -n ' + $.found('namespace'),
  label(name):: word('$labels.' + name),
  // A label of the sample at hand, inside `first`, `fact` or `list`.
  found(name):: word('.Labels.' + name),
  count:: '{{ printf "%.0f" .Value }}',
  is(name, value):: 'eq $labels.' + name + ' "' + value + '"',
  when(condition, text, otherwise='')::
    '{{ if ' + condition + ' }}' + text + (if otherwise == '' then '' else '{{ else }}' + otherwise) + '{{ end }}',

  // `samples` is a variable whose lookup returns one sample at most.
  first(samples, text, otherwise='')::
    '{{ range ' + samples + ' }}' + text + (if otherwise == '' then '' else '{{ else }}' + otherwise) + '{{ end }}',
  fact(samples, text):: '\n{{- range ' + samples + ' }}\n' + text + '{{ end }}',
  list(samples, order, opening, item, given='', separator=', ')::
    '\n{{- if ' + (if given == '' then '' else 'and ' + given + ' ') + samples + ' }}\n' + opening + ': {{ range $i, $_ := sortByLabel "' + order + '" ' + samples + ' }}'
    + '{{ if $i }}' + separator + '{{ end }}' + item + '{{ end }}.{{ end }}',
  // The text that `texts` has for the value of `variable`.
  pick(variable, texts, otherwise)::
    local keysOf(text) = std.join(' ', ['"' + key + '"' for key in std.objectFields(texts) if texts[key] == text]);
    $.cases([['eq ' + variable + ' ' + keysOf(text), text] for text in std.set(std.objectValues(texts))], otherwise),
  // A command for each of [condition, command], and one for every other case.
  cases(branches, otherwise)::
    std.join('', [
      (if i == 0 then '{{ if ' else '\n{{- else if ') + branches[i][0] + ' }}' + branches[i][1]
      for i in std.range(0, std.length(branches) - 1)
    ]) + '\n{{- else }}' + otherwise + '{{ end }}',
}
