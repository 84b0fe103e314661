// What the rules' PromQL is written with: %(alert)s and the like.
local literals = import '../lib/literals.libsonnet';

function(config) {
  local list(labels) = std.join(', ', labels),

  selector: config.selector,
  grace: config.restartGrace,
  cluster: config.clusterLabel,
  namespace: config.namespaceLabel,
  owner: list(config.ownerLabels),
  ignored: literals.quote(std.join('|', config.ignoredNamespaces)),

  pod: list([self.cluster, 'job', 'instance']),
  incident: list([self.cluster, 'incident']),
  lock: list([self.cluster, self.namespace, 'lease', 'lock']),
  webhook: list([self.cluster, 'webhook', 'phase']),
  // Tells one alert from another. api_resource and the owner's labels follow from these.
  alert: list([self.cluster, 'alert', self.namespace])
         + ', workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer, name',
  wordLabels:: ['title', 'details', 'next'],
  words: list(self.wordLabels),
  // Where both sides are the election's own records, ignoring these matches one alert too, in fewer words.
  rest: list(['incident', self.words, 'api_resource', self.owner]),
  fromHistory: 'LeaderFlapping|WebhookErrorsIntermittent',

  // A gap would restart every wait. So the last samples of a pod that has just gone, or just come back, are reused.
  acrossRestarts(metric, matchers='')::
    local series = 'kubevitals_%s{%s%s}' % [metric, config.selector, matchers];
    '%s\n  or (last_over_time(%s[%s]) unless on (%s) instance:kubevitals_up:steady)' % [series, series, self.grace, self.pod],
  setting(name):: 'max by (alert) (alert:kubevitals_setting:value{setting="%s", key=""})' % name,
}
