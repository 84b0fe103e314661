// Returns the settings, or fails on one that would otherwise be ignored in silence.
local defaults = (import '../config.libsonnet')._config.kubeVitals;
local freeForm = ['extraLabels', 'overdueByFinalizer', 'receivers'];

local mistakes(given, known, path) =
  [path + key + ' is not a setting (CHANGELOG.md lists those that were removed)' for key in std.objectFields(given) if !(key in known)]
  + std.flattenArrays([
    if !(key in given) then [path + key + ' is missing (extend objects with +:)']
    else if std.type(given[key]) != std.type(known[key]) then [path + key + ' must be of type ' + std.type(known[key])]
    else if std.isObject(known[key]) && !std.member(freeForm, key) then mistakes(given[key], known[key], path + key + '.')
    else []
    for key in std.objectFields(known)
  ]);

// As the exporter spells a key: app.kubernetes.io/team is app_kubernetes_io_team.
local labelName(key) =
  local isPlain(char) = std.asciiLower(char) != std.asciiUpper(char) || std.member('0123456789', char);
  std.join('', [if isPlain(char) then char else '_' for char in std.stringChars(key)]);

function(config)
  local found = mistakes(config, defaults, '_config.kubeVitals.');
  if found == [] then config { ownerLabels: std.map(labelName, config.ownerLabels) } else error found[0]
