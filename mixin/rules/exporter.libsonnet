// The two alerts about kube-vitals itself.
local lostWith = {
  discovery: 'The API server is probably out of its reach, and then all four signals are unseen.',
  leases: 'A controller could lose its leader unnoticed.',
  webhooks: 'A webhook could lose its Service or CA unnoticed.',
  finalizers: 'A deletion could hang unnoticed.',
  apiserver_metrics: 'Webhook calls could fail unnoticed.',
  diagnosis: 'A fault in kube-vitals, or more alerts than it can publish, loses some findings. Its log has the details.',
  controllers: 'A controller could be down unnoticed.',
  audit: "A controller's informers could fail unnoticed.",
  all: 'Its target is up, but none of its metrics reach Prometheus.',
  version: 'It does not judge {{ $value }} of the enabled alerts, which therefore never fire. Upgrade it.',
  threshold: 'The exporter judges by {{ $value }}. Give it the same value with --threshold.',
  overdue: 'The exporter reports no deletion before {{ humanizeDuration $value }}. Lower its --stuck-after.',
};

local byInput(texts, otherwise='') =
  '{{ ' + std.join('{{ else ', ['if eq $labels.input "%s" }}%s' % [input, texts[input]] for input in std.objectFields(texts)])
  + '{{ else }}' + otherwise + '{{ end }}';

function(config, names)
  local values = names {
    // Replicas stand in for each other, and shards do not.
    merge: if config.sharded then 'min' else 'max',
    memory: config.alerts.Down.forgetAfter,
    inputs: 'kubevitals_input_up{%(selector)s}' % names,
    running: '%s by (%s) (up{%s}) == 1' % [self.merge, names.cluster, names.selector],
    judgedHere: 'max by (alert) (alert:kubevitals_setting:value{setting="for", alert!~"Blind|Down|%(fromHistory)s"})' % names,
  };
  local next = 'kubectl get pods --all-namespaces -l app.kubernetes.io/name=kube-vitals -o wide';

  {
    Blind: {
      // In turn: an input is down; it went with the pod that had it; nothing arrives; the exporter is older than the
      // rules; it has another threshold; it reports deletions later than they are overdue.
      expr: |||
        (
          %(merge)s by (%(cluster)s, input) (%(inputs)s) == 0
          unless on (%(cluster)s) %(merge)s by (%(cluster)s) (kubevitals_input_up{%(selector)s, input="discovery"}) == 0
        )
        or %(merge)s by (%(cluster)s, input) (kubevitals_input_up{%(selector)s, input="discovery"}) == 0
        or (
          max by (%(cluster)s, input) (max_over_time(%(inputs)s[%(memory)s]) and on (%(pod)s) up{%(selector)s} == 0)
          unless on (%(cluster)s, input) %(inputs)s
          and on (%(cluster)s) %(running)s
        )
        or label_replace(%(running)s unless on (%(cluster)s) %(inputs)s, "input", "all", "", "")
        or label_replace(
          scalar(count(%(judgedHere)s)) - (
            count by (%(cluster)s) (max by (%(cluster)s, alert) (kubevitals_alert_judged{%(selector)s}) and on (alert) %(judgedHere)s)
            or 0 * max by (%(cluster)s) (%(inputs)s)
          ) > 0,
          "input", "version", "", ""
        )
        or label_replace(
          max by (%(cluster)s, name) (kubevitals_threshold{%(selector)s} != on (name) group_left () max by (name) (alert:kubevitals_setting:value)),
          "input", "threshold", "", ""
        )
        or label_replace(
          max by (%(cluster)s) (kubevitals_threshold{%(selector)s, name="stuckAfter"}) > scalar(min(alert:kubevitals_setting:value{setting="overdue"})),
          "input", "overdue", "", ""
        )
      ||| % values,
      summary: byInput({
        all: 'kube-vitals is blind to everything',
        version: 'kube-vitals is older than its alerting rules',
        threshold: 'The threshold {{ $labels.name }} is set in the rules of kube-vitals, where it has no effect',
        overdue: "An overdue setting in the rules of kube-vitals is shorter than the exporter's --stuck-after",
      }, 'kube-vitals is blind to {{ $labels.input }}'),
      details: ' ' + byInput(lostWith),
      next: next,
    },

    Down: {
      // absent() alone sees nothing wrong while any other cluster reports.
      expr: |||
        (
          max by (%(cluster)s) (
            max_over_time(up{%(selector)s}[%(memory)s])
            or label_replace(alert:kubevitals_setting:value{setting="expectedClusters"}, "%(cluster)s", "$1", "key", "(.+)")
          )
          or on () vector(1)
        )
        unless %(running)s
      ||| % values,
      summary: 'Prometheus cannot scrape %skube-vitals' % (if config.sharded then 'one of the pods of ' else ''),
      details: ' Controllers, informers, leases, webhooks and finalizers are unseen, so their silence means nothing.',
      next: next,
    },
  }
