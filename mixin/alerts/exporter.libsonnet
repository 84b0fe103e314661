local clusters = import '../lib/clusters.libsonnet';
local q = import '../lib/promql.libsonnet';
local t = import '../lib/template.libsonnet';

local lostWith = {
  discovery: 'The API server is probably out of its reach, and then all four signals are unseen.',
  leases: 'A controller could lose its leader unnoticed.',
  webhooks: 'A webhook could lose its Service or CA unnoticed.',
  finalizers: 'A deletion could hang unnoticed.',
  apiserver_metrics: 'Webhook calls could fail unnoticed.',
  diagnosis: 'A fault in kube-vitals loses some findings. Its log has the details.',
  controllers: 'A controller could be down unnoticed.',
  audit: "A controller's informers could fail unnoticed.",
};

function(config, series, conditions)
  local keys = series.keys;
  local data = series.recorded;
  local perCluster(expr) = q.by('max', keys.cluster, expr);
  local running = q.by(if config.sharded then 'min' else 'max', keys.cluster, data.up) + ' == 1';
  local findPods = 'kubectl get pods --all-namespaces -l app.kubernetes.io/name=kube-vitals -o wide';

  [
    {
      name: 'Blind',
      local inputs = data.raw('input_up'),
      // Pods can split the collectors between them, and then one that is down takes its inputs along.
      local ofDownPods = q.and(clusters.remembered(config, inputs), keys.pod, data.up + ' == 0'),
      expr: q.any([
        q.compare(data.inputUp(), '==', 0),
        q.and(q.binary(q.by('max', keys.cluster + ['input'], ofDownPods), 'unless', data.inputUp()), keys.cluster, running),
        q.set(q.unless(running, keys.cluster, inputs), 'input', 'all'),
      ]),
      summary: 'kube-vitals cannot read one of its inputs.',
      description:
        'kube-vitals is blind to ' + t.when(t.is('input', 'all'), 'everything', '{{ $labels.input }}') + '. '
        + t.cases(
          [[t.is('input', input), lostWith[input]] for input in std.objectFields(lostWith)],
          'Its target is up, but none of its metrics reach Prometheus.',
        ),
      command: findPods,
    },
    {
      name: 'Down',
      // absent() alone sees nothing wrong while any other cluster reports.
      local known = perCluster(q.any([clusters.remembered(config, data.up)] + clusters.expected(config))),
      expr: q.binary(q.firstOf([known, 'vector(1)']), 'unless', running),
      summary: 'kube-vitals is not being scraped.',
      description:
        'Prometheus cannot scrape ' + (if config.sharded then 'one of the pods of ' else '') + 'kube-vitals. '
        + 'Informers, leases, webhooks and finalizers are unseen, so their silence means nothing.',
      command: findPods,
    },
  ]
