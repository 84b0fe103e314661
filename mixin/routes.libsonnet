// For an Alertmanager that has no routes yet. The alerts need none of this.
function(config)
  local settings = config.alertmanager;
  local route(severity) = {
    matchers: ['severity="%s"' % severity],
    receiver: settings.receivers[severity],
    [if severity == 'critical' then 'group_wait']: settings.criticalGroupWait,
  };

  {
    route: {
      receiver: settings.receivers.warning,
      routes: [{
        matchers: ['alertname=~"KubeVitals.+"'],
        receiver: settings.receivers.warning,
        // Each alert is an incident, so none shares a notification.
        group_by: ['...'],
        group_wait: settings.groupWait,
        group_interval: settings.groupInterval,
        repeat_interval: settings.repeatInterval,
        routes: [route(severity) for severity in std.objectFields(settings.receivers) if severity != 'warning'],
      }],
    },
    receivers: [{ name: name } for name in std.set(std.objectValues(settings.receivers))],
    inhibit_rules: [],
  }
