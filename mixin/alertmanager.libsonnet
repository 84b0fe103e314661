// Routes and inhibitions that make one cause one notification.
// Alerts of one name and cluster travel together. These are split further, by what stands for one controller.
local splitBy = {
  ControllerDown: ['namespace', 'workload'],
  ControllerForbidden: ['namespace', 'workload'],
  ControllerStalled: ['namespace', 'workload'],
  ControllerMemoryTight: ['namespace', 'workload'],
  LockHeldByDeadPod: ['namespace', 'lease'],
  PolicyBroken: ['binding'],
  RequiredLeaseUnheld: ['namespace'],
  LeaseExpired: ['namespace'],
  LeaderFlapping: ['namespace'],
  FinalizerStuck: ['finalizer'],
};

function(config)
  local settings = config.alertmanager;
  local names = std.objectFields(config.alerts);
  local inhibitions = (import 'lib/inhibitions.libsonnet')(config);
  local named = inhibitions.named;
  local discarded = if config.oneNotificationPerIncident then [{ matchers: [named(['PartOfIncident'])], receiver: 'kube-vitals-null' }] else [];
  local groupBy = ['alertname', config.clusterLabel];

  // What an alert needs that the parent route does not give it.
  local exception(name) =
    local severity = config.alerts[name].severity;
    {
      [if severity != 'warning' && severity in settings.receivers then 'receiver']: settings.receivers[severity],
      [if severity == 'critical' then 'group_wait']: settings.criticalGroupWait,
      [if name in splitBy then 'group_by']: groupBy + splitBy[name],
    };
  local exceptions = std.set([exception(name) for name in names if exception(name) != {}], std.toString);

  {
    route: {
      receiver: settings.receivers.warning,
      routes: [{
        matchers: [inhibitions.everyAlert],
        receiver: settings.receivers.warning,
        group_by: groupBy,
        group_wait: settings.groupWait,
        group_interval: settings.groupInterval,
        repeat_interval: settings.repeatInterval,
        routes: discarded + [
          route { matchers: [named([name for name in names if exception(name) == route])] }
          for route in exceptions
        ],
      }],
    },

    receivers: [{ name: name } for name in std.set(std.objectValues(settings.receivers) + [route.receiver for route in discarded])],

    inhibit_rules: [
      // A label that both alerts lack counts as equal, so these also hold with no cluster label.
      { source_matchers: rule.source, target_matchers: rule.target, equal: [config.clusterLabel] + rule.equal }
      for rule in inhibitions.fixed + (if config.oneNotificationPerIncident then inhibitions.byIncident else [])
    ],
  }
