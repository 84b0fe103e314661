local p = import 'placeholders.libsonnet';
local q = import 'promql.libsonnet';

{
  // One series for each cluster that must have an exporter, whatever Prometheus remembers.
  expected(config, shape=function(expr) expr)::
    local names = config.alerts.Down.expectedClusters;
    local one(name) = shape(q.set('vector(1)', config.clusterLabel, name));
    if p.is(names) then p.each('expectedClusters', 'or', q.alternative(one(p.item))) else std.map(one, names),
  remembered(config, selector):: 'max_over_time(' + selector + '[' + config.alerts.Down.forgetAfter + '])',
}
