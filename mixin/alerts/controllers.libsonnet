local t = import '../lib/template.libsonnet';

local lessMemory = 'raise the limit, or have the controller filter what its informers load';
local fixes = {
  loading: 'raise the limit, or have the controller filter its informer for that type',
  suspect: lessMemory,
  memory: lessMemory,
  probe: 'give its probe more time, or find out what it waits for',
  missing_type: 'install that type again, or run a version that does not need it',
  lost_leadership: 'find out what slows its renewals, or give its lease longer timings',
  unschedulable: 'make room for the pod, or correct its requests, selectors and tolerations',
  image: "correct the image's name or its pull secret",
  configuration: 'restore the Secret, ConfigMap or setting that the pod names',
  quota: "raise the namespace's quota",
  webhook: 'repair that webhook',
};

function(config, series, conditions)
  local stories = (import '../rules/stories.libsonnet')(series);
  local about(name, expr='topk(1, %s)', matchers=[]) = t.lookup(series.all[name].record, series.keys.workload, expr, matchers);
  local title = '{{ $labels.workload_kind }} ' + t.label('namespace') + '/' + t.label('workload');
  local size = '{{ humanize1024 .Value }}';

  local memory = t.fact(
    about('controllerMemoryLimit'),
    'Limit ' + size + t.first(about('controllerLoad'), '; it loads ' + size + ' of ' + t.found('resource'))
    + t.first(about('controllerMemoryNeeded', 'sort(%s)'), t.when('eq .Labels.bound "low"', '; it needs about ', ' to ') + size) + '.',
  );
  local restarts = t.fact(
    about('controllerFailureRestarts'),
    t.count + ' restarts' + t.first(about('controllerRunSeconds'), ', the last {{ humanizeDuration .Value }} after start') + '.',
  );
  local trouble(otherwise) = title + ' ' + t.first('$failure', t.story, otherwise) + '.';
  local controller = {
    lookups: { failure: t.lookup(stories.controller, series.keys.workload) },
    local describeWorkload = 'kubectl describe ' + t.word('(toLower $labels.workload_kind)') + ' ' + t.label('workload') + ' -n ' + t.label('namespace'),
    command: t.first('$failure', t.when('.Labels.failing_pod', t.describeFailingPod, describeWorkload), describeWorkload),
  };

  [
    controller {
      name: 'ControllerDown',
      summary: 'A controller keeps dying, or cannot start.',
      description: trouble('is down') + restarts + '\n{{- if ' + about('controllerState', '%s', ['state="oom_killed"']) + ' }}' + memory + '{{ end }}',
      fix: t.first('$failure', t.pick('.Labels.reason', fixes, "read its pod's events, and the log of its last run"), 'see its pods'),
    },
    controller {
      name: 'ControllerForbidden',
      summary: 'A controller lacks a right that it needs.',
      description: trouble('lacks a right') + restarts,
      fix: "add that right to a role of the controller's service account",
    },
    controller {
      name: 'ControllerStalled',
      summary: 'A controller runs, but does no work.',
      description: trouble('is Ready, but does no work'),
      fix: 'save its log, and then restart it',
    },
    controller {
      name: 'ControllerMemoryTight',
      summary: 'A controller may be killed for memory at its next start.',
      description: title + ' still runs, but what it loads is near its memory limit.' + memory,
      fix: lessMemory,
    },
    {
      name: 'LockHeldByDeadPod',
      summary: 'A pod that has ended still holds a leader lock.',
      lookups: { holder: t.lookup(series.all.deadLockHolder.record, series.keys.lease, 'topk(1, %s)') },
      local holder = t.first('$holder', t.found('dead_pod')),
      description:
        'The {{ $labels.lock }} ' + t.label('namespace') + '/' + t.label('lease') + ' is held for life by the pod ' + holder
        + ', which has ended. The pod that replaced it waits for ever, and reconciles nothing.',
      fix: 'delete the pod that has ended, and the lock goes with it',
      command: 'kubectl describe pod ' + holder + ' -n ' + t.label('namespace'),
    },
  ]
