local defaults = (import '../config.libsonnet')._config.kubeVitals;

function(config) {
  exporter: std.rstripChars(config.exporterURL, '/'),

  runbook(alert)::
    local served = config.exporterURL != '' && config.runbookURLPattern == defaults.runbookURLPattern;
    std.strReplace(if served then self.exporter + '/runbooks#%s' else config.runbookURLPattern, '%s', std.asciiLower(alert)),
}
