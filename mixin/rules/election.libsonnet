// Lets one alert fire for each incident. The rules run in this order, so one that names itself or a later one reads
// the evaluation before.
//
// All alerts of an incident wait side by side, so one that flickers or is switched off delays no other. The first to
// fall due speaks for the incident. From then on the others are held back, unless they are graver, and their waits
// begin anew when it ends: so an effect that ends just after its cause is never sent.
//
// These rules keep their own account of what waits and fires. ALERTS would tell them too late to settle a tie, and
// extraLabels can overwrite the labels by which they would find an alert in it.
function(names, settings)
  local record(name, expr, more={}) = { record: name, expr: expr % (names + more) };

  [
    record('alert:kubevitals_setting:value', |||
      label_replace(label_replace(label_replace(
      %(settings)s,
      "alert", "$1", "name", `(\w+)\..+`), "setting", "$1", "name", `\w+\.(\w+).*`), "key", "$1", "name", `[^/]+/(.+)`)
    |||, { settings: settings }),

    // Pods whose silence can be believed. A quick restart fails no scrape.
    record('instance:kubevitals_up:steady', |||
      max by (%(pod)s) (up{%(selector)s} == 1 and min_over_time(up{%(selector)s}[%(grace)s]) == 1)
      unless on (%(pod)s) changes(process_start_time_seconds{%(selector)s}[%(grace)s]) > 0
    |||),

    // The exporter's alerts, and the two of history.libsonnet with their namespace's owner.
    // The value matters only to `overdue`.
    record('subject:kubevitals_alert:since', |||
      bottomk by (%(alert)s) (1, min by (%(alert)s, api_resource, %(owner)s) (
        %(since)s
      ))
      or subject:kubevitals_history:count * on (%(cluster)s, %(namespace)s) group_left (%(owner)s) topk by (%(cluster)s, %(namespace)s) (1,
        %(owners)s
      )
      or on (%(alert)s) subject:kubevitals_history:count
    |||, {
      since: names.acrossRestarts('alert_since_timestamp_seconds', ', alert!~"%s"' % names.fromHistory),
      owners: names.acrossRestarts('namespace_owner_info'),
    }),

    // Where pods differ, the one that knows of a cause is believed, and the newest words.
    record('subject:kubevitals_alert:position', |||
      topk by (%(alert)s) (1, max by (%(alert)s, incident) (
        %(position)s
      ))
    |||, { position: names.acrossRestarts('alert_position') }),
    record('subject:kubevitals_alert:text', |||
      topk by (%(alert)s) (1, max by (%(alert)s, %(words)s) (
        label_join(label_replace(label_replace(label_replace(
        %(text)s,
        "cause", "\n$1", "cause", "(.+)"), "holds_up", "\nHolds up: $1.", "holds_up", "(.+)"), "fix", "\nFix: $1", "fix", "(.+)"),
        "details", "", "cause", "holds_up", "fix")
      ))
    |||, { text: names.acrossRestarts('alert_text') }),

    // Those that are enabled, not ignored, and overdue where that is asked for. Webhooks, informers and API groups
    // only borrow their namespace, from a Service or an account.
    record('subject:kubevitals_alert:wanted', |||
      subject:kubevitals_alert:since and on (alert) %(wait)s
      unless subject:kubevitals_alert:since{%(namespace)s=~%(ignored)s, %(namespace)s!="", alert!~"%(neverIgnored)s"}
      unless (
        subject:kubevitals_alert:since + on (alert, finalizer) group_left () max by (alert, finalizer) (
          label_replace(alert:kubevitals_setting:value{setting="overdue", key!=""}, "finalizer", "$1", "key", "(.+)")
        )
        or subject:kubevitals_alert:since + on (alert) group_left () %(overdue)s
      ) >= time()
    |||, {
      wait: names.setting('for'),
      overdue: names.setting('overdue'),
      neverIgnored: 'RequiredLeaseUnheld|Webhook.+|Informer.+|APIGroupUnavailable|PolicyBroken|ResourceLarge',
    }),

    // When its `for` will have passed.
    record('subject:kubevitals_alert:due', |||
      (subject:kubevitals_alert:due and subject:kubevitals_alert:wanted unless ignoring (%(rest)s) subject:kubevitals_alert:held_back)
      or subject:kubevitals_alert:wanted * 0 + time() + on (alert) group_left () %(wait)s
    |||, { wait: names.setting('for') }),

    // Lowest first. The whole number is the severity's grade, and the fraction is the place in the incident.
    record('subject:kubevitals_alert:rank', |||
      (subject:kubevitals_alert:position and ignoring (%(rest)s) subject:kubevitals_alert:wanted) / 1e6 + 1e-6
      + on (alert) group_left () %(grade)s
    |||, { grade: names.setting('grade') }),

    // Those that fire already, and the best that is due if it is graver than they are. The value is the grade.
    record('subject:kubevitals_alert:speaking', |||
      floor(%(firing)s)
      or floor(bottomk by (%(incident)s) (1,
        floor(%(firing)s)
        or (subject:kubevitals_alert:rank and ignoring (%(rest)s) subject:kubevitals_alert:due <= time())
      ))
    |||, { firing: 'subject:kubevitals_alert:rank and ignoring (%(rest)s) subject:kubevitals_alert:firing_until' % names }),

    record('subject:kubevitals_alert:held_back', |||
      subject:kubevitals_alert:rank >= on (%(incident)s) group_left () min by (%(incident)s) (subject:kubevitals_alert:speaking)
      unless ignoring (%(rest)s) subject:kubevitals_alert:speaking
    |||),

    // Exists while the alert fires, its keep_firing_for included.
    record('subject:kubevitals_alert:firing_until', |||
      (
        (subject:kubevitals_alert:due <= time() or subject:kubevitals_alert:due and subject:kubevitals_alert:firing_until)
        unless ignoring (%(rest)s) subject:kubevitals_alert:held_back
      ) * 0 + time() + on (alert) group_left () %(keep)s
      or subject:kubevitals_alert:firing_until >= time()
    |||, { keep: names.setting('keepFiringFor') }),

    // What the alerts read. The topk is for a restart of Prometheus, after which older series linger.
    record('subject:kubevitals_alert:worded', |||
      (
        %(admitted)s
        * ignoring (%(rest)s) group_left (incident, %(words)s) topk without (%(rest)s) (1,
          subject:kubevitals_alert:text
          * ignoring (%(rest)s) group_left (incident) topk without (%(rest)s) (1, subject:kubevitals_alert:position) ^ 0
        )
        or ignoring (%(rest)s) %(admitted)s * 1
      ) * 0 + time()
    |||, { admitted: '(subject:kubevitals_alert:wanted unless ignoring (%(rest)s) subject:kubevitals_alert:held_back)' % names }),
  ]
