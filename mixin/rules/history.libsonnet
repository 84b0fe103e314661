// The two alerts that need a longer memory than an exporter's pod has. They then join the election like any other.
local number = (import '../lib/literals.libsonnet').number;

function(config, names)
  local flapping = config.alerts.LeaderFlapping;
  local intermittent = config.alerts.WebhookErrorsIntermittent;

  // One increase() over days would forget what an earlier pod counted, so pods are merged step by step.
  local restartsIn(window) =
    local counter = 'kubevitals_lease_holder_changes_total{%(selector)s, cause="restart"}' % names;
    'sum_over_time(max by (%s) (%s - %s offset %s >= 0)[%s:%s])' % [names.lock, counter, counter, flapping.step, window, flapping.step];

  local inWindow(metric) =
    'sum by (%s) (max by (%s, outcome) (increase(kubevitals_%s{%s}[%s])))'
    % [names.webhook, names.webhook, metric, names.selector, config.webhookWindow];

  // An outage stays in these alerts' memory after its repair. If it was sent, they keep quiet until it has left.
  local unlessReported(alert, labels, memory) = |||
    unless on (%(labels)s) (
      min_over_time(subject:kubevitals_incident:reported[%(memory)s]) <= scalar(max(alert:kubevitals_setting:value{name="%(name)s.grade"}))
      unless on (%(labels)s) subject:kubevitals_alert:firing_until{alert="%(name)s"}
    )
  ||| % { name: alert, labels: labels, memory: memory };

  [
    // The locks and webhooks of incidents that another alert tells of, with its grade.
    {
      record: 'subject:kubevitals_incident:reported',
      expr: |||
        min by (%(lock)s, webhook, phase) (
          (subject:kubevitals_alert:position{lease!=""} or subject:kubevitals_alert:position{webhook!="", alert!="WebhookCAExpiring"}) * 0
          + on (%(incident)s) group_left () min by (%(incident)s) (subject:kubevitals_alert:speaking{alert!~"%(fromHistory)s"})
        )
      ||| % names,
    },
    {
      record: 'subject:kubevitals_history:count',
      labels: { alert: 'LeaderFlapping' },
      expr: '%s >= %s\nand %s > 0\n' % [restartsIn(flapping.window), number(flapping.restarts), restartsIn(flapping.quietFor)]
            + unlessReported('LeaderFlapping', names.lock, flapping.quietFor),
    },
    {
      record: 'subject:kubevitals_history:count',
      labels: { alert: 'WebhookErrorsIntermittent' },
      expr: |||
        (
          count_over_time((%(errors)s > 0)%(period)s) >= %(minWindows)s
          and sum_over_time(%(errors)s%(period)s)
            / sum_over_time(%(calls)s%(period)s) > %(errorShare)s
        )
        * on (%(webhook)s) group_left (%(namespace)s) topk by (%(webhook)s) (1,
          label_replace(
            max by (%(webhook)s, service_namespace) (last_over_time(kubevitals_webhook_info{%(selector)s}%(whole)s)),
            "%(namespace)s", "$1", "service_namespace", "(.*)"
          )
          or on (%(webhook)s) group by (%(webhook)s) (last_over_time(kubevitals_webhook_calls_total{%(selector)s}%(whole)s))
        )
      ||| % (names {
               errors: inWindow('webhook_call_errors_total'),
               calls: inWindow('webhook_calls_total'),
               period: '[%s:%s]' % [intermittent.period, config.webhookWindow],
               whole: '[%s]' % intermittent.period,
               minWindows: number(intermittent.minWindows),
               errorShare: number(intermittent.errorShare),
             }) + unlessReported('WebhookErrorsIntermittent', names.webhook, intermittent.period),
    },
  ]
