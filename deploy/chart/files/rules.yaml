# Generated from mixin/ by `make generate`. templates/_mixin.tpl fills in the placeholders.
groups:
  - name: kube-vitals.rules
    rules:
      - record: instance:kubevitals_up:steady
        expr: |-
          max by (cluster, job, instance) (
            up{job="kube-vitals"} == 1
            and
            min_over_time(up{job="kube-vitals"}[2m]) == 1
          )
      - record: instance:kubevitals_informer_sync_duration_seconds:outage
        expr: |-
          (
            kubevitals_informer_sync_duration_seconds{job="kube-vitals"} > @@seconds:InformerSyncSlow.longerThan@@
            and on (cluster, source, controller, group, resource, job, instance)
            (
              (
                kubevitals_informer_sync_failures_total{job="kube-vitals", source="self"}
                unless
                kubevitals_informer_sync_failures_total{job="kube-vitals", source="self"} == kubevitals_informer_sync_failures_total{job="kube-vitals", source="self"} offset @@text:InformerSyncSlow.failureWindow@@
              )
              or
              (
                kubevitals_informer_sync_failures_total{job="kube-vitals", reason=~"forbidden|not_found|conversion|unavailable"}
                unless
                kubevitals_informer_sync_failures_total{job="kube-vitals", reason=~"forbidden|not_found|conversion|unavailable"} == kubevitals_informer_sync_failures_total{job="kube-vitals", reason=~"forbidden|not_found|conversion|unavailable"} offset @@text:InformerSyncSlow.failureWindow@@
              )
            )
          )
          or
          (
            kubevitals_informer_sync_duration_seconds{job="kube-vitals"}
            ==
            last_over_time(instance:kubevitals_informer_sync_duration_seconds:outage{job="kube-vitals"}[1h])
          )
      - record: binding:kubevitals_policy_blocked_workloads:max
        expr: |-
          max by (cluster, binding, phase, namespace) (kubevitals_policy_blocked_workloads{job="kube-vitals"})
          or
          max by (cluster, binding, phase, namespace) (
            last_over_time(kubevitals_policy_blocked_workloads{job="kube-vitals"}[2m])
            unless on (cluster, job, instance)
            instance:kubevitals_up:steady
          )
      - record: binding:kubevitals_policy_problem:max
        expr: |-
          max by (cluster, binding, phase, policy, reason) (kubevitals_policy_problem{job="kube-vitals"})
          or
          max by (cluster, binding, phase, policy, reason) (
            last_over_time(kubevitals_policy_problem{job="kube-vitals"}[2m])
            unless on (cluster, job, instance)
            instance:kubevitals_up:steady
          )
      - record: finalizer:kubevitals_finalizer_age_seconds:max
        expr: |-
          max by (cluster, group, resource, namespace, finalizer) (kubevitals_finalizer_age_seconds{job="kube-vitals"})
          or
          max by (cluster, group, resource, namespace, finalizer) (
            last_over_time(kubevitals_finalizer_age_seconds{job="kube-vitals"}[2m])
            unless on (cluster, job, instance)
            instance:kubevitals_up:steady
          )
      - record: finalizer:kubevitals_finalizer_object_deletion_timestamp_seconds:max
        expr: |-
          max by (cluster, group, resource, namespace, finalizer, name) (kubevitals_finalizer_object_deletion_timestamp_seconds{job="kube-vitals"})
          or
          max by (cluster, group, resource, namespace, finalizer, name) (
            last_over_time(kubevitals_finalizer_object_deletion_timestamp_seconds{job="kube-vitals"}[2m])
            unless on (cluster, job, instance)
            instance:kubevitals_up:steady
          )
      - record: finalizer:kubevitals_finalizer_objects:max
        expr: |-
          max by (cluster, group, resource, namespace, finalizer) (kubevitals_finalizer_objects{job="kube-vitals"})
          or
          max by (cluster, group, resource, namespace, finalizer) (
            last_over_time(kubevitals_finalizer_objects{job="kube-vitals"}[2m])
            unless on (cluster, job, instance)
            instance:kubevitals_up:steady
          )
      - record: group:kubevitals_api_group_available:max
        expr: |-
          max by (cluster, group, version) (kubevitals_api_group_available{job="kube-vitals"})
          or
          max by (cluster, group, version) (
            last_over_time(kubevitals_api_group_available{job="kube-vitals"}[2m])
            unless on (cluster, job, instance)
            instance:kubevitals_up:steady
          )
      - record: incident:kubevitals_incident_held_up_objects:max
        expr: |-
          max by (cluster, incident, effect, api_resource, name) (kubevitals_incident_held_up_objects{job="kube-vitals"})
          or
          max by (cluster, incident, effect, api_resource, name) (
            last_over_time(kubevitals_incident_held_up_objects{job="kube-vitals"}[2m])
            unless on (cluster, job, instance)
            instance:kubevitals_up:steady
          )
      - record: incident:kubevitals_incident_info:max
        expr: |-
          max by (cluster, incident, kind, group, resource, namespace, name) (kubevitals_incident_info{job="kube-vitals"})
          or
          max by (cluster, incident, kind, group, resource, namespace, name) (
            last_over_time(kubevitals_incident_info{job="kube-vitals"}[2m])
            unless on (cluster, job, instance)
            instance:kubevitals_up:steady
          )
      - record: informer:kubevitals_informer_expected:max
        expr: |-
          max by (cluster, source, controller, group, resource) (kubevitals_informer_expected{job="kube-vitals"})
          or
          max by (cluster, source, controller, group, resource) (
            last_over_time(kubevitals_informer_expected{job="kube-vitals"}[2m])
            unless on (cluster, job, instance)
            instance:kubevitals_up:steady
          )
      - record: informer:kubevitals_informer_failing:max
        expr: |-
          max by (cluster, source, controller, group, resource, reason) (kubevitals_informer_failing{job="kube-vitals"})
          or
          max by (cluster, source, controller, group, resource, reason) (
            last_over_time(kubevitals_informer_failing{job="kube-vitals"}[2m])
            unless on (cluster, job, instance)
            instance:kubevitals_up:steady
          )
      - record: informer:kubevitals_informer_sync_duration_seconds:max
        expr: |-
          max by (cluster, source, controller, group, resource) (kubevitals_informer_sync_duration_seconds{job="kube-vitals"})
          or
          max by (cluster, source, controller, group, resource) (
            last_over_time(kubevitals_informer_sync_duration_seconds{job="kube-vitals"}[2m])
            unless on (cluster, job, instance)
            instance:kubevitals_up:steady
          )
      - record: informer:kubevitals_informer_synced:max
        expr: |-
          max by (cluster, source, controller, group, resource) (kubevitals_informer_synced{job="kube-vitals"})
          or
          max by (cluster, source, controller, group, resource) (
            last_over_time(kubevitals_informer_synced{job="kube-vitals"}[2m])
            unless on (cluster, job, instance)
            instance:kubevitals_up:steady
          )
      - record: lease:kubevitals_lease_duration_seconds:max
        expr: |-
          max by (cluster, namespace, lease, lock) (kubevitals_lease_duration_seconds{job="kube-vitals"})
          or
          max by (cluster, namespace, lease, lock) (
            last_over_time(kubevitals_lease_duration_seconds{job="kube-vitals"}[2m])
            unless on (cluster, job, instance)
            instance:kubevitals_up:steady
          )
      - record: lease:kubevitals_lease_renew_latency_seconds:mean@@text:LeaseRenewSlow.window@@
        expr: |-
          max by (cluster, namespace, lease, lock) (
            increase(kubevitals_lease_renew_latency_seconds_sum{job="kube-vitals"}[@@text:LeaseRenewSlow.window@@])
            /
            (
              (increase(kubevitals_lease_renew_latency_seconds_count{job="kube-vitals"}[@@text:LeaseRenewSlow.window@@]) > 0)
            )
          )
      - record: lease:kubevitals_lease_required:max
        expr: |-
          max by (cluster, namespace, lease, lock) (kubevitals_lease_required{job="kube-vitals"})
          or
          max by (cluster, namespace, lease, lock) (
            last_over_time(kubevitals_lease_required{job="kube-vitals"}[2m])
            unless on (cluster, job, instance)
            instance:kubevitals_up:steady
          )
      - record: lease:kubevitals_lease_restarts:increase@@text:LeaderFlapping.quietFor@@
        expr: |-
          sum_over_time(
            (
              max by (cluster, namespace, lease, lock) (
                (
                  kubevitals_lease_holder_changes_total{job="kube-vitals", cause="restart"}
                  -
                  kubevitals_lease_holder_changes_total{job="kube-vitals", cause="restart"} offset @@text:LeaderFlapping.step@@
                ) >= 0
              )
            )[@@text:LeaderFlapping.quietFor@@:@@text:LeaderFlapping.step@@]
          )
      - record: lease:kubevitals_lease_restarts:increase@@text:LeaderFlapping.window@@
        expr: |-
          sum_over_time(
            (
              max by (cluster, namespace, lease, lock) (
                (
                  kubevitals_lease_holder_changes_total{job="kube-vitals", cause="restart"}
                  -
                  kubevitals_lease_holder_changes_total{job="kube-vitals", cause="restart"} offset @@text:LeaderFlapping.step@@
                ) >= 0
              )
            )[@@text:LeaderFlapping.window@@:@@text:LeaderFlapping.step@@]
          )
      - record: lease:kubevitals_lease_state:max
        expr: |-
          max by (cluster, namespace, lease, lock, state) (kubevitals_lease_state{job="kube-vitals"})
          or
          max by (cluster, namespace, lease, lock, state) (
            last_over_time(kubevitals_lease_state{job="kube-vitals"}[2m])
            unless on (cluster, job, instance)
            instance:kubevitals_up:steady
          )
      - record: lease:kubevitals_lock_held_by_dead_pod:max
        expr: |-
          max by (cluster, namespace, lease, lock, dead_pod) (kubevitals_lock_held_by_dead_pod{job="kube-vitals"})
          or
          max by (cluster, namespace, lease, lock, dead_pod) (
            last_over_time(kubevitals_lock_held_by_dead_pod{job="kube-vitals"}[2m])
            unless on (cluster, job, instance)
            instance:kubevitals_up:steady
          )
      - record: namespace:kubevitals_namespace_deletion_blocked:max
        expr: |-
          max by (cluster, namespace, reason) (kubevitals_namespace_deletion_blocked{job="kube-vitals"})
          or
          max by (cluster, namespace, reason) (
            last_over_time(kubevitals_namespace_deletion_blocked{job="kube-vitals"}[2m])
            unless on (cluster, job, instance)
            instance:kubevitals_up:steady
          )
      - record: resource:kubevitals_resource_objects:max
        expr: |-
          max by (cluster, group, resource) (kubevitals_resource_objects{job="kube-vitals"})
          or
          max by (cluster, group, resource) (
            last_over_time(kubevitals_resource_objects{job="kube-vitals"}[2m])
            unless on (cluster, job, instance)
            instance:kubevitals_up:steady
          )
      - record: resource:kubevitals_resource_size_bytes:max
        expr: |-
          max by (cluster, group, resource) (kubevitals_resource_size_bytes{job="kube-vitals"})
          or
          max by (cluster, group, resource) (
            last_over_time(kubevitals_resource_size_bytes{job="kube-vitals"}[2m])
            unless on (cluster, job, instance)
            instance:kubevitals_up:steady
          )
      - record: subject:kubevitals_alert_subject_position:max
        expr: |-
          max by (cluster, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer, incident, cause) (kubevitals_alert_subject_position{job="kube-vitals"})
          or
          max by (cluster, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer, incident, cause) (
            last_over_time(kubevitals_alert_subject_position{job="kube-vitals"}[2m])
            unless on (cluster, job, instance)
            instance:kubevitals_up:steady
          )
      - record: webhook:kubevitals_webhook_blocked_workloads:max
        expr: |-
          max by (cluster, webhook, phase, namespace) (kubevitals_webhook_blocked_workloads{job="kube-vitals"})
          or
          max by (cluster, webhook, phase, namespace) (
            last_over_time(kubevitals_webhook_blocked_workloads{job="kube-vitals"}[2m])
            unless on (cluster, job, instance)
            instance:kubevitals_up:steady
          )
      - record: webhook:kubevitals_webhook_ca_expiry_timestamp_seconds:max
        expr: |-
          max by (cluster, webhook, phase, configuration) (kubevitals_webhook_ca_expiry_timestamp_seconds{job="kube-vitals"})
          or
          max by (cluster, webhook, phase, configuration) (
            last_over_time(kubevitals_webhook_ca_expiry_timestamp_seconds{job="kube-vitals"}[2m])
            unless on (cluster, job, instance)
            instance:kubevitals_up:steady
          )
      - record: webhook:kubevitals_webhook_ca_lifetime_seconds:max
        expr: |-
          max by (cluster, webhook, phase, configuration) (kubevitals_webhook_ca_lifetime_seconds{job="kube-vitals"})
          or
          max by (cluster, webhook, phase, configuration) (
            last_over_time(kubevitals_webhook_ca_lifetime_seconds{job="kube-vitals"}[2m])
            unless on (cluster, job, instance)
            instance:kubevitals_up:steady
          )
      - record: webhook:kubevitals_webhook_call_errors:increase3m5s
        expr: |-
          max by (cluster, webhook, phase, outcome) (increase(kubevitals_webhook_call_errors_total{job="kube-vitals"}[3m5s]))
      - record: webhook:kubevitals_webhook_call_errors:increase5m
        expr: |-
          max by (cluster, webhook, phase, outcome) (increase(kubevitals_webhook_call_errors_total{job="kube-vitals"}[5m]))
      - record: webhook:kubevitals_webhook_calls:increase5m
        expr: |-
          max by (cluster, webhook, phase) (increase(kubevitals_webhook_calls_total{job="kube-vitals"}[5m]))
      - record: webhook:kubevitals_webhook_denials:increase5m
        expr: |-
          max by (cluster, webhook, phase) (increase(kubevitals_webhook_denials_total{job="kube-vitals"}[5m]))
      - record: webhook:kubevitals_webhook_info:max
        expr: |-
          max by (cluster, webhook, phase, configuration, failure_policy, service_namespace, service_name) (kubevitals_webhook_info{job="kube-vitals"})
          or
          max by (cluster, webhook, phase, configuration, failure_policy, service_namespace, service_name) (
            last_over_time(kubevitals_webhook_info{job="kube-vitals"}[2m])
            unless on (cluster, job, instance)
            instance:kubevitals_up:steady
          )
      - record: webhook:kubevitals_webhook_problem:max
        expr: |-
          max by (cluster, webhook, phase, configuration, reason) (kubevitals_webhook_problem{job="kube-vitals"})
          or
          max by (cluster, webhook, phase, configuration, reason) (
            last_over_time(kubevitals_webhook_problem{job="kube-vitals"}[2m])
            unless on (cluster, job, instance)
            instance:kubevitals_up:steady
          )
      - record: webhook:kubevitals_webhook_risk:max
        expr: |-
          max by (cluster, webhook, phase, configuration, risk) (kubevitals_webhook_risk{job="kube-vitals"})
          or
          max by (cluster, webhook, phase, configuration, risk) (
            last_over_time(kubevitals_webhook_risk{job="kube-vitals"}[2m])
            unless on (cluster, job, instance)
            instance:kubevitals_up:steady
          )
      - record: webhook:kubevitals_webhook_timeout_used_ratio:max
        expr: |-
          max by (cluster, webhook, phase) (kubevitals_webhook_timeout_used_ratio{job="kube-vitals"})
          or
          max by (cluster, webhook, phase) (
            last_over_time(kubevitals_webhook_timeout_used_ratio{job="kube-vitals"}[2m])
            unless on (cluster, job, instance)
            instance:kubevitals_up:steady
          )
      - record: workload:kubevitals_controller_failure_info:max
        expr: |-
          max by (cluster, namespace, workload_kind, workload, reason, group, resource, failing_pod) (kubevitals_controller_failure_info{job="kube-vitals"})
          or
          max by (cluster, namespace, workload_kind, workload, reason, group, resource, failing_pod) (
            last_over_time(kubevitals_controller_failure_info{job="kube-vitals"}[2m])
            unless on (cluster, job, instance)
            instance:kubevitals_up:steady
          )
      - record: workload:kubevitals_controller_failure_restarts:max
        expr: |-
          max by (cluster, namespace, workload_kind, workload) (kubevitals_controller_failure_restarts{job="kube-vitals"})
          or
          max by (cluster, namespace, workload_kind, workload) (
            last_over_time(kubevitals_controller_failure_restarts{job="kube-vitals"}[2m])
            unless on (cluster, job, instance)
            instance:kubevitals_up:steady
          )
      - record: workload:kubevitals_controller_failure_run_seconds:max
        expr: |-
          max by (cluster, namespace, workload_kind, workload) (kubevitals_controller_failure_run_seconds{job="kube-vitals"})
          or
          max by (cluster, namespace, workload_kind, workload) (
            last_over_time(kubevitals_controller_failure_run_seconds{job="kube-vitals"}[2m])
            unless on (cluster, job, instance)
            instance:kubevitals_up:steady
          )
      - record: workload:kubevitals_controller_load_bytes:max
        expr: |-
          max by (cluster, namespace, workload_kind, workload, group, resource) (kubevitals_controller_load_bytes{job="kube-vitals"})
          or
          max by (cluster, namespace, workload_kind, workload, group, resource) (
            last_over_time(kubevitals_controller_load_bytes{job="kube-vitals"}[2m])
            unless on (cluster, job, instance)
            instance:kubevitals_up:steady
          )
      - record: workload:kubevitals_controller_memory_limit_bytes:max
        expr: |-
          max by (cluster, namespace, workload_kind, workload) (kubevitals_controller_memory_limit_bytes{job="kube-vitals"})
          or
          max by (cluster, namespace, workload_kind, workload) (
            last_over_time(kubevitals_controller_memory_limit_bytes{job="kube-vitals"}[2m])
            unless on (cluster, job, instance)
            instance:kubevitals_up:steady
          )
      - record: workload:kubevitals_controller_memory_needed_bytes:max
        expr: |-
          max by (cluster, namespace, workload_kind, workload, bound) (kubevitals_controller_memory_needed_bytes{job="kube-vitals"})
          or
          max by (cluster, namespace, workload_kind, workload, bound) (
            last_over_time(kubevitals_controller_memory_needed_bytes{job="kube-vitals"}[2m])
            unless on (cluster, job, instance)
            instance:kubevitals_up:steady
          )
      - record: workload:kubevitals_controller_state:max
        expr: |-
          max by (cluster, namespace, workload_kind, workload, state) (kubevitals_controller_state{job="kube-vitals"})
          or
          max by (cluster, namespace, workload_kind, workload, state) (
            last_over_time(kubevitals_controller_state{job="kube-vitals"}[2m])
            unless on (cluster, job, instance)
            instance:kubevitals_up:steady
          )
      - record: workload:kubevitals_controller_failure_info:story
        expr: |-
          max by (cluster, namespace, workload_kind, workload, story, reason, failing_pod) (
            label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(
              label_join(
                label_replace(
                  label_replace(
                    label_join(
                      topk by (cluster, namespace, workload_kind, workload) (1, workload:kubevitals_controller_failure_info:max), "api_resource", ".", "resource", "group"
                    ), "api_resource", "$1", "api_resource", "[.]*(.*?)[.]*"
                  ), "api_resource", "a type that it needs", "api_resource", ""
                ), "story", "|", "reason", "api_resource"
              )
              , "story", "keeps exiting, because its caches do not fill in time", "story", "(?:cache_timeout)[|](.*)")
              , "story", "has no Ready pod: its container cannot be created", "story", "(?:configuration)[|](.*)")
              , "story", "may not create $1", "story", "(?:create)[|](.*)")
              , "story", "may not delete $1", "story", "(?:delete)[|](.*)")
              , "story", "keeps crashing", "story", "(?:exits)[|](.*)")
              , "story", "may not get $1", "story", "(?:get)[|](.*)")
              , "story", "has no Ready pod: its image cannot be pulled", "story", "(?:image)[|](.*)")
              , "story", "may not list $1", "story", "(?:list)[|](.*)")
              , "story", "is killed for memory while it loads $1", "story", "(?:loading)[|](.*)")
              , "story", "keeps exiting, because it loses its leader lock", "story", "(?:lost_leadership)[|](.*)")
              , "story", "is killed for memory", "story", "(?:memory)[|](.*)")
              , "story", "keeps crashing, because the cluster does not serve $1", "story", "(?:missing_type)[|](.*)")
              , "story", "has no pod", "story", "(?:no_pods)[|](.*)")
              , "story", "is Ready, but gives new $1 no status", "story", "(?:no_status)[|](.*)")
              , "story", "has no Ready pod", "story", "(?:not_ready)[|](.*)")
              , "story", "may not patch $1", "story", "(?:patch)[|](.*)")
              , "story", "keeps being killed by its probe", "story", "(?:probe)[|](.*)")
              , "story", "has no Ready pod: a quota refuses them", "story", "(?:quota)[|](.*)")
              , "story", "has no Ready pod: the API server refuses them", "story", "(?:refused)[|](.*)")
              , "story", "is killed for memory. The suspect is $1, the largest type that it may list", "story", "(?:suspect)[|](.*)")
              , "story", "has no Ready pod: none can be scheduled", "story", "(?:unschedulable)[|](.*)")
              , "story", "may not update $1", "story", "(?:update)[|](.*)")
              , "story", "may not watch $1", "story", "(?:watch)[|](.*)")
              , "story", "has no Ready pod: a webhook blocks them", "story", "(?:webhook)[|](.*)")
          )
      - record: incident:kubevitals_incident_info:story
        expr: |-
          max by (cluster, incident, story, namespace, failing_pod) (
            label_join(
              label_replace(
                label_replace(
                  label_replace(
                    label_replace(
                      label_replace(
                        label_replace(
                          label_join(
                            label_replace(
                              label_join(
                                topk by (cluster, incident) (1, incident:kubevitals_incident_info:max), "object", "/", "namespace", "name"
                              ), "object", "$1", "object", "[/]*(.*?)[/]*"
                            ), "story", "|", "kind", "resource"
                          ), "resource", "DaemonSet", "story", "controller_.*[|]daemonsets"
                        ), "resource", "Deployment", "story", "controller_.*[|]deployments"
                      ), "resource", "Pod", "story", "controller_.*[|]pods"
                    ), "resource", "StatefulSet", "story", "controller_.*[|]statefulsets"
                  ), "workload", "$1", "name", "(.*)"
                ), "workload_kind", "$1", "resource", "(.*)"
              )
              * on (cluster, namespace, workload_kind, workload) group_left (story, failing_pod)
              workload:kubevitals_controller_failure_info:story, "story", " ", "workload_kind", "object", "story"
            )
            or on (cluster, incident)
            label_replace(
              label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(
                label_join(
                  label_replace(
                    label_replace(
                      label_replace(
                        label_replace(
                          label_join(
                            label_replace(
                              label_join(
                                topk by (cluster, incident) (1, incident:kubevitals_incident_info:max), "object", "/", "namespace", "name"
                              ), "object", "$1", "object", "[/]*(.*?)[/]*"
                            ), "story", "|", "kind", "resource"
                          ), "resource", "DaemonSet", "story", "controller_.*[|]daemonsets"
                        ), "resource", "Deployment", "story", "controller_.*[|]deployments"
                      ), "resource", "Pod", "story", "controller_.*[|]pods"
                    ), "resource", "StatefulSet", "story", "controller_.*[|]statefulsets"
                  ), "story", "|", "kind", "resource", "object"
                )
                , "story", "the API $2 is unavailable", "story", "(?:api_group_unavailable)[|](.*?)[|](.*)")
                , "story", "the API server, or etcd behind it, is slow to write", "story", "(?:apiserver_slow)[|](.*?)[|](.*)")
                , "story", "the claim $2 is still bound to the volume", "story", "(?:claim_uses_volume)[|](.*?)[|](.*)")
                , "story", "$1 remain in $2", "story", "(?:content_remaining)[|](.*?)[|](.*)")
                , "story", "$1 $2 is near its memory limit", "story", "(?:controller_memory_tight)[|](.*?)[|](.*)")
                , "story", "$1 $2 no longer exists", "story", "(?:controller_removed)[|](.*?)[|](.*)")
                , "story", "$1 $2 is scaled to zero", "story", "(?:controller_scaled_to_zero)[|](.*?)[|](.*)")
                , "story", "the deletion of $1 $2 is in its grace period", "story", "(?:deletion_in_grace)[|](.*?)[|](.*)")
                , "story", "the deletion of $1 $2 is overdue", "story", "(?:deletion_overdue)[|](.*?)[|](.*)")
                , "story", "the deletion of $1 $2 is held by a finalizer", "story", "(?:finalizer_stuck)[|](.*?)[|](.*)")
                , "story", "an informer for $1 does not sync", "story", "(?:informer_not_syncing)[|](.*?)[|](.*)")
                , "story", "the lock $2 has no leader", "story", "(?:lease_abandoned|lease_expired|lease_released)[|](.*?)[|](.*)")
                , "story", "the lock $2 is slow to renew", "story", "(?:lease_slow)[|](.*?)[|](.*)")
                , "story", "the lock $2 is held by a pod that has ended", "story", "(?:lock_held_by_dead_pod)[|](.*?)[|](.*)")
                , "story", "the pod $2 still names the claim", "story", "(?:pod_uses_claim)[|](.*?)[|](.*)")
                , "story", "the admission policy of the binding $2 cannot be evaluated", "story", "(?:policy_broken)[|](.*?)[|](.*)")
                , "story", "the volume is still attached, by $2", "story", "(?:volume_attached)[|](.*?)[|](.*)")
                , "story", "a webhook of $2 cannot be called", "story", "(?:webhook_blocking|webhook_unavailable)[|](.*?)[|](.*)")
                , "story", "calls to a webhook of $2 fail", "story", "(?:webhook_bypassed|webhook_errors)[|](.*?)[|](.*)")
                , "story", "a webhook of $2 denies or delays the request", "story", "(?:webhook_involved)[|](.*?)[|](.*)")
                , "story", "a webhook of $2 is slow", "story", "(?:webhook_slow)[|](.*?)[|](.*)")
              , "story", "$1 $2 is in trouble", "story", "(?:[a-z_]+)[|](.*?)[|](.*)")
          )
  - name: kube-vitals-controllers
    rules:
      - alert: KubeVitalsControllerDown
        expr: |-
          max by (cluster, namespace, workload_kind, workload) (
            workload:kubevitals_controller_state:max{state=~"oom_killed|crashing|not_running", @@each:ignoredNamespaces:comma@@namespace!~"@@item@@"@@end:ignoredNamespaces@@} == 1
          )
        for: '@@text:ControllerDown.for@@'
        keep_firing_for: '@@text:ControllerDown.keepFiringFor@@'
        labels:
          severity: '@@text:ControllerDown.severity@@'
        annotations:
          summary: A controller keeps dying, or cannot start.
          description: |-
            {{ $failure := printf `workload:kubevitals_controller_failure_info:story{cluster=%q, namespace=%q, workload=%q, workload_kind=%q}` $labels.cluster $labels.namespace $labels.workload $labels.workload_kind | query -}}
            {{ $unsafe := `^-|[^\w.:@/-]` -}}
            {{ $incident := "" }}{{ $rootOf := "" }}{{ $likely := false -}}
            {{ range printf `topk(1, subject:kubevitals_alert_subject_position:max{binding=%q, cluster=%q, configuration=%q, controller=%q, finalizer=%q, group=%q, lease=%q, lock=%q, namespace=%q, phase=%q, resource=%q, source=%q, version=%q, webhook=%q, workload=%q, workload_kind=%q})` $labels.binding $labels.cluster $labels.configuration $labels.controller $labels.finalizer $labels.group $labels.lease $labels.lock $labels.namespace $labels.phase $labels.resource $labels.source $labels.version $labels.webhook $labels.workload $labels.workload_kind | query }}
            {{- $incident = .Labels.incident }}{{ $likely = eq .Labels.cause "likely" }}{{ if ne .Labels.cause "none" }}{{ $rootOf = $incident }}{{ end }}{{ end }}
            {{- $heldUp := printf `incident:kubevitals_incident_held_up_objects:max{cluster=%q, incident=%q}` $labels.cluster $incident | query }}
            {{- $root := printf `incident:kubevitals_incident_info:story{cluster=%q, incident=%q}` $labels.cluster $rootOf | query }}
            {{- $pod := "" }}{{ range $root }}{{ $pod = .Labels.failing_pod }}{{ end -}}
            {{ with $labels.cluster }}[{{ . }}] {{ end }}{{ $labels.workload_kind }} {{ reReplaceAll $unsafe "_" $labels.namespace }}/{{ reReplaceAll $unsafe "_" $labels.workload }} {{ range $failure }}{{ reReplaceAll `[^\w .,:@/-]` "_" .Labels.story }}{{ else }}is down{{ end }}.
            {{- range printf `topk(1, workload:kubevitals_controller_failure_restarts:max{cluster=%q, namespace=%q, workload=%q, workload_kind=%q})` $labels.cluster $labels.namespace $labels.workload $labels.workload_kind | query }}
            {{ printf "%.0f" .Value }} restarts{{ range printf `topk(1, workload:kubevitals_controller_failure_run_seconds:max{cluster=%q, namespace=%q, workload=%q, workload_kind=%q})` $labels.cluster $labels.namespace $labels.workload $labels.workload_kind | query }}, the last {{ humanizeDuration .Value }} after start{{ end }}.{{ end }}
            {{- if printf `workload:kubevitals_controller_state:max{cluster=%q, namespace=%q, workload=%q, workload_kind=%q, state="oom_killed"}` $labels.cluster $labels.namespace $labels.workload $labels.workload_kind | query }}
            {{- range printf `topk(1, workload:kubevitals_controller_memory_limit_bytes:max{cluster=%q, namespace=%q, workload=%q, workload_kind=%q})` $labels.cluster $labels.namespace $labels.workload $labels.workload_kind | query }}
            Limit {{ humanize1024 .Value }}{{ range printf `topk(1, workload:kubevitals_controller_load_bytes:max{cluster=%q, namespace=%q, workload=%q, workload_kind=%q})` $labels.cluster $labels.namespace $labels.workload $labels.workload_kind | query }}; it loads {{ humanize1024 .Value }} of {{ reReplaceAll $unsafe "_" .Labels.resource }}{{ end }}{{ range printf `sort(workload:kubevitals_controller_memory_needed_bytes:max{cluster=%q, namespace=%q, workload=%q, workload_kind=%q})` $labels.cluster $labels.namespace $labels.workload $labels.workload_kind | query }}{{ if eq .Labels.bound "low" }}; it needs about {{ else }} to {{ end }}{{ humanize1024 .Value }}{{ end }}.{{ end }}{{ end }}
            {{- range $root }}
            {{ if $likely }}Likely root cause: {{ else }}Root cause: {{ end }}{{ reReplaceAll `[^\w .,:@/-]` "_" .Labels.story }}.{{ end }}
            {{- if $heldUp }}
            Holds up: {{ range $i, $_ := sortByLabel "effect" $heldUp }}{{ if $i }}; {{ end }}{{ $name := reReplaceAll $unsafe "_" .Labels.name }}{{ $type := reReplaceAll $unsafe "_" .Labels.api_resource }}{{ if eq .Labels.effect "deletion" }}{{ if $name }}{{ $type }} {{ $name }}{{ else }}{{ printf "%.0f" .Value }} {{ $type }}{{ end }} in deletion
            {{- else if eq .Labels.effect "informer" }}informers for {{ $type }}
            {{- else }}{{ if not $name }}{{ printf "%.0f" .Value }} {{ end }}{{ if eq .Labels.effect "api_group" }}API group
            {{- else if eq .Labels.effect "lock" }}leader lock
            {{- else }}{{ .Labels.effect }}{{ end }}{{ if $name }} {{ $name }}{{ else }}{{ if gt .Value 1.0 }}s{{ end }}{{ end }}{{ end }}{{ end }}.{{ end }}
            {{- if not $root }}
            Fix: {{ range $failure }}{{ if eq .Labels.reason "image" }}correct the image's name or its pull secret
            {{- else if eq .Labels.reason "lost_leadership" }}find out what slows its renewals, or give its lease longer timings
            {{- else if eq .Labels.reason "probe" }}give its probe more time, or find out what it waits for
            {{- else if eq .Labels.reason "missing_type" }}install that type again, or run a version that does not need it
            {{- else if eq .Labels.reason "unschedulable" }}make room for the pod, or correct its requests, selectors and tolerations
            {{- else if eq .Labels.reason "loading" }}raise the limit, or have the controller filter its informer for that type
            {{- else if eq .Labels.reason "memory" "suspect" }}raise the limit, or have the controller filter what its informers load
            {{- else if eq .Labels.reason "quota" }}raise the namespace's quota
            {{- else if eq .Labels.reason "webhook" }}repair that webhook
            {{- else if eq .Labels.reason "configuration" }}restore the Secret, ConfigMap or setting that the pod names
            {{- else }}read its pod's events, and the log of its last run{{ end }}{{ else }}see its pods{{ end }}.{{ end }}
            Next: {{ if $pod }}{{ range $root }}kubectl describe pod {{ reReplaceAll $unsafe "_" .Labels.failing_pod }} -n {{ reReplaceAll $unsafe "_" .Labels.namespace }}{{ end }}
            {{- else }}{{ range $failure }}{{ if .Labels.failing_pod }}kubectl describe pod {{ reReplaceAll $unsafe "_" .Labels.failing_pod }} -n {{ reReplaceAll $unsafe "_" .Labels.namespace }}{{ else }}kubectl describe {{ reReplaceAll $unsafe "_" (toLower $labels.workload_kind) }} {{ reReplaceAll $unsafe "_" $labels.workload }} -n {{ reReplaceAll $unsafe "_" $labels.namespace }}{{ end }}{{ else }}kubectl describe {{ reReplaceAll $unsafe "_" (toLower $labels.workload_kind) }} {{ reReplaceAll $unsafe "_" $labels.workload }} -n {{ reReplaceAll $unsafe "_" $labels.namespace }}{{ end }}{{ end }}
          dashboard_url: '@@text:grafanaURL@@/d/kube-vitals-controllers{{ with $labels.cluster }}?var-cluster={{ urlquery . }}{{ end }}'
          incident_url: '{{ $incident := "" }}{{ $rootOf := "" }}{{ $likely := false -}}

            {{ range printf `topk(1, subject:kubevitals_alert_subject_position:max{binding=%q, cluster=%q, configuration=%q, controller=%q, finalizer=%q, group=%q, lease=%q, lock=%q, namespace=%q, phase=%q,
            resource=%q, source=%q, version=%q, webhook=%q, workload=%q, workload_kind=%q})` $labels.binding $labels.cluster $labels.configuration $labels.controller $labels.finalizer $labels.group $labels.lease
            $labels.lock $labels.namespace $labels.phase $labels.resource $labels.source $labels.version $labels.webhook $labels.workload $labels.workload_kind | query }}

            {{- $incident = .Labels.incident }}{{ $likely = eq .Labels.cause "likely" }}{{ if ne .Labels.cause "none" }}{{ $rootOf = $incident }}{{ end }}{{ end }}@@text:exporterURL@@/{{ with $incident
            }}incidents/{{ urlquery . | reReplaceAll "%2F" "/" | reReplaceAll "[+]" "%20" }}{{ end }}'
          runbook_url: '@@text:runbooksURL@@#kubevitalscontrollerdown'
      - alert: KubeVitalsControllerForbidden
        expr: |-
          max by (cluster, namespace, workload_kind, workload) (
            workload:kubevitals_controller_state:max{state=~"forbidden", @@each:ignoredNamespaces:comma@@namespace!~"@@item@@"@@end:ignoredNamespaces@@} == 1
          )
        for: '@@text:ControllerForbidden.for@@'
        keep_firing_for: '@@text:ControllerForbidden.keepFiringFor@@'
        labels:
          severity: '@@text:ControllerForbidden.severity@@'
        annotations:
          summary: A controller lacks a right that it needs.
          description: |-
            {{ $failure := printf `workload:kubevitals_controller_failure_info:story{cluster=%q, namespace=%q, workload=%q, workload_kind=%q}` $labels.cluster $labels.namespace $labels.workload $labels.workload_kind | query -}}
            {{ $unsafe := `^-|[^\w.:@/-]` -}}
            {{ $incident := "" }}{{ $rootOf := "" }}{{ $likely := false -}}
            {{ range printf `topk(1, subject:kubevitals_alert_subject_position:max{binding=%q, cluster=%q, configuration=%q, controller=%q, finalizer=%q, group=%q, lease=%q, lock=%q, namespace=%q, phase=%q, resource=%q, source=%q, version=%q, webhook=%q, workload=%q, workload_kind=%q})` $labels.binding $labels.cluster $labels.configuration $labels.controller $labels.finalizer $labels.group $labels.lease $labels.lock $labels.namespace $labels.phase $labels.resource $labels.source $labels.version $labels.webhook $labels.workload $labels.workload_kind | query }}
            {{- $incident = .Labels.incident }}{{ $likely = eq .Labels.cause "likely" }}{{ if ne .Labels.cause "none" }}{{ $rootOf = $incident }}{{ end }}{{ end }}
            {{- $heldUp := printf `incident:kubevitals_incident_held_up_objects:max{cluster=%q, incident=%q}` $labels.cluster $incident | query }}
            {{- $root := printf `incident:kubevitals_incident_info:story{cluster=%q, incident=%q}` $labels.cluster $rootOf | query }}
            {{- $pod := "" }}{{ range $root }}{{ $pod = .Labels.failing_pod }}{{ end -}}
            {{ with $labels.cluster }}[{{ . }}] {{ end }}{{ $labels.workload_kind }} {{ reReplaceAll $unsafe "_" $labels.namespace }}/{{ reReplaceAll $unsafe "_" $labels.workload }} {{ range $failure }}{{ reReplaceAll `[^\w .,:@/-]` "_" .Labels.story }}{{ else }}lacks a right{{ end }}.
            {{- range printf `topk(1, workload:kubevitals_controller_failure_restarts:max{cluster=%q, namespace=%q, workload=%q, workload_kind=%q})` $labels.cluster $labels.namespace $labels.workload $labels.workload_kind | query }}
            {{ printf "%.0f" .Value }} restarts{{ range printf `topk(1, workload:kubevitals_controller_failure_run_seconds:max{cluster=%q, namespace=%q, workload=%q, workload_kind=%q})` $labels.cluster $labels.namespace $labels.workload $labels.workload_kind | query }}, the last {{ humanizeDuration .Value }} after start{{ end }}.{{ end }}
            {{- range $root }}
            {{ if $likely }}Likely root cause: {{ else }}Root cause: {{ end }}{{ reReplaceAll `[^\w .,:@/-]` "_" .Labels.story }}.{{ end }}
            {{- if $heldUp }}
            Holds up: {{ range $i, $_ := sortByLabel "effect" $heldUp }}{{ if $i }}; {{ end }}{{ $name := reReplaceAll $unsafe "_" .Labels.name }}{{ $type := reReplaceAll $unsafe "_" .Labels.api_resource }}{{ if eq .Labels.effect "deletion" }}{{ if $name }}{{ $type }} {{ $name }}{{ else }}{{ printf "%.0f" .Value }} {{ $type }}{{ end }} in deletion
            {{- else if eq .Labels.effect "informer" }}informers for {{ $type }}
            {{- else }}{{ if not $name }}{{ printf "%.0f" .Value }} {{ end }}{{ if eq .Labels.effect "api_group" }}API group
            {{- else if eq .Labels.effect "lock" }}leader lock
            {{- else }}{{ .Labels.effect }}{{ end }}{{ if $name }} {{ $name }}{{ else }}{{ if gt .Value 1.0 }}s{{ end }}{{ end }}{{ end }}{{ end }}.{{ end }}
            {{- if not $root }}
            Fix: add that right to a role of the controller's service account.{{ end }}
            Next: {{ if $pod }}{{ range $root }}kubectl describe pod {{ reReplaceAll $unsafe "_" .Labels.failing_pod }} -n {{ reReplaceAll $unsafe "_" .Labels.namespace }}{{ end }}
            {{- else }}{{ range $failure }}{{ if .Labels.failing_pod }}kubectl describe pod {{ reReplaceAll $unsafe "_" .Labels.failing_pod }} -n {{ reReplaceAll $unsafe "_" .Labels.namespace }}{{ else }}kubectl describe {{ reReplaceAll $unsafe "_" (toLower $labels.workload_kind) }} {{ reReplaceAll $unsafe "_" $labels.workload }} -n {{ reReplaceAll $unsafe "_" $labels.namespace }}{{ end }}{{ else }}kubectl describe {{ reReplaceAll $unsafe "_" (toLower $labels.workload_kind) }} {{ reReplaceAll $unsafe "_" $labels.workload }} -n {{ reReplaceAll $unsafe "_" $labels.namespace }}{{ end }}{{ end }}
          dashboard_url: '@@text:grafanaURL@@/d/kube-vitals-controllers{{ with $labels.cluster }}?var-cluster={{ urlquery . }}{{ end }}'
          incident_url: '{{ $incident := "" }}{{ $rootOf := "" }}{{ $likely := false -}}

            {{ range printf `topk(1, subject:kubevitals_alert_subject_position:max{binding=%q, cluster=%q, configuration=%q, controller=%q, finalizer=%q, group=%q, lease=%q, lock=%q, namespace=%q, phase=%q,
            resource=%q, source=%q, version=%q, webhook=%q, workload=%q, workload_kind=%q})` $labels.binding $labels.cluster $labels.configuration $labels.controller $labels.finalizer $labels.group $labels.lease
            $labels.lock $labels.namespace $labels.phase $labels.resource $labels.source $labels.version $labels.webhook $labels.workload $labels.workload_kind | query }}

            {{- $incident = .Labels.incident }}{{ $likely = eq .Labels.cause "likely" }}{{ if ne .Labels.cause "none" }}{{ $rootOf = $incident }}{{ end }}{{ end }}@@text:exporterURL@@/{{ with $incident
            }}incidents/{{ urlquery . | reReplaceAll "%2F" "/" | reReplaceAll "[+]" "%20" }}{{ end }}'
          runbook_url: '@@text:runbooksURL@@#kubevitalscontrollerforbidden'
      - alert: KubeVitalsControllerStalled
        expr: |-
          max by (cluster, namespace, workload_kind, workload) (
            workload:kubevitals_controller_state:max{state=~"stalled", @@each:ignoredNamespaces:comma@@namespace!~"@@item@@"@@end:ignoredNamespaces@@} == 1
          )
        for: '@@text:ControllerStalled.for@@'
        keep_firing_for: '@@text:ControllerStalled.keepFiringFor@@'
        labels:
          severity: '@@text:ControllerStalled.severity@@'
        annotations:
          summary: A controller runs, but does no work.
          description: |-
            {{ $failure := printf `workload:kubevitals_controller_failure_info:story{cluster=%q, namespace=%q, workload=%q, workload_kind=%q}` $labels.cluster $labels.namespace $labels.workload $labels.workload_kind | query -}}
            {{ $unsafe := `^-|[^\w.:@/-]` -}}
            {{ $incident := "" }}{{ $rootOf := "" }}{{ $likely := false -}}
            {{ range printf `topk(1, subject:kubevitals_alert_subject_position:max{binding=%q, cluster=%q, configuration=%q, controller=%q, finalizer=%q, group=%q, lease=%q, lock=%q, namespace=%q, phase=%q, resource=%q, source=%q, version=%q, webhook=%q, workload=%q, workload_kind=%q})` $labels.binding $labels.cluster $labels.configuration $labels.controller $labels.finalizer $labels.group $labels.lease $labels.lock $labels.namespace $labels.phase $labels.resource $labels.source $labels.version $labels.webhook $labels.workload $labels.workload_kind | query }}
            {{- $incident = .Labels.incident }}{{ $likely = eq .Labels.cause "likely" }}{{ if ne .Labels.cause "none" }}{{ $rootOf = $incident }}{{ end }}{{ end }}
            {{- $heldUp := printf `incident:kubevitals_incident_held_up_objects:max{cluster=%q, incident=%q}` $labels.cluster $incident | query }}
            {{- $root := printf `incident:kubevitals_incident_info:story{cluster=%q, incident=%q}` $labels.cluster $rootOf | query }}
            {{- $pod := "" }}{{ range $root }}{{ $pod = .Labels.failing_pod }}{{ end -}}
            {{ with $labels.cluster }}[{{ . }}] {{ end }}{{ $labels.workload_kind }} {{ reReplaceAll $unsafe "_" $labels.namespace }}/{{ reReplaceAll $unsafe "_" $labels.workload }} {{ range $failure }}{{ reReplaceAll `[^\w .,:@/-]` "_" .Labels.story }}{{ else }}is Ready, but does no work{{ end }}.
            {{- range $root }}
            {{ if $likely }}Likely root cause: {{ else }}Root cause: {{ end }}{{ reReplaceAll `[^\w .,:@/-]` "_" .Labels.story }}.{{ end }}
            {{- if $heldUp }}
            Holds up: {{ range $i, $_ := sortByLabel "effect" $heldUp }}{{ if $i }}; {{ end }}{{ $name := reReplaceAll $unsafe "_" .Labels.name }}{{ $type := reReplaceAll $unsafe "_" .Labels.api_resource }}{{ if eq .Labels.effect "deletion" }}{{ if $name }}{{ $type }} {{ $name }}{{ else }}{{ printf "%.0f" .Value }} {{ $type }}{{ end }} in deletion
            {{- else if eq .Labels.effect "informer" }}informers for {{ $type }}
            {{- else }}{{ if not $name }}{{ printf "%.0f" .Value }} {{ end }}{{ if eq .Labels.effect "api_group" }}API group
            {{- else if eq .Labels.effect "lock" }}leader lock
            {{- else }}{{ .Labels.effect }}{{ end }}{{ if $name }} {{ $name }}{{ else }}{{ if gt .Value 1.0 }}s{{ end }}{{ end }}{{ end }}{{ end }}.{{ end }}
            {{- if not $root }}
            Fix: save its log, and then restart it.{{ end }}
            Next: {{ if $pod }}{{ range $root }}kubectl describe pod {{ reReplaceAll $unsafe "_" .Labels.failing_pod }} -n {{ reReplaceAll $unsafe "_" .Labels.namespace }}{{ end }}
            {{- else }}{{ range $failure }}{{ if .Labels.failing_pod }}kubectl describe pod {{ reReplaceAll $unsafe "_" .Labels.failing_pod }} -n {{ reReplaceAll $unsafe "_" .Labels.namespace }}{{ else }}kubectl describe {{ reReplaceAll $unsafe "_" (toLower $labels.workload_kind) }} {{ reReplaceAll $unsafe "_" $labels.workload }} -n {{ reReplaceAll $unsafe "_" $labels.namespace }}{{ end }}{{ else }}kubectl describe {{ reReplaceAll $unsafe "_" (toLower $labels.workload_kind) }} {{ reReplaceAll $unsafe "_" $labels.workload }} -n {{ reReplaceAll $unsafe "_" $labels.namespace }}{{ end }}{{ end }}
          dashboard_url: '@@text:grafanaURL@@/d/kube-vitals-controllers{{ with $labels.cluster }}?var-cluster={{ urlquery . }}{{ end }}'
          incident_url: '{{ $incident := "" }}{{ $rootOf := "" }}{{ $likely := false -}}

            {{ range printf `topk(1, subject:kubevitals_alert_subject_position:max{binding=%q, cluster=%q, configuration=%q, controller=%q, finalizer=%q, group=%q, lease=%q, lock=%q, namespace=%q, phase=%q,
            resource=%q, source=%q, version=%q, webhook=%q, workload=%q, workload_kind=%q})` $labels.binding $labels.cluster $labels.configuration $labels.controller $labels.finalizer $labels.group $labels.lease
            $labels.lock $labels.namespace $labels.phase $labels.resource $labels.source $labels.version $labels.webhook $labels.workload $labels.workload_kind | query }}

            {{- $incident = .Labels.incident }}{{ $likely = eq .Labels.cause "likely" }}{{ if ne .Labels.cause "none" }}{{ $rootOf = $incident }}{{ end }}{{ end }}@@text:exporterURL@@/{{ with $incident
            }}incidents/{{ urlquery . | reReplaceAll "%2F" "/" | reReplaceAll "[+]" "%20" }}{{ end }}'
          runbook_url: '@@text:runbooksURL@@#kubevitalscontrollerstalled'
      - alert: KubeVitalsControllerMemoryTight
        expr: |-
          (
            avg by (cluster, namespace, workload_kind, workload) (
              workload:kubevitals_controller_memory_needed_bytes:max{@@each:ignoredNamespaces:comma@@namespace!~"@@item@@"@@end:ignoredNamespaces@@}
            )
            >
            (
              workload:kubevitals_controller_memory_limit_bytes:max * @@number:ControllerMemoryTight.limitShare@@
            )
          )
          unless on (cluster, namespace, workload_kind, workload)
          workload:kubevitals_controller_state:max{state="oom_killed"}
        for: '@@text:ControllerMemoryTight.for@@'
        keep_firing_for: '@@text:ControllerMemoryTight.keepFiringFor@@'
        labels:
          severity: '@@text:ControllerMemoryTight.severity@@'
        annotations:
          summary: A controller may be killed for memory at its next start.
          description: |-
            {{ $failure := printf `workload:kubevitals_controller_failure_info:story{cluster=%q, namespace=%q, workload=%q, workload_kind=%q}` $labels.cluster $labels.namespace $labels.workload $labels.workload_kind | query -}}
            {{ $unsafe := `^-|[^\w.:@/-]` -}}
            {{ $incident := "" }}{{ $rootOf := "" }}{{ $likely := false -}}
            {{ range printf `topk(1, subject:kubevitals_alert_subject_position:max{binding=%q, cluster=%q, configuration=%q, controller=%q, finalizer=%q, group=%q, lease=%q, lock=%q, namespace=%q, phase=%q, resource=%q, source=%q, version=%q, webhook=%q, workload=%q, workload_kind=%q})` $labels.binding $labels.cluster $labels.configuration $labels.controller $labels.finalizer $labels.group $labels.lease $labels.lock $labels.namespace $labels.phase $labels.resource $labels.source $labels.version $labels.webhook $labels.workload $labels.workload_kind | query }}
            {{- $incident = .Labels.incident }}{{ $likely = eq .Labels.cause "likely" }}{{ if ne .Labels.cause "none" }}{{ $rootOf = $incident }}{{ end }}{{ end }}
            {{- $heldUp := printf `incident:kubevitals_incident_held_up_objects:max{cluster=%q, incident=%q}` $labels.cluster $incident | query }}
            {{- $root := printf `incident:kubevitals_incident_info:story{cluster=%q, incident=%q}` $labels.cluster $rootOf | query }}
            {{- $pod := "" }}{{ range $root }}{{ $pod = .Labels.failing_pod }}{{ end -}}
            {{ with $labels.cluster }}[{{ . }}] {{ end }}{{ $labels.workload_kind }} {{ reReplaceAll $unsafe "_" $labels.namespace }}/{{ reReplaceAll $unsafe "_" $labels.workload }} still runs, but what it loads is near its memory limit.
            {{- range printf `topk(1, workload:kubevitals_controller_memory_limit_bytes:max{cluster=%q, namespace=%q, workload=%q, workload_kind=%q})` $labels.cluster $labels.namespace $labels.workload $labels.workload_kind | query }}
            Limit {{ humanize1024 .Value }}{{ range printf `topk(1, workload:kubevitals_controller_load_bytes:max{cluster=%q, namespace=%q, workload=%q, workload_kind=%q})` $labels.cluster $labels.namespace $labels.workload $labels.workload_kind | query }}; it loads {{ humanize1024 .Value }} of {{ reReplaceAll $unsafe "_" .Labels.resource }}{{ end }}{{ range printf `sort(workload:kubevitals_controller_memory_needed_bytes:max{cluster=%q, namespace=%q, workload=%q, workload_kind=%q})` $labels.cluster $labels.namespace $labels.workload $labels.workload_kind | query }}{{ if eq .Labels.bound "low" }}; it needs about {{ else }} to {{ end }}{{ humanize1024 .Value }}{{ end }}.{{ end }}
            {{- range $root }}
            {{ if $likely }}Likely root cause: {{ else }}Root cause: {{ end }}{{ reReplaceAll `[^\w .,:@/-]` "_" .Labels.story }}.{{ end }}
            {{- if $heldUp }}
            Holds up: {{ range $i, $_ := sortByLabel "effect" $heldUp }}{{ if $i }}; {{ end }}{{ $name := reReplaceAll $unsafe "_" .Labels.name }}{{ $type := reReplaceAll $unsafe "_" .Labels.api_resource }}{{ if eq .Labels.effect "deletion" }}{{ if $name }}{{ $type }} {{ $name }}{{ else }}{{ printf "%.0f" .Value }} {{ $type }}{{ end }} in deletion
            {{- else if eq .Labels.effect "informer" }}informers for {{ $type }}
            {{- else }}{{ if not $name }}{{ printf "%.0f" .Value }} {{ end }}{{ if eq .Labels.effect "api_group" }}API group
            {{- else if eq .Labels.effect "lock" }}leader lock
            {{- else }}{{ .Labels.effect }}{{ end }}{{ if $name }} {{ $name }}{{ else }}{{ if gt .Value 1.0 }}s{{ end }}{{ end }}{{ end }}{{ end }}.{{ end }}
            {{- if not $root }}
            Fix: raise the limit, or have the controller filter what its informers load.{{ end }}
            Next: {{ if $pod }}{{ range $root }}kubectl describe pod {{ reReplaceAll $unsafe "_" .Labels.failing_pod }} -n {{ reReplaceAll $unsafe "_" .Labels.namespace }}{{ end }}
            {{- else }}{{ range $failure }}{{ if .Labels.failing_pod }}kubectl describe pod {{ reReplaceAll $unsafe "_" .Labels.failing_pod }} -n {{ reReplaceAll $unsafe "_" .Labels.namespace }}{{ else }}kubectl describe {{ reReplaceAll $unsafe "_" (toLower $labels.workload_kind) }} {{ reReplaceAll $unsafe "_" $labels.workload }} -n {{ reReplaceAll $unsafe "_" $labels.namespace }}{{ end }}{{ else }}kubectl describe {{ reReplaceAll $unsafe "_" (toLower $labels.workload_kind) }} {{ reReplaceAll $unsafe "_" $labels.workload }} -n {{ reReplaceAll $unsafe "_" $labels.namespace }}{{ end }}{{ end }}
          dashboard_url: '@@text:grafanaURL@@/d/kube-vitals-controllers{{ with $labels.cluster }}?var-cluster={{ urlquery . }}{{ end }}'
          incident_url: '{{ $incident := "" }}{{ $rootOf := "" }}{{ $likely := false -}}

            {{ range printf `topk(1, subject:kubevitals_alert_subject_position:max{binding=%q, cluster=%q, configuration=%q, controller=%q, finalizer=%q, group=%q, lease=%q, lock=%q, namespace=%q, phase=%q,
            resource=%q, source=%q, version=%q, webhook=%q, workload=%q, workload_kind=%q})` $labels.binding $labels.cluster $labels.configuration $labels.controller $labels.finalizer $labels.group $labels.lease
            $labels.lock $labels.namespace $labels.phase $labels.resource $labels.source $labels.version $labels.webhook $labels.workload $labels.workload_kind | query }}

            {{- $incident = .Labels.incident }}{{ $likely = eq .Labels.cause "likely" }}{{ if ne .Labels.cause "none" }}{{ $rootOf = $incident }}{{ end }}{{ end }}@@text:exporterURL@@/{{ with $incident
            }}incidents/{{ urlquery . | reReplaceAll "%2F" "/" | reReplaceAll "[+]" "%20" }}{{ end }}'
          runbook_url: '@@text:runbooksURL@@#kubevitalscontrollermemorytight'
      - alert: KubeVitalsLockHeldByDeadPod
        expr: |-
          max by (cluster, namespace, lease, lock) (
            lease:kubevitals_lock_held_by_dead_pod:max{@@each:ignoredNamespaces:comma@@namespace!~"@@item@@"@@end:ignoredNamespaces@@}
          )
        for: '@@text:LockHeldByDeadPod.for@@'
        keep_firing_for: '@@text:LockHeldByDeadPod.keepFiringFor@@'
        labels:
          severity: '@@text:LockHeldByDeadPod.severity@@'
        annotations:
          summary: A pod that has ended still holds a leader lock.
          description: |-
            {{ $holder := printf `topk(1, lease:kubevitals_lock_held_by_dead_pod:max{cluster=%q, lease=%q, lock=%q, namespace=%q})` $labels.cluster $labels.lease $labels.lock $labels.namespace | query -}}
            {{ $unsafe := `^-|[^\w.:@/-]` -}}
            {{ $incident := "" }}{{ $rootOf := "" }}{{ $likely := false -}}
            {{ range printf `topk(1, subject:kubevitals_alert_subject_position:max{binding=%q, cluster=%q, configuration=%q, controller=%q, finalizer=%q, group=%q, lease=%q, lock=%q, namespace=%q, phase=%q, resource=%q, source=%q, version=%q, webhook=%q, workload=%q, workload_kind=%q})` $labels.binding $labels.cluster $labels.configuration $labels.controller $labels.finalizer $labels.group $labels.lease $labels.lock $labels.namespace $labels.phase $labels.resource $labels.source $labels.version $labels.webhook $labels.workload $labels.workload_kind | query }}
            {{- $incident = .Labels.incident }}{{ $likely = eq .Labels.cause "likely" }}{{ if ne .Labels.cause "none" }}{{ $rootOf = $incident }}{{ end }}{{ end }}
            {{- $heldUp := printf `incident:kubevitals_incident_held_up_objects:max{cluster=%q, incident=%q}` $labels.cluster $incident | query }}
            {{- $root := printf `incident:kubevitals_incident_info:story{cluster=%q, incident=%q}` $labels.cluster $rootOf | query }}
            {{- $pod := "" }}{{ range $root }}{{ $pod = .Labels.failing_pod }}{{ end -}}
            {{ with $labels.cluster }}[{{ . }}] {{ end }}The {{ $labels.lock }} {{ reReplaceAll $unsafe "_" $labels.namespace }}/{{ reReplaceAll $unsafe "_" $labels.lease }} is held for life by the pod {{ range $holder }}{{ reReplaceAll $unsafe "_" .Labels.dead_pod }}{{ end }}, which has ended. The pod that replaced it waits for ever, and reconciles nothing.
            {{- range $root }}
            {{ if $likely }}Likely root cause: {{ else }}Root cause: {{ end }}{{ reReplaceAll `[^\w .,:@/-]` "_" .Labels.story }}.{{ end }}
            {{- if $heldUp }}
            Holds up: {{ range $i, $_ := sortByLabel "effect" $heldUp }}{{ if $i }}; {{ end }}{{ $name := reReplaceAll $unsafe "_" .Labels.name }}{{ $type := reReplaceAll $unsafe "_" .Labels.api_resource }}{{ if eq .Labels.effect "deletion" }}{{ if $name }}{{ $type }} {{ $name }}{{ else }}{{ printf "%.0f" .Value }} {{ $type }}{{ end }} in deletion
            {{- else if eq .Labels.effect "informer" }}informers for {{ $type }}
            {{- else }}{{ if not $name }}{{ printf "%.0f" .Value }} {{ end }}{{ if eq .Labels.effect "api_group" }}API group
            {{- else if eq .Labels.effect "lock" }}leader lock
            {{- else }}{{ .Labels.effect }}{{ end }}{{ if $name }} {{ $name }}{{ else }}{{ if gt .Value 1.0 }}s{{ end }}{{ end }}{{ end }}{{ end }}.{{ end }}
            {{- if not $root }}
            Fix: delete the pod that has ended, and the lock goes with it.{{ end }}
            Next: {{ if $pod }}{{ range $root }}kubectl describe pod {{ reReplaceAll $unsafe "_" .Labels.failing_pod }} -n {{ reReplaceAll $unsafe "_" .Labels.namespace }}{{ end }}
            {{- else }}kubectl describe pod {{ range $holder }}{{ reReplaceAll $unsafe "_" .Labels.dead_pod }}{{ end }} -n {{ reReplaceAll $unsafe "_" $labels.namespace }}{{ end }}
          dashboard_url: '@@text:grafanaURL@@/d/kube-vitals-controllers{{ with $labels.cluster }}?var-cluster={{ urlquery . }}{{ end }}'
          incident_url: '{{ $incident := "" }}{{ $rootOf := "" }}{{ $likely := false -}}

            {{ range printf `topk(1, subject:kubevitals_alert_subject_position:max{binding=%q, cluster=%q, configuration=%q, controller=%q, finalizer=%q, group=%q, lease=%q, lock=%q, namespace=%q, phase=%q,
            resource=%q, source=%q, version=%q, webhook=%q, workload=%q, workload_kind=%q})` $labels.binding $labels.cluster $labels.configuration $labels.controller $labels.finalizer $labels.group $labels.lease
            $labels.lock $labels.namespace $labels.phase $labels.resource $labels.source $labels.version $labels.webhook $labels.workload $labels.workload_kind | query }}

            {{- $incident = .Labels.incident }}{{ $likely = eq .Labels.cause "likely" }}{{ if ne .Labels.cause "none" }}{{ $rootOf = $incident }}{{ end }}{{ end }}@@text:exporterURL@@/{{ with $incident
            }}incidents/{{ urlquery . | reReplaceAll "%2F" "/" | reReplaceAll "[+]" "%20" }}{{ end }}'
          runbook_url: '@@text:runbooksURL@@#kubevitalslockheldbydeadpod'
  - name: kube-vitals-exporter
    rules:
      - alert: KubeVitalsBlind
        expr: |-
          max by (cluster, input) (kubevitals_input_up{job="kube-vitals"}) == 0
          or
          (
            (
              (
                max by (cluster, input) (
                  max_over_time(kubevitals_input_up{job="kube-vitals"}[@@text:Down.forgetAfter@@])
                  and on (cluster, job, instance)
                  up{job="kube-vitals"} == 0
                )
              )
              unless
              max by (cluster, input) (kubevitals_input_up{job="kube-vitals"})
            )
            and on (cluster)
            max by (cluster) (up{job="kube-vitals"}) == 1
          )
          or
          label_replace(
            max by (cluster) (up{job="kube-vitals"}) == 1
            unless on (cluster)
            kubevitals_input_up{job="kube-vitals"}, "input", "all", "", ""
          )
        for: '@@text:Blind.for@@'
        keep_firing_for: '@@text:Blind.keepFiringFor@@'
        labels:
          severity: '@@text:Blind.severity@@'
        annotations:
          summary: kube-vitals cannot read one of its inputs.
          description: |-
            {{ $unsafe := `^-|[^\w.:@/-]` -}}
            {{ with $labels.cluster }}[{{ . }}] {{ end }}kube-vitals is blind to {{ if eq $labels.input "all" }}everything{{ else }}{{ $labels.input }}{{ end }}. {{ if eq $labels.input "apiserver_metrics" }}Webhook calls could fail unnoticed.
            {{- else if eq $labels.input "audit" }}A controller's informers could fail unnoticed.
            {{- else if eq $labels.input "controllers" }}A controller could be down unnoticed.
            {{- else if eq $labels.input "diagnosis" }}A fault in kube-vitals loses some findings. Its log has the details.
            {{- else if eq $labels.input "discovery" }}The API server is probably out of its reach, and then all four signals are unseen.
            {{- else if eq $labels.input "finalizers" }}A deletion could hang unnoticed.
            {{- else if eq $labels.input "leases" }}A controller could lose its leader unnoticed.
            {{- else if eq $labels.input "webhooks" }}A webhook could lose its Service or CA unnoticed.
            {{- else }}Its target is up, but none of its metrics reach Prometheus.{{ end }}
            Next: kubectl get pods --all-namespaces -l app.kubernetes.io/name=kube-vitals -o wide
          dashboard_url: '@@text:grafanaURL@@/d/kube-vitals-overview{{ with $labels.cluster }}?var-cluster={{ urlquery . }}{{ end }}'
          runbook_url: '@@text:runbooksURL@@#kubevitalsblind'
      - alert: KubeVitalsDown
        expr: |-
          (
            max by (cluster) (
              max_over_time(up{job="kube-vitals"}[@@text:Down.forgetAfter@@])
              or
              @@each:expectedClusters:or@@label_replace(vector(1), "cluster", "@@item@@", "", "")@@end:expectedClusters@@
            )
            or on ()
            vector(1)
          )
          unless
          (max by (cluster) (up{job="kube-vitals"}) == 1)
        for: '@@text:Down.for@@'
        keep_firing_for: '@@text:Down.keepFiringFor@@'
        labels:
          severity: '@@text:Down.severity@@'
        annotations:
          summary: kube-vitals is not being scraped.
          description: |-
            {{ $unsafe := `^-|[^\w.:@/-]` -}}
            {{ with $labels.cluster }}[{{ . }}] {{ end }}Prometheus cannot scrape kube-vitals. Informers, leases, webhooks and finalizers are unseen, so their silence means nothing.
            Next: kubectl get pods --all-namespaces -l app.kubernetes.io/name=kube-vitals -o wide
          dashboard_url: '@@text:grafanaURL@@/d/kube-vitals-overview{{ with $labels.cluster }}?var-cluster={{ urlquery . }}{{ end }}'
          runbook_url: '@@text:runbooksURL@@#kubevitalsdown'
  - name: kube-vitals-finalizers
    rules:
      - alert: KubeVitalsFinalizerStuck
        expr: |-
          label_replace(
            label_join(
              (
                finalizer:kubevitals_finalizer_age_seconds:max{@@each:namedFinalizers:comma@@finalizer!="@@item@@"@@end:namedFinalizers@@, @@each:ignoredNamespaces:comma@@namespace!~"@@item@@"@@end:ignoredNamespaces@@} > @@seconds:FinalizerStuck.overdue@@
                or
                @@each:limitedFinalizers:or@@finalizer:kubevitals_finalizer_age_seconds:max{finalizer="@@item@@", @@each:ignoredNamespaces:comma@@namespace!~"@@item@@"@@end:ignoredNamespaces@@} > @@seconds:item@@@@end:limitedFinalizers@@
              )
              unless
              (
                finalizer:kubevitals_finalizer_age_seconds:max{resource="namespaces", finalizer="kubernetes"}
                or
                (
                  count by (cluster, group, resource, namespace, finalizer) (
                    finalizer:kubevitals_finalizer_object_deletion_timestamp_seconds:max{finalizer="customresourcecleanup.apiextensions.k8s.io"}
                    and on (cluster, name)
                    label_join(finalizer:kubevitals_finalizer_age_seconds:max, "name", ".", "resource", "group")
                  )
                  >=
                  finalizer:kubevitals_finalizer_objects:max{finalizer="customresourcecleanup.apiextensions.k8s.io"}
                )
              ), "api_resource", ".", "resource", "group"
            ), "api_resource", "$1", "api_resource", "[.]*(.*?)[.]*"
          )
        for: '@@text:FinalizerStuck.for@@'
        keep_firing_for: '@@text:FinalizerStuck.keepFiringFor@@'
        labels:
          severity: '@@text:FinalizerStuck.severity@@'
        annotations:
          summary: A deletion does not finish.
          description: |-
            {{ $deniers := printf `topk(3, max by (webhook) (max_over_time(webhook:kubevitals_webhook_denials:increase5m{cluster=%q}[1h])) > 0)` $labels.cluster | query -}}
            {{ $objects := printf `finalizer:kubevitals_finalizer_objects:max{cluster=%q, finalizer=%q, group=%q, namespace=%q, resource=%q} > 1` $labels.cluster $labels.finalizer $labels.group $labels.namespace $labels.resource | query -}}
            {{ $oldest := printf `bottomk(1, finalizer:kubevitals_finalizer_object_deletion_timestamp_seconds:max{cluster=%q, finalizer=%q, group=%q, namespace=%q, resource=%q})` $labels.cluster $labels.finalizer $labels.group $labels.namespace $labels.resource | query -}}
            {{ $unsafe := `^-|[^\w.:@/-]` -}}
            {{ $incident := "" }}{{ $rootOf := "" }}{{ $likely := false -}}
            {{ range printf `topk(1, subject:kubevitals_alert_subject_position:max{binding=%q, cluster=%q, configuration=%q, controller=%q, finalizer=%q, group=%q, lease=%q, lock=%q, namespace=%q, phase=%q, resource=%q, source=%q, version=%q, webhook=%q, workload=%q, workload_kind=%q})` $labels.binding $labels.cluster $labels.configuration $labels.controller $labels.finalizer $labels.group $labels.lease $labels.lock $labels.namespace $labels.phase $labels.resource $labels.source $labels.version $labels.webhook $labels.workload $labels.workload_kind | query }}
            {{- $incident = .Labels.incident }}{{ $likely = eq .Labels.cause "likely" }}{{ if ne .Labels.cause "none" }}{{ $rootOf = $incident }}{{ end }}{{ end }}
            {{- $heldUp := printf `incident:kubevitals_incident_held_up_objects:max{cluster=%q, incident=%q}` $labels.cluster $incident | query }}
            {{- $root := printf `incident:kubevitals_incident_info:story{cluster=%q, incident=%q}` $labels.cluster $rootOf | query }}
            {{- $pod := "" }}{{ range $root }}{{ $pod = .Labels.failing_pod }}{{ end -}}
            {{ with $labels.cluster }}[{{ . }}] {{ end }}Deleting {{ reReplaceAll $unsafe "_" $labels.api_resource }}{{ range $oldest }} {{ reReplaceAll $unsafe "_" .Labels.name }}{{ end }}{{ if eq $labels.namespace "_other" }} in several namespaces{{ else }}{{ if and $labels.namespace (ne $labels.api_resource "namespaces") }} in {{ reReplaceAll $unsafe "_" $labels.namespace }}{{ end }}{{ end }} is {{ humanizeDuration $value }} overdue, {{ if $labels.finalizer }}held by the finalizer {{ reReplaceAll $unsafe "_" $labels.finalizer }}
            {{- else }}with no finalizer: for a pod, its node does not answer{{ end }}. Until it ends, the name cannot be reused, and its namespace or CRD cannot be deleted.
            {{- range $objects }}
            Objects held like this: {{ printf "%.0f" .Value }}.{{ end }}
            {{- if and (not $incident) $objects $labels.finalizer $deniers }}
            Webhooks that denied requests in the last hour, and may deny the removal: {{ range $i, $_ := sortByLabel "webhook" $deniers }}{{ if $i }}, {{ end }}{{ reReplaceAll $unsafe "_" .Labels.webhook }}{{ end }}.{{ end }}
            {{- range $root }}
            {{ if $likely }}Likely root cause: {{ else }}Root cause: {{ end }}{{ reReplaceAll `[^\w .,:@/-]` "_" .Labels.story }}.{{ end }}
            {{- if $heldUp }}
            Holds up: {{ range $i, $_ := sortByLabel "effect" $heldUp }}{{ if $i }}; {{ end }}{{ $name := reReplaceAll $unsafe "_" .Labels.name }}{{ $type := reReplaceAll $unsafe "_" .Labels.api_resource }}{{ if eq .Labels.effect "deletion" }}{{ if $name }}{{ $type }} {{ $name }}{{ else }}{{ printf "%.0f" .Value }} {{ $type }}{{ end }} in deletion
            {{- else if eq .Labels.effect "informer" }}informers for {{ $type }}
            {{- else }}{{ if not $name }}{{ printf "%.0f" .Value }} {{ end }}{{ if eq .Labels.effect "api_group" }}API group
            {{- else if eq .Labels.effect "lock" }}leader lock
            {{- else }}{{ .Labels.effect }}{{ end }}{{ if $name }} {{ $name }}{{ else }}{{ if gt .Value 1.0 }}s{{ end }}{{ end }}{{ end }}{{ end }}.{{ end }}
            Next: {{ if $pod }}{{ range $root }}kubectl describe pod {{ reReplaceAll $unsafe "_" .Labels.failing_pod }} -n {{ reReplaceAll $unsafe "_" .Labels.namespace }}{{ end }}
            {{- else }}{{ if eq $labels.namespace "_other" }}kubectl get {{ reReplaceAll $unsafe "_" $labels.api_resource }} --all-namespaces
            {{- else }}kubectl {{ if and $labels.namespace (ne $labels.api_resource "namespaces") }}-n {{ reReplaceAll $unsafe "_" $labels.namespace }} {{ end }}{{ range $oldest }}describe {{ reReplaceAll $unsafe "_" $labels.api_resource }} {{ reReplaceAll $unsafe "_" .Labels.name }}{{ else }}get {{ reReplaceAll $unsafe "_" $labels.api_resource }}{{ end }}{{ end }}{{ end }}
          dashboard_url: '@@text:grafanaURL@@/d/kube-vitals-finalizers{{ with $labels.cluster }}?var-cluster={{ urlquery . }}{{ end }}'
          incident_url: '{{ $incident := "" }}{{ $rootOf := "" }}{{ $likely := false -}}

            {{ range printf `topk(1, subject:kubevitals_alert_subject_position:max{binding=%q, cluster=%q, configuration=%q, controller=%q, finalizer=%q, group=%q, lease=%q, lock=%q, namespace=%q, phase=%q,
            resource=%q, source=%q, version=%q, webhook=%q, workload=%q, workload_kind=%q})` $labels.binding $labels.cluster $labels.configuration $labels.controller $labels.finalizer $labels.group $labels.lease
            $labels.lock $labels.namespace $labels.phase $labels.resource $labels.source $labels.version $labels.webhook $labels.workload $labels.workload_kind | query }}

            {{- $incident = .Labels.incident }}{{ $likely = eq .Labels.cause "likely" }}{{ if ne .Labels.cause "none" }}{{ $rootOf = $incident }}{{ end }}{{ end }}@@text:exporterURL@@/{{ with $incident
            }}incidents/{{ urlquery . | reReplaceAll "%2F" "/" | reReplaceAll "[+]" "%20" }}{{ end }}'
          runbook_url: '@@text:runbooksURL@@#kubevitalsfinalizerstuck'
      - alert: KubeVitalsNamespaceStuck
        expr: |-
          max by (cluster, namespace) (
            finalizer:kubevitals_finalizer_age_seconds:max{resource="namespaces", finalizer="kubernetes", @@each:ignoredNamespaces:comma@@namespace!~"@@item@@"@@end:ignoredNamespaces@@} > @@seconds:NamespaceStuck.overdue@@
          )
        for: '@@text:NamespaceStuck.for@@'
        keep_firing_for: '@@text:NamespaceStuck.keepFiringFor@@'
        labels:
          severity: '@@text:NamespaceStuck.severity@@'
        annotations:
          summary: A namespace does not finish terminating.
          description: |-
            {{ $finalizers := printf `topk(5, max by (finalizer) (finalizer:kubevitals_finalizer_age_seconds:max{cluster=%q, namespace=%q, finalizer!~"kubernetes|"}))` $labels.cluster $labels.namespace | query -}}
            {{ $groups := printf `max by (group) (group:kubevitals_api_group_available:max{cluster=%q} == 0)` $labels.cluster | query -}}
            {{ $reasons := printf `namespace:kubevitals_namespace_deletion_blocked:max{cluster=%q, namespace=%q}` $labels.cluster $labels.namespace | query -}}
            {{ $unsafe := `^-|[^\w.:@/-]` -}}
            {{ $incident := "" }}{{ $rootOf := "" }}{{ $likely := false -}}
            {{ range printf `topk(1, subject:kubevitals_alert_subject_position:max{binding=%q, cluster=%q, configuration=%q, controller=%q, finalizer=%q, group=%q, lease=%q, lock=%q, namespace=%q, phase=%q, resource=%q, source=%q, version=%q, webhook=%q, workload=%q, workload_kind=%q})` $labels.binding $labels.cluster $labels.configuration $labels.controller $labels.finalizer $labels.group $labels.lease $labels.lock $labels.namespace $labels.phase $labels.resource $labels.source $labels.version $labels.webhook $labels.workload $labels.workload_kind | query }}
            {{- $incident = .Labels.incident }}{{ $likely = eq .Labels.cause "likely" }}{{ if ne .Labels.cause "none" }}{{ $rootOf = $incident }}{{ end }}{{ end }}
            {{- $heldUp := printf `incident:kubevitals_incident_held_up_objects:max{cluster=%q, incident=%q}` $labels.cluster $incident | query }}
            {{- $root := printf `incident:kubevitals_incident_info:story{cluster=%q, incident=%q}` $labels.cluster $rootOf | query }}
            {{- $pod := "" }}{{ range $root }}{{ $pod = .Labels.failing_pod }}{{ end -}}
            {{ with $labels.cluster }}[{{ . }}] {{ end }}{{ if eq $labels.namespace "_other" }}Of more namespaces than can be listed, one{{ else }}The namespace {{ reReplaceAll $unsafe "_" $labels.namespace }}{{ end }} has been terminating for {{ humanizeDuration $value }}. Nothing can be created in it, and its name cannot be reused.
            {{- if $reasons }}
            Blocked by: {{ range $i, $_ := sortByLabel "reason" $reasons }}{{ if $i }}, {{ end }}{{ .Labels.reason }}{{ end }}.{{ end }}
            {{- if $groups }}
            Unavailable API groups: {{ range $i, $_ := sortByLabel "group" $groups }}{{ if $i }}, {{ end }}{{ reReplaceAll $unsafe "_" .Labels.group }}{{ end }}.{{ end }}
            {{- if $finalizers }}
            Finalizers left in it: {{ range $i, $_ := sortByLabel "finalizer" $finalizers }}{{ if $i }}, {{ end }}{{ reReplaceAll $unsafe "_" .Labels.finalizer }}{{ end }}.{{ end }}
            {{- range $root }}
            {{ if $likely }}Likely root cause: {{ else }}Root cause: {{ end }}{{ reReplaceAll `[^\w .,:@/-]` "_" .Labels.story }}.{{ end }}
            {{- if $heldUp }}
            Holds up: {{ range $i, $_ := sortByLabel "effect" $heldUp }}{{ if $i }}; {{ end }}{{ $name := reReplaceAll $unsafe "_" .Labels.name }}{{ $type := reReplaceAll $unsafe "_" .Labels.api_resource }}{{ if eq .Labels.effect "deletion" }}{{ if $name }}{{ $type }} {{ $name }}{{ else }}{{ printf "%.0f" .Value }} {{ $type }}{{ end }} in deletion
            {{- else if eq .Labels.effect "informer" }}informers for {{ $type }}
            {{- else }}{{ if not $name }}{{ printf "%.0f" .Value }} {{ end }}{{ if eq .Labels.effect "api_group" }}API group
            {{- else if eq .Labels.effect "lock" }}leader lock
            {{- else }}{{ .Labels.effect }}{{ end }}{{ if $name }} {{ $name }}{{ else }}{{ if gt .Value 1.0 }}s{{ end }}{{ end }}{{ end }}{{ end }}.{{ end }}
            Next: {{ if $pod }}{{ range $root }}kubectl describe pod {{ reReplaceAll $unsafe "_" .Labels.failing_pod }} -n {{ reReplaceAll $unsafe "_" .Labels.namespace }}{{ end }}
            {{- else }}{{ if eq $labels.namespace "_other" }}kubectl get namespaces --field-selector=status.phase=Terminating
            {{- else }}kubectl describe namespace {{ reReplaceAll $unsafe "_" $labels.namespace }}{{ end }}{{ end }}
          dashboard_url: '@@text:grafanaURL@@/d/kube-vitals-finalizers{{ with $labels.cluster }}?var-cluster={{ urlquery . }}{{ end }}'
          incident_url: '{{ $incident := "" }}{{ $rootOf := "" }}{{ $likely := false -}}

            {{ range printf `topk(1, subject:kubevitals_alert_subject_position:max{binding=%q, cluster=%q, configuration=%q, controller=%q, finalizer=%q, group=%q, lease=%q, lock=%q, namespace=%q, phase=%q,
            resource=%q, source=%q, version=%q, webhook=%q, workload=%q, workload_kind=%q})` $labels.binding $labels.cluster $labels.configuration $labels.controller $labels.finalizer $labels.group $labels.lease
            $labels.lock $labels.namespace $labels.phase $labels.resource $labels.source $labels.version $labels.webhook $labels.workload $labels.workload_kind | query }}

            {{- $incident = .Labels.incident }}{{ $likely = eq .Labels.cause "likely" }}{{ if ne .Labels.cause "none" }}{{ $rootOf = $incident }}{{ end }}{{ end }}@@text:exporterURL@@/{{ with $incident
            }}incidents/{{ urlquery . | reReplaceAll "%2F" "/" | reReplaceAll "[+]" "%20" }}{{ end }}'
          runbook_url: '@@text:runbooksURL@@#kubevitalsnamespacestuck'
  - name: kube-vitals-informers
    rules:
      - alert: KubeVitalsInformerNotSyncing
        expr: |-
          label_replace(
            label_join(
              informer:kubevitals_informer_synced:max{source=~"audit|inflight"} == 0
              or
              (
                (
                  informer:kubevitals_informer_synced:max{source!~"audit|inflight"} == 0
                  unless on (cluster, source, controller, group, resource)
                  (
                    informer:kubevitals_informer_failing:max{source!~"audit|inflight", reason=~"forbidden|not_found"} == 1
                    unless on (cluster, source, controller, group, resource)
                    informer:kubevitals_informer_expected:max == 1
                  )
                )
                unless on (cluster)
                max by (cluster, input) (kubevitals_input_up{job="kube-vitals", input="discovery"}) == 0
              ), "api_resource", ".", "resource", "group"
            ), "api_resource", "$1", "api_resource", "[.]*(.*?)[.]*"
          )
        for: '@@text:InformerNotSyncing.for@@'
        keep_firing_for: '@@text:InformerNotSyncing.keepFiringFor@@'
        labels:
          severity: '@@text:InformerNotSyncing.severity@@'
        annotations:
          summary: An informer cannot fill its cache.
          description: |-
            {{ $conversion := printf `topk(1, informer:kubevitals_informer_failing:max{cluster=%q, controller=%q, group=%q, resource=%q, source=%q, reason="conversion"} == 1)` $labels.cluster $labels.controller $labels.group $labels.resource $labels.source | query -}}
            {{ $failing := printf `topk(1, informer:kubevitals_informer_failing:max{cluster=%q, controller=%q, group=%q, resource=%q, source=%q} == 1)` $labels.cluster $labels.controller $labels.group $labels.resource $labels.source | query -}}
            {{ $forbidden := printf `topk(1, informer:kubevitals_informer_failing:max{cluster=%q, controller=%q, group=%q, resource=%q, source=%q, reason="forbidden"} == 1)` $labels.cluster $labels.controller $labels.group $labels.resource $labels.source | query -}}
            {{ $notFound := printf `topk(1, informer:kubevitals_informer_failing:max{cluster=%q, controller=%q, group=%q, resource=%q, source=%q, reason="not_found"} == 1)` $labels.cluster $labels.controller $labels.group $labels.resource $labels.source | query -}}
            {{ $objects := printf `resource:kubevitals_resource_objects:max{cluster=%q, group=%q, resource=%q}` $labels.cluster $labels.group $labels.resource | query -}}
            {{ $size := printf `resource:kubevitals_resource_size_bytes:max{cluster=%q, group=%q, resource=%q}` $labels.cluster $labels.group $labels.resource | query -}}
            {{ $unsafe := `^-|[^\w.:@/-]` -}}
            {{ $incident := "" }}{{ $rootOf := "" }}{{ $likely := false -}}
            {{ range printf `topk(1, subject:kubevitals_alert_subject_position:max{binding=%q, cluster=%q, configuration=%q, controller=%q, finalizer=%q, group=%q, lease=%q, lock=%q, namespace=%q, phase=%q, resource=%q, source=%q, version=%q, webhook=%q, workload=%q, workload_kind=%q})` $labels.binding $labels.cluster $labels.configuration $labels.controller $labels.finalizer $labels.group $labels.lease $labels.lock $labels.namespace $labels.phase $labels.resource $labels.source $labels.version $labels.webhook $labels.workload $labels.workload_kind | query }}
            {{- $incident = .Labels.incident }}{{ $likely = eq .Labels.cause "likely" }}{{ if ne .Labels.cause "none" }}{{ $rootOf = $incident }}{{ end }}{{ end }}
            {{- $heldUp := printf `incident:kubevitals_incident_held_up_objects:max{cluster=%q, incident=%q}` $labels.cluster $incident | query }}
            {{- $root := printf `incident:kubevitals_incident_info:story{cluster=%q, incident=%q}` $labels.cluster $rootOf | query }}
            {{- $pod := "" }}{{ range $root }}{{ $pod = .Labels.failing_pod }}{{ end -}}
            {{ with $labels.cluster }}[{{ . }}] {{ end }}{{ if eq $labels.source "audit" "inflight" }}The informer of {{ reReplaceAll $unsafe "_" $labels.controller }}{{ else }}The exporter's {{ if eq $labels.source "probe" }}probe{{ else }}metadata informer{{ end }}{{ end }} for {{ reReplaceAll $unsafe "_" $labels.api_resource }} does not sync: {{ range $failing }}{{ .Labels.reason }}{{ else }}it starts and never finishes{{ end }}. {{ if eq $labels.source "audit" "inflight" }}The controller cannot start, or acts on stale data.
            {{- else }}Controllers of this type may be stalled too, and its stuck deletions are unseen.{{ end }}
            {{- range $objects }}
            Objects: {{ printf "%.0f" .Value }}.{{ end }}
            {{- range $size }}
            Size: {{ humanize1024 .Value }}B.{{ end }}
            {{- range $root }}
            {{ if $likely }}Likely root cause: {{ else }}Root cause: {{ end }}{{ reReplaceAll `[^\w .,:@/-]` "_" .Labels.story }}.{{ end }}
            {{- if $heldUp }}
            Holds up: {{ range $i, $_ := sortByLabel "effect" $heldUp }}{{ if $i }}; {{ end }}{{ $name := reReplaceAll $unsafe "_" .Labels.name }}{{ $type := reReplaceAll $unsafe "_" .Labels.api_resource }}{{ if eq .Labels.effect "deletion" }}{{ if $name }}{{ $type }} {{ $name }}{{ else }}{{ printf "%.0f" .Value }} {{ $type }}{{ end }} in deletion
            {{- else if eq .Labels.effect "informer" }}informers for {{ $type }}
            {{- else }}{{ if not $name }}{{ printf "%.0f" .Value }} {{ end }}{{ if eq .Labels.effect "api_group" }}API group
            {{- else if eq .Labels.effect "lock" }}leader lock
            {{- else }}{{ .Labels.effect }}{{ end }}{{ if $name }} {{ $name }}{{ else }}{{ if gt .Value 1.0 }}s{{ end }}{{ end }}{{ end }}{{ end }}.{{ end }}
            Next: {{ if $pod }}{{ range $root }}kubectl describe pod {{ reReplaceAll $unsafe "_" .Labels.failing_pod }} -n {{ reReplaceAll $unsafe "_" .Labels.namespace }}{{ end }}
            {{- else }}{{ if and $forbidden (eq $labels.source "audit" "inflight") }}kubectl auth can-i list {{ reReplaceAll $unsafe "_" $labels.api_resource }} --all-namespaces --as={{ reReplaceAll $unsafe "_" $labels.controller }}
            {{- else if $conversion }}kubectl get crd {{ reReplaceAll $unsafe "_" $labels.api_resource }} -o yaml
            {{- else if $notFound }}kubectl api-resources --api-group={{ reReplaceAll $unsafe "_" $labels.group }}
            {{- else }}{{ if match `(?s)^system:serviceaccount:([-a-z0-9]+):([-.a-z0-9]+)$` $labels.controller }}kubectl get pods {{ reReplaceAll `(?s)^system:serviceaccount:([-a-z0-9]+):([-.a-z0-9]+)$` "--namespace=$1 --field-selector=spec.serviceAccountName=$2" $labels.controller }}
            {{- else }}kubectl get --raw='/readyz?verbose'{{ end }}{{ end }}{{ end }}
          dashboard_url: '@@text:grafanaURL@@/d/kube-vitals-informers{{ with $labels.cluster }}?var-cluster={{ urlquery . }}{{ end }}'
          incident_url: '{{ $incident := "" }}{{ $rootOf := "" }}{{ $likely := false -}}

            {{ range printf `topk(1, subject:kubevitals_alert_subject_position:max{binding=%q, cluster=%q, configuration=%q, controller=%q, finalizer=%q, group=%q, lease=%q, lock=%q, namespace=%q, phase=%q,
            resource=%q, source=%q, version=%q, webhook=%q, workload=%q, workload_kind=%q})` $labels.binding $labels.cluster $labels.configuration $labels.controller $labels.finalizer $labels.group $labels.lease
            $labels.lock $labels.namespace $labels.phase $labels.resource $labels.source $labels.version $labels.webhook $labels.workload $labels.workload_kind | query }}

            {{- $incident = .Labels.incident }}{{ $likely = eq .Labels.cause "likely" }}{{ if ne .Labels.cause "none" }}{{ $rootOf = $incident }}{{ end }}{{ end }}@@text:exporterURL@@/{{ with $incident
            }}incidents/{{ urlquery . | reReplaceAll "%2F" "/" | reReplaceAll "[+]" "%20" }}{{ end }}'
          runbook_url: '@@text:runbooksURL@@#kubevitalsinformernotsyncing'
      - alert: KubeVitalsAPIGroupUnavailable
        expr: |-
          group:kubevitals_api_group_available:max == 0
          unless on (cluster)
          max by (cluster, input) (kubevitals_input_up{job="kube-vitals", input="discovery"}) == 0
        for: '@@text:APIGroupUnavailable.for@@'
        keep_firing_for: '@@text:APIGroupUnavailable.keepFiringFor@@'
        labels:
          severity: '@@text:APIGroupUnavailable.severity@@'
        annotations:
          summary: An API group does not answer discovery.
          description: |-
            {{ $unsafe := `^-|[^\w.:@/-]` -}}
            {{ $incident := "" }}{{ $rootOf := "" }}{{ $likely := false -}}
            {{ range printf `topk(1, subject:kubevitals_alert_subject_position:max{binding=%q, cluster=%q, configuration=%q, controller=%q, finalizer=%q, group=%q, lease=%q, lock=%q, namespace=%q, phase=%q, resource=%q, source=%q, version=%q, webhook=%q, workload=%q, workload_kind=%q})` $labels.binding $labels.cluster $labels.configuration $labels.controller $labels.finalizer $labels.group $labels.lease $labels.lock $labels.namespace $labels.phase $labels.resource $labels.source $labels.version $labels.webhook $labels.workload $labels.workload_kind | query }}
            {{- $incident = .Labels.incident }}{{ $likely = eq .Labels.cause "likely" }}{{ if ne .Labels.cause "none" }}{{ $rootOf = $incident }}{{ end }}{{ end }}
            {{- $heldUp := printf `incident:kubevitals_incident_held_up_objects:max{cluster=%q, incident=%q}` $labels.cluster $incident | query }}
            {{- $root := printf `incident:kubevitals_incident_info:story{cluster=%q, incident=%q}` $labels.cluster $rootOf | query }}
            {{- $pod := "" }}{{ range $root }}{{ $pod = .Labels.failing_pod }}{{ end -}}
            {{ with $labels.cluster }}[{{ . }}] {{ end }}The API {{ if $labels.group }}{{ reReplaceAll $unsafe "_" $labels.group }}/{{ end }}{{ reReplaceAll $unsafe "_" $labels.version }} is unavailable. Its clients fail, and no namespace can finish deleting.
            {{- range $root }}
            {{ if $likely }}Likely root cause: {{ else }}Root cause: {{ end }}{{ reReplaceAll `[^\w .,:@/-]` "_" .Labels.story }}.{{ end }}
            {{- if $heldUp }}
            Holds up: {{ range $i, $_ := sortByLabel "effect" $heldUp }}{{ if $i }}; {{ end }}{{ $name := reReplaceAll $unsafe "_" .Labels.name }}{{ $type := reReplaceAll $unsafe "_" .Labels.api_resource }}{{ if eq .Labels.effect "deletion" }}{{ if $name }}{{ $type }} {{ $name }}{{ else }}{{ printf "%.0f" .Value }} {{ $type }}{{ end }} in deletion
            {{- else if eq .Labels.effect "informer" }}informers for {{ $type }}
            {{- else }}{{ if not $name }}{{ printf "%.0f" .Value }} {{ end }}{{ if eq .Labels.effect "api_group" }}API group
            {{- else if eq .Labels.effect "lock" }}leader lock
            {{- else }}{{ .Labels.effect }}{{ end }}{{ if $name }} {{ $name }}{{ else }}{{ if gt .Value 1.0 }}s{{ end }}{{ end }}{{ end }}{{ end }}.{{ end }}
            Next: {{ if $pod }}{{ range $root }}kubectl describe pod {{ reReplaceAll $unsafe "_" .Labels.failing_pod }} -n {{ reReplaceAll $unsafe "_" .Labels.namespace }}{{ end }}
            {{- else }}kubectl describe apiservice {{ reReplaceAll $unsafe "_" $labels.version }}.{{ reReplaceAll $unsafe "_" $labels.group }}{{ end }}
          dashboard_url: '@@text:grafanaURL@@/d/kube-vitals-informers{{ with $labels.cluster }}?var-cluster={{ urlquery . }}{{ end }}'
          incident_url: '{{ $incident := "" }}{{ $rootOf := "" }}{{ $likely := false -}}

            {{ range printf `topk(1, subject:kubevitals_alert_subject_position:max{binding=%q, cluster=%q, configuration=%q, controller=%q, finalizer=%q, group=%q, lease=%q, lock=%q, namespace=%q, phase=%q,
            resource=%q, source=%q, version=%q, webhook=%q, workload=%q, workload_kind=%q})` $labels.binding $labels.cluster $labels.configuration $labels.controller $labels.finalizer $labels.group $labels.lease
            $labels.lock $labels.namespace $labels.phase $labels.resource $labels.source $labels.version $labels.webhook $labels.workload $labels.workload_kind | query }}

            {{- $incident = .Labels.incident }}{{ $likely = eq .Labels.cause "likely" }}{{ if ne .Labels.cause "none" }}{{ $rootOf = $incident }}{{ end }}{{ end }}@@text:exporterURL@@/{{ with $incident
            }}incidents/{{ urlquery . | reReplaceAll "%2F" "/" | reReplaceAll "[+]" "%20" }}{{ end }}'
          runbook_url: '@@text:runbooksURL@@#kubevitalsapigroupunavailable'
      - alert: KubeVitalsInformerSyncSlow
        expr: |-
          label_replace(
            label_join(
              informer:kubevitals_informer_sync_duration_seconds:max > @@seconds:InformerSyncSlow.longerThan@@
              unless on (cluster, source, controller, group, resource)
              instance:kubevitals_informer_sync_duration_seconds:outage{job="kube-vitals"}, "api_resource", ".", "resource", "group"
            ), "api_resource", "$1", "api_resource", "[.]*(.*?)[.]*"
          )
        for: '@@text:InformerSyncSlow.for@@'
        keep_firing_for: '@@text:InformerSyncSlow.keepFiringFor@@'
        labels:
          severity: '@@text:InformerSyncSlow.severity@@'
        annotations:
          summary: An informer takes long enough to sync to trip start-up probes.
          description: |-
            {{ $objects := printf `resource:kubevitals_resource_objects:max{cluster=%q, group=%q, resource=%q}` $labels.cluster $labels.group $labels.resource | query -}}
            {{ $size := printf `resource:kubevitals_resource_size_bytes:max{cluster=%q, group=%q, resource=%q}` $labels.cluster $labels.group $labels.resource | query -}}
            {{ $unsafe := `^-|[^\w.:@/-]` -}}
            {{ $incident := "" }}{{ $rootOf := "" }}{{ $likely := false -}}
            {{ range printf `topk(1, subject:kubevitals_alert_subject_position:max{binding=%q, cluster=%q, configuration=%q, controller=%q, finalizer=%q, group=%q, lease=%q, lock=%q, namespace=%q, phase=%q, resource=%q, source=%q, version=%q, webhook=%q, workload=%q, workload_kind=%q})` $labels.binding $labels.cluster $labels.configuration $labels.controller $labels.finalizer $labels.group $labels.lease $labels.lock $labels.namespace $labels.phase $labels.resource $labels.source $labels.version $labels.webhook $labels.workload $labels.workload_kind | query }}
            {{- $incident = .Labels.incident }}{{ $likely = eq .Labels.cause "likely" }}{{ if ne .Labels.cause "none" }}{{ $rootOf = $incident }}{{ end }}{{ end }}
            {{- $heldUp := printf `incident:kubevitals_incident_held_up_objects:max{cluster=%q, incident=%q}` $labels.cluster $incident | query }}
            {{- $root := printf `incident:kubevitals_incident_info:story{cluster=%q, incident=%q}` $labels.cluster $rootOf | query }}
            {{- $pod := "" }}{{ range $root }}{{ $pod = .Labels.failing_pod }}{{ end -}}
            {{ with $labels.cluster }}[{{ . }}] {{ end }}{{ if eq $labels.source "audit" "inflight" }}The informer of {{ reReplaceAll $unsafe "_" $labels.controller }}{{ else }}The exporter's {{ if eq $labels.source "probe" }}probe{{ else }}metadata informer{{ end }}{{ end }} for {{ reReplaceAll $unsafe "_" $labels.api_resource }} took {{ humanizeDuration $value }} to sync. {{ if eq $labels.source "audit" "inflight" }}The controller{{ else }}A controller of this type{{ end }} does no work until its caches are full, and a probe may kill it first.
            {{- range $objects }}
            Objects: {{ printf "%.0f" .Value }}.{{ end }}
            {{- range $size }}
            Size: {{ humanize1024 .Value }}B.{{ end }}
            {{- range $root }}
            {{ if $likely }}Likely root cause: {{ else }}Root cause: {{ end }}{{ reReplaceAll `[^\w .,:@/-]` "_" .Labels.story }}.{{ end }}
            {{- if $heldUp }}
            Holds up: {{ range $i, $_ := sortByLabel "effect" $heldUp }}{{ if $i }}; {{ end }}{{ $name := reReplaceAll $unsafe "_" .Labels.name }}{{ $type := reReplaceAll $unsafe "_" .Labels.api_resource }}{{ if eq .Labels.effect "deletion" }}{{ if $name }}{{ $type }} {{ $name }}{{ else }}{{ printf "%.0f" .Value }} {{ $type }}{{ end }} in deletion
            {{- else if eq .Labels.effect "informer" }}informers for {{ $type }}
            {{- else }}{{ if not $name }}{{ printf "%.0f" .Value }} {{ end }}{{ if eq .Labels.effect "api_group" }}API group
            {{- else if eq .Labels.effect "lock" }}leader lock
            {{- else }}{{ .Labels.effect }}{{ end }}{{ if $name }} {{ $name }}{{ else }}{{ if gt .Value 1.0 }}s{{ end }}{{ end }}{{ end }}{{ end }}.{{ end }}
            {{- if not $root }}
            Fix: give it a startup probe, have it filter that informer, or delete the objects that nobody needs.{{ end }}
            Next: {{ if $pod }}{{ range $root }}kubectl describe pod {{ reReplaceAll $unsafe "_" .Labels.failing_pod }} -n {{ reReplaceAll $unsafe "_" .Labels.namespace }}{{ end }}
            {{- else }}{{ if match `(?s)^system:serviceaccount:([-a-z0-9]+):([-.a-z0-9]+)$` $labels.controller }}kubectl get pods {{ reReplaceAll `(?s)^system:serviceaccount:([-a-z0-9]+):([-.a-z0-9]+)$` "--namespace=$1 --field-selector=spec.serviceAccountName=$2" $labels.controller }}
            {{- else }}kubectl get --raw='/readyz?verbose'{{ end }}{{ end }}
          dashboard_url: '@@text:grafanaURL@@/d/kube-vitals-informers{{ with $labels.cluster }}?var-cluster={{ urlquery . }}{{ end }}'
          incident_url: '{{ $incident := "" }}{{ $rootOf := "" }}{{ $likely := false -}}

            {{ range printf `topk(1, subject:kubevitals_alert_subject_position:max{binding=%q, cluster=%q, configuration=%q, controller=%q, finalizer=%q, group=%q, lease=%q, lock=%q, namespace=%q, phase=%q,
            resource=%q, source=%q, version=%q, webhook=%q, workload=%q, workload_kind=%q})` $labels.binding $labels.cluster $labels.configuration $labels.controller $labels.finalizer $labels.group $labels.lease
            $labels.lock $labels.namespace $labels.phase $labels.resource $labels.source $labels.version $labels.webhook $labels.workload $labels.workload_kind | query }}

            {{- $incident = .Labels.incident }}{{ $likely = eq .Labels.cause "likely" }}{{ if ne .Labels.cause "none" }}{{ $rootOf = $incident }}{{ end }}{{ end }}@@text:exporterURL@@/{{ with $incident
            }}incidents/{{ urlquery . | reReplaceAll "%2F" "/" | reReplaceAll "[+]" "%20" }}{{ end }}'
          runbook_url: '@@text:runbooksURL@@#kubevitalsinformersyncslow'
      - alert: KubeVitalsResourceLarge
        expr: |-
          label_replace(
            label_join(
              resource:kubevitals_resource_size_bytes:max{resource!="events"} > @@number:ResourceLarge.bytes@@
              or
              resource:kubevitals_resource_objects:max{resource!="events"} > @@number:ResourceLarge.objects@@, "api_resource", ".", "resource", "group"
            ), "api_resource", "$1", "api_resource", "[.]*(.*?)[.]*"
          )
        for: '@@text:ResourceLarge.for@@'
        keep_firing_for: '@@text:ResourceLarge.keepFiringFor@@'
        labels:
          severity: '@@text:ResourceLarge.severity@@'
        annotations:
          summary: A type is large enough to exhaust a controller's memory.
          description: |-
            {{ $objects := printf `resource:kubevitals_resource_objects:max{cluster=%q, group=%q, resource=%q}` $labels.cluster $labels.group $labels.resource | query -}}
            {{ $size := printf `resource:kubevitals_resource_size_bytes:max{cluster=%q, group=%q, resource=%q}` $labels.cluster $labels.group $labels.resource | query -}}
            {{ $unsafe := `^-|[^\w.:@/-]` -}}
            {{ $incident := "" }}{{ $rootOf := "" }}{{ $likely := false -}}
            {{ range printf `topk(1, subject:kubevitals_alert_subject_position:max{binding=%q, cluster=%q, configuration=%q, controller=%q, finalizer=%q, group=%q, lease=%q, lock=%q, namespace=%q, phase=%q, resource=%q, source=%q, version=%q, webhook=%q, workload=%q, workload_kind=%q})` $labels.binding $labels.cluster $labels.configuration $labels.controller $labels.finalizer $labels.group $labels.lease $labels.lock $labels.namespace $labels.phase $labels.resource $labels.source $labels.version $labels.webhook $labels.workload $labels.workload_kind | query }}
            {{- $incident = .Labels.incident }}{{ $likely = eq .Labels.cause "likely" }}{{ if ne .Labels.cause "none" }}{{ $rootOf = $incident }}{{ end }}{{ end }}
            {{- $heldUp := printf `incident:kubevitals_incident_held_up_objects:max{cluster=%q, incident=%q}` $labels.cluster $incident | query }}
            {{- $root := printf `incident:kubevitals_incident_info:story{cluster=%q, incident=%q}` $labels.cluster $rootOf | query }}
            {{- $pod := "" }}{{ range $root }}{{ $pod = .Labels.failing_pod }}{{ end -}}
            {{ with $labels.cluster }}[{{ . }}] {{ end }}Every controller that watches all {{ reReplaceAll $unsafe "_" $labels.api_resource }} holds them in memory, and may be killed for it.
            {{- range $objects }}
            Objects: {{ printf "%.0f" .Value }}.{{ end }}
            {{- range $size }}
            Size: {{ humanize1024 .Value }}B.{{ end }}
            {{- range $root }}
            {{ if $likely }}Likely root cause: {{ else }}Root cause: {{ end }}{{ reReplaceAll `[^\w .,:@/-]` "_" .Labels.story }}.{{ end }}
            {{- if $heldUp }}
            Holds up: {{ range $i, $_ := sortByLabel "effect" $heldUp }}{{ if $i }}; {{ end }}{{ $name := reReplaceAll $unsafe "_" .Labels.name }}{{ $type := reReplaceAll $unsafe "_" .Labels.api_resource }}{{ if eq .Labels.effect "deletion" }}{{ if $name }}{{ $type }} {{ $name }}{{ else }}{{ printf "%.0f" .Value }} {{ $type }}{{ end }} in deletion
            {{- else if eq .Labels.effect "informer" }}informers for {{ $type }}
            {{- else }}{{ if not $name }}{{ printf "%.0f" .Value }} {{ end }}{{ if eq .Labels.effect "api_group" }}API group
            {{- else if eq .Labels.effect "lock" }}leader lock
            {{- else }}{{ .Labels.effect }}{{ end }}{{ if $name }} {{ $name }}{{ else }}{{ if gt .Value 1.0 }}s{{ end }}{{ end }}{{ end }}{{ end }}.{{ end }}
            {{- if not $root }}
            Fix: delete the objects that nobody needs, or have controllers filter their informers.{{ end }}
            Next: {{ if $pod }}{{ range $root }}kubectl describe pod {{ reReplaceAll $unsafe "_" .Labels.failing_pod }} -n {{ reReplaceAll $unsafe "_" .Labels.namespace }}{{ end }}
            {{- else }}kubectl top pods --all-namespaces --sort-by=memory{{ end }}
          dashboard_url: '@@text:grafanaURL@@/d/kube-vitals-informers{{ with $labels.cluster }}?var-cluster={{ urlquery . }}{{ end }}'
          incident_url: '{{ $incident := "" }}{{ $rootOf := "" }}{{ $likely := false -}}

            {{ range printf `topk(1, subject:kubevitals_alert_subject_position:max{binding=%q, cluster=%q, configuration=%q, controller=%q, finalizer=%q, group=%q, lease=%q, lock=%q, namespace=%q, phase=%q,
            resource=%q, source=%q, version=%q, webhook=%q, workload=%q, workload_kind=%q})` $labels.binding $labels.cluster $labels.configuration $labels.controller $labels.finalizer $labels.group $labels.lease
            $labels.lock $labels.namespace $labels.phase $labels.resource $labels.source $labels.version $labels.webhook $labels.workload $labels.workload_kind | query }}

            {{- $incident = .Labels.incident }}{{ $likely = eq .Labels.cause "likely" }}{{ if ne .Labels.cause "none" }}{{ $rootOf = $incident }}{{ end }}{{ end }}@@text:exporterURL@@/{{ with $incident
            }}incidents/{{ urlquery . | reReplaceAll "%2F" "/" | reReplaceAll "[+]" "%20" }}{{ end }}'
          runbook_url: '@@text:runbooksURL@@#kubevitalsresourcelarge'
  - name: kube-vitals-leases
    rules:
      - alert: KubeVitalsRequiredLeaseUnheld
        expr: |-
          max by (cluster, namespace, lease, lock) (lease:kubevitals_lease_state:max{state=~"expired|released|missing"} == 1)
          and
          lease:kubevitals_lease_required:max == 1
        for: '@@text:RequiredLeaseUnheld.for@@'
        keep_firing_for: '@@text:RequiredLeaseUnheld.keepFiringFor@@'
        labels:
          severity: '@@text:RequiredLeaseUnheld.severity@@'
        annotations:
          summary: A required controller has no leader.
          description: |-
            {{ $state := printf `topk(1, lease:kubevitals_lease_state:max{cluster=%q, lease=%q, lock=%q, namespace=%q, state=~"expired|released|missing"} == 1)` $labels.cluster $labels.lease $labels.lock $labels.namespace | query -}}
            {{ $unsafe := `^-|[^\w.:@/-]` -}}
            {{ $webhooks := printf `max by (webhook) (webhook:kubevitals_webhook_risk:max{cluster=%q, risk="intercepts_leases"} and on (cluster, webhook, phase) webhook:kubevitals_webhook_call_errors:increase5m > 0)` $labels.cluster | query -}}
            {{ $incident := "" }}{{ $rootOf := "" }}{{ $likely := false -}}
            {{ range printf `topk(1, subject:kubevitals_alert_subject_position:max{binding=%q, cluster=%q, configuration=%q, controller=%q, finalizer=%q, group=%q, lease=%q, lock=%q, namespace=%q, phase=%q, resource=%q, source=%q, version=%q, webhook=%q, workload=%q, workload_kind=%q})` $labels.binding $labels.cluster $labels.configuration $labels.controller $labels.finalizer $labels.group $labels.lease $labels.lock $labels.namespace $labels.phase $labels.resource $labels.source $labels.version $labels.webhook $labels.workload $labels.workload_kind | query }}
            {{- $incident = .Labels.incident }}{{ $likely = eq .Labels.cause "likely" }}{{ if ne .Labels.cause "none" }}{{ $rootOf = $incident }}{{ end }}{{ end }}
            {{- $heldUp := printf `incident:kubevitals_incident_held_up_objects:max{cluster=%q, incident=%q}` $labels.cluster $incident | query }}
            {{- $root := printf `incident:kubevitals_incident_info:story{cluster=%q, incident=%q}` $labels.cluster $rootOf | query }}
            {{- $pod := "" }}{{ range $root }}{{ $pod = .Labels.failing_pod }}{{ end -}}
            {{ with $labels.cluster }}[{{ . }}] {{ end }}The required {{ $labels.lock }} {{ reReplaceAll $unsafe "_" $labels.namespace }}/{{ reReplaceAll $unsafe "_" $labels.lease }} is {{ range $state }}{{ .Labels.state }}{{ else }}not held{{ end }}. Its controller has no leader, so it reconciles nothing.
            {{- if and (not $incident) $webhooks }}
            Likely cause, a failing webhook on leases: {{ range $i, $_ := sortByLabel "webhook" $webhooks }}{{ if $i }}, {{ end }}{{ reReplaceAll $unsafe "_" .Labels.webhook }}{{ end }}.{{ end }}
            {{- range $root }}
            {{ if $likely }}Likely root cause: {{ else }}Root cause: {{ end }}{{ reReplaceAll `[^\w .,:@/-]` "_" .Labels.story }}.{{ end }}
            {{- if $heldUp }}
            Holds up: {{ range $i, $_ := sortByLabel "effect" $heldUp }}{{ if $i }}; {{ end }}{{ $name := reReplaceAll $unsafe "_" .Labels.name }}{{ $type := reReplaceAll $unsafe "_" .Labels.api_resource }}{{ if eq .Labels.effect "deletion" }}{{ if $name }}{{ $type }} {{ $name }}{{ else }}{{ printf "%.0f" .Value }} {{ $type }}{{ end }} in deletion
            {{- else if eq .Labels.effect "informer" }}informers for {{ $type }}
            {{- else }}{{ if not $name }}{{ printf "%.0f" .Value }} {{ end }}{{ if eq .Labels.effect "api_group" }}API group
            {{- else if eq .Labels.effect "lock" }}leader lock
            {{- else }}{{ .Labels.effect }}{{ end }}{{ if $name }} {{ $name }}{{ else }}{{ if gt .Value 1.0 }}s{{ end }}{{ end }}{{ end }}{{ end }}.{{ end }}
            Next: {{ if $pod }}{{ range $root }}kubectl describe pod {{ reReplaceAll $unsafe "_" .Labels.failing_pod }} -n {{ reReplaceAll $unsafe "_" .Labels.namespace }}{{ end }}
            {{- else }}kubectl -n {{ reReplaceAll $unsafe "_" $labels.namespace }} get pods -o wide{{ end }}
          dashboard_url: '@@text:grafanaURL@@/d/kube-vitals-leases{{ with $labels.cluster }}?var-cluster={{ urlquery . }}{{ end }}'
          incident_url: '{{ $incident := "" }}{{ $rootOf := "" }}{{ $likely := false -}}

            {{ range printf `topk(1, subject:kubevitals_alert_subject_position:max{binding=%q, cluster=%q, configuration=%q, controller=%q, finalizer=%q, group=%q, lease=%q, lock=%q, namespace=%q, phase=%q,
            resource=%q, source=%q, version=%q, webhook=%q, workload=%q, workload_kind=%q})` $labels.binding $labels.cluster $labels.configuration $labels.controller $labels.finalizer $labels.group $labels.lease
            $labels.lock $labels.namespace $labels.phase $labels.resource $labels.source $labels.version $labels.webhook $labels.workload $labels.workload_kind | query }}

            {{- $incident = .Labels.incident }}{{ $likely = eq .Labels.cause "likely" }}{{ if ne .Labels.cause "none" }}{{ $rootOf = $incident }}{{ end }}{{ end }}@@text:exporterURL@@/{{ with $incident
            }}incidents/{{ urlquery . | reReplaceAll "%2F" "/" | reReplaceAll "[+]" "%20" }}{{ end }}'
          runbook_url: '@@text:runbooksURL@@#kubevitalsrequiredleaseunheld'
      - alert: KubeVitalsLeaseExpired
        expr: |-
          (
            max by (cluster, namespace, lease, lock) (
              lease:kubevitals_lease_state:max{state="expired", @@each:ignoredNamespaces:comma@@namespace!~"@@item@@"@@end:ignoredNamespaces@@} == 1
            )
          )
          unless
          (lease:kubevitals_lease_required:max == 1)
        for: '@@text:LeaseExpired.for@@'
        keep_firing_for: '@@text:LeaseExpired.keepFiringFor@@'
        labels:
          severity: '@@text:LeaseExpired.severity@@'
        annotations:
          summary: A leader stopped renewing its lock, and nobody took over.
          description: |-
            {{ $unsafe := `^-|[^\w.:@/-]` -}}
            {{ $webhooks := printf `max by (webhook) (webhook:kubevitals_webhook_risk:max{cluster=%q, risk="intercepts_leases"} and on (cluster, webhook, phase) webhook:kubevitals_webhook_call_errors:increase5m > 0)` $labels.cluster | query -}}
            {{ $incident := "" }}{{ $rootOf := "" }}{{ $likely := false -}}
            {{ range printf `topk(1, subject:kubevitals_alert_subject_position:max{binding=%q, cluster=%q, configuration=%q, controller=%q, finalizer=%q, group=%q, lease=%q, lock=%q, namespace=%q, phase=%q, resource=%q, source=%q, version=%q, webhook=%q, workload=%q, workload_kind=%q})` $labels.binding $labels.cluster $labels.configuration $labels.controller $labels.finalizer $labels.group $labels.lease $labels.lock $labels.namespace $labels.phase $labels.resource $labels.source $labels.version $labels.webhook $labels.workload $labels.workload_kind | query }}
            {{- $incident = .Labels.incident }}{{ $likely = eq .Labels.cause "likely" }}{{ if ne .Labels.cause "none" }}{{ $rootOf = $incident }}{{ end }}{{ end }}
            {{- $heldUp := printf `incident:kubevitals_incident_held_up_objects:max{cluster=%q, incident=%q}` $labels.cluster $incident | query }}
            {{- $root := printf `incident:kubevitals_incident_info:story{cluster=%q, incident=%q}` $labels.cluster $rootOf | query }}
            {{- $pod := "" }}{{ range $root }}{{ $pod = .Labels.failing_pod }}{{ end -}}
            {{ with $labels.cluster }}[{{ . }}] {{ end }}The {{ $labels.lock }} {{ reReplaceAll $unsafe "_" $labels.namespace }}/{{ reReplaceAll $unsafe "_" $labels.lease }} has expired and nobody has taken it over. Unless it was uninstalled, its controller is down and reconciles nothing.
            {{- if and (not $incident) $webhooks }}
            Likely cause, a failing webhook on leases: {{ range $i, $_ := sortByLabel "webhook" $webhooks }}{{ if $i }}, {{ end }}{{ reReplaceAll $unsafe "_" .Labels.webhook }}{{ end }}.{{ end }}
            {{- range $root }}
            {{ if $likely }}Likely root cause: {{ else }}Root cause: {{ end }}{{ reReplaceAll `[^\w .,:@/-]` "_" .Labels.story }}.{{ end }}
            {{- if $heldUp }}
            Holds up: {{ range $i, $_ := sortByLabel "effect" $heldUp }}{{ if $i }}; {{ end }}{{ $name := reReplaceAll $unsafe "_" .Labels.name }}{{ $type := reReplaceAll $unsafe "_" .Labels.api_resource }}{{ if eq .Labels.effect "deletion" }}{{ if $name }}{{ $type }} {{ $name }}{{ else }}{{ printf "%.0f" .Value }} {{ $type }}{{ end }} in deletion
            {{- else if eq .Labels.effect "informer" }}informers for {{ $type }}
            {{- else }}{{ if not $name }}{{ printf "%.0f" .Value }} {{ end }}{{ if eq .Labels.effect "api_group" }}API group
            {{- else if eq .Labels.effect "lock" }}leader lock
            {{- else }}{{ .Labels.effect }}{{ end }}{{ if $name }} {{ $name }}{{ else }}{{ if gt .Value 1.0 }}s{{ end }}{{ end }}{{ end }}{{ end }}.{{ end }}
            Next: {{ if $pod }}{{ range $root }}kubectl describe pod {{ reReplaceAll $unsafe "_" .Labels.failing_pod }} -n {{ reReplaceAll $unsafe "_" .Labels.namespace }}{{ end }}
            {{- else }}kubectl -n {{ reReplaceAll $unsafe "_" $labels.namespace }} get {{ $labels.lock }} {{ reReplaceAll $unsafe "_" $labels.lease }} -o yaml{{ end }}
          dashboard_url: '@@text:grafanaURL@@/d/kube-vitals-leases{{ with $labels.cluster }}?var-cluster={{ urlquery . }}{{ end }}'
          incident_url: '{{ $incident := "" }}{{ $rootOf := "" }}{{ $likely := false -}}

            {{ range printf `topk(1, subject:kubevitals_alert_subject_position:max{binding=%q, cluster=%q, configuration=%q, controller=%q, finalizer=%q, group=%q, lease=%q, lock=%q, namespace=%q, phase=%q,
            resource=%q, source=%q, version=%q, webhook=%q, workload=%q, workload_kind=%q})` $labels.binding $labels.cluster $labels.configuration $labels.controller $labels.finalizer $labels.group $labels.lease
            $labels.lock $labels.namespace $labels.phase $labels.resource $labels.source $labels.version $labels.webhook $labels.workload $labels.workload_kind | query }}

            {{- $incident = .Labels.incident }}{{ $likely = eq .Labels.cause "likely" }}{{ if ne .Labels.cause "none" }}{{ $rootOf = $incident }}{{ end }}{{ end }}@@text:exporterURL@@/{{ with $incident
            }}incidents/{{ urlquery . | reReplaceAll "%2F" "/" | reReplaceAll "[+]" "%20" }}{{ end }}'
          runbook_url: '@@text:runbooksURL@@#kubevitalsleaseexpired'
      - alert: KubeVitalsLeaseRenewSlow
        expr: |-
          lease:kubevitals_lease_renew_latency_seconds:mean@@text:LeaseRenewSlow.window@@{@@each:ignoredNamespaces:comma@@namespace!~"@@item@@"@@end:ignoredNamespaces@@}
          >
          (
            (
              lease:kubevitals_lease_duration_seconds:max
              unless
              (
                max by (cluster, namespace, lease, lock) (lease:kubevitals_lease_state:max{state="released"} == 1)
              )
            ) * @@number:LeaseRenewSlow.durationShare@@
          )
        for: '@@text:LeaseRenewSlow.for@@'
        keep_firing_for: '@@text:LeaseRenewSlow.keepFiringFor@@'
        labels:
          severity: '@@text:LeaseRenewSlow.severity@@'
        annotations:
          summary: A leader is close to losing its lock to slow renewals.
          description: |-
            {{ $duration := printf `lease:kubevitals_lease_duration_seconds:max{cluster=%q, lease=%q, lock=%q, namespace=%q}` $labels.cluster $labels.lease $labels.lock $labels.namespace | query -}}
            {{ $unsafe := `^-|[^\w.:@/-]` -}}
            {{ $webhooks := printf `max by (webhook) (webhook:kubevitals_webhook_risk:max{cluster=%q, risk="intercepts_leases"} and on (cluster, webhook, phase) webhook:kubevitals_webhook_call_errors:increase5m > 0)` $labels.cluster | query -}}
            {{ $incident := "" }}{{ $rootOf := "" }}{{ $likely := false -}}
            {{ range printf `topk(1, subject:kubevitals_alert_subject_position:max{binding=%q, cluster=%q, configuration=%q, controller=%q, finalizer=%q, group=%q, lease=%q, lock=%q, namespace=%q, phase=%q, resource=%q, source=%q, version=%q, webhook=%q, workload=%q, workload_kind=%q})` $labels.binding $labels.cluster $labels.configuration $labels.controller $labels.finalizer $labels.group $labels.lease $labels.lock $labels.namespace $labels.phase $labels.resource $labels.source $labels.version $labels.webhook $labels.workload $labels.workload_kind | query }}
            {{- $incident = .Labels.incident }}{{ $likely = eq .Labels.cause "likely" }}{{ if ne .Labels.cause "none" }}{{ $rootOf = $incident }}{{ end }}{{ end }}
            {{- $heldUp := printf `incident:kubevitals_incident_held_up_objects:max{cluster=%q, incident=%q}` $labels.cluster $incident | query }}
            {{- $root := printf `incident:kubevitals_incident_info:story{cluster=%q, incident=%q}` $labels.cluster $rootOf | query }}
            {{- $pod := "" }}{{ range $root }}{{ $pod = .Labels.failing_pod }}{{ end -}}
            {{ with $labels.cluster }}[{{ . }}] {{ end }}Renewing the {{ $labels.lock }} {{ reReplaceAll $unsafe "_" $labels.namespace }}/{{ reReplaceAll $unsafe "_" $labels.lease }} takes about {{ humanizeDuration $value }}. A request times out at about a third of the lock's duration{{ range $duration }} of {{ humanizeDuration .Value }}{{ end }}; the leader then exits, and its work stops.
            {{- if and (not $incident) $webhooks }}
            Likely cause, a failing webhook on leases: {{ range $i, $_ := sortByLabel "webhook" $webhooks }}{{ if $i }}, {{ end }}{{ reReplaceAll $unsafe "_" .Labels.webhook }}{{ end }}.{{ end }}
            {{- range $root }}
            {{ if $likely }}Likely root cause: {{ else }}Root cause: {{ end }}{{ reReplaceAll `[^\w .,:@/-]` "_" .Labels.story }}.{{ end }}
            {{- if $heldUp }}
            Holds up: {{ range $i, $_ := sortByLabel "effect" $heldUp }}{{ if $i }}; {{ end }}{{ $name := reReplaceAll $unsafe "_" .Labels.name }}{{ $type := reReplaceAll $unsafe "_" .Labels.api_resource }}{{ if eq .Labels.effect "deletion" }}{{ if $name }}{{ $type }} {{ $name }}{{ else }}{{ printf "%.0f" .Value }} {{ $type }}{{ end }} in deletion
            {{- else if eq .Labels.effect "informer" }}informers for {{ $type }}
            {{- else }}{{ if not $name }}{{ printf "%.0f" .Value }} {{ end }}{{ if eq .Labels.effect "api_group" }}API group
            {{- else if eq .Labels.effect "lock" }}leader lock
            {{- else }}{{ .Labels.effect }}{{ end }}{{ if $name }} {{ $name }}{{ else }}{{ if gt .Value 1.0 }}s{{ end }}{{ end }}{{ end }}{{ end }}.{{ end }}
            Next: {{ if $pod }}{{ range $root }}kubectl describe pod {{ reReplaceAll $unsafe "_" .Labels.failing_pod }} -n {{ reReplaceAll $unsafe "_" .Labels.namespace }}{{ end }}
            {{- else }}kubectl -n {{ reReplaceAll $unsafe "_" $labels.namespace }} get {{ $labels.lock }} {{ reReplaceAll $unsafe "_" $labels.lease }} -o yaml{{ end }}
          dashboard_url: '@@text:grafanaURL@@/d/kube-vitals-leases{{ with $labels.cluster }}?var-cluster={{ urlquery . }}{{ end }}'
          incident_url: '{{ $incident := "" }}{{ $rootOf := "" }}{{ $likely := false -}}

            {{ range printf `topk(1, subject:kubevitals_alert_subject_position:max{binding=%q, cluster=%q, configuration=%q, controller=%q, finalizer=%q, group=%q, lease=%q, lock=%q, namespace=%q, phase=%q,
            resource=%q, source=%q, version=%q, webhook=%q, workload=%q, workload_kind=%q})` $labels.binding $labels.cluster $labels.configuration $labels.controller $labels.finalizer $labels.group $labels.lease
            $labels.lock $labels.namespace $labels.phase $labels.resource $labels.source $labels.version $labels.webhook $labels.workload $labels.workload_kind | query }}

            {{- $incident = .Labels.incident }}{{ $likely = eq .Labels.cause "likely" }}{{ if ne .Labels.cause "none" }}{{ $rootOf = $incident }}{{ end }}{{ end }}@@text:exporterURL@@/{{ with $incident
            }}incidents/{{ urlquery . | reReplaceAll "%2F" "/" | reReplaceAll "[+]" "%20" }}{{ end }}'
          runbook_url: '@@text:runbooksURL@@#kubevitalsleaserenewslow'
      - alert: KubeVitalsLeaderFlapping
        expr: |-
          lease:kubevitals_lease_restarts:increase@@text:LeaderFlapping.window@@{@@each:ignoredNamespaces:comma@@namespace!~"@@item@@"@@end:ignoredNamespaces@@} >= @@number:LeaderFlapping.restarts@@
          and
          lease:kubevitals_lease_restarts:increase@@text:LeaderFlapping.quietFor@@ > 0
        for: '@@text:LeaderFlapping.for@@'
        keep_firing_for: '@@text:LeaderFlapping.keepFiringFor@@'
        labels:
          severity: '@@text:LeaderFlapping.severity@@'
        annotations:
          summary: A leader keeps restarting.
          description: |-
            {{ $latency := printf `lease:kubevitals_lease_renew_latency_seconds:mean@@text:LeaseRenewSlow.window@@{cluster=%q, lease=%q, lock=%q, namespace=%q} >= 0.1` $labels.cluster $labels.lease $labels.lock $labels.namespace | query -}}
            {{ $unsafe := `^-|[^\w.:@/-]` -}}
            {{ $webhooks := printf `max by (webhook) (webhook:kubevitals_webhook_risk:max{cluster=%q, risk="intercepts_leases"} and on (cluster, webhook, phase) webhook:kubevitals_webhook_call_errors:increase5m > 0)` $labels.cluster | query -}}
            {{ $incident := "" }}{{ $rootOf := "" }}{{ $likely := false -}}
            {{ range printf `topk(1, subject:kubevitals_alert_subject_position:max{binding=%q, cluster=%q, configuration=%q, controller=%q, finalizer=%q, group=%q, lease=%q, lock=%q, namespace=%q, phase=%q, resource=%q, source=%q, version=%q, webhook=%q, workload=%q, workload_kind=%q})` $labels.binding $labels.cluster $labels.configuration $labels.controller $labels.finalizer $labels.group $labels.lease $labels.lock $labels.namespace $labels.phase $labels.resource $labels.source $labels.version $labels.webhook $labels.workload $labels.workload_kind | query }}
            {{- $incident = .Labels.incident }}{{ $likely = eq .Labels.cause "likely" }}{{ if ne .Labels.cause "none" }}{{ $rootOf = $incident }}{{ end }}{{ end }}
            {{- $heldUp := printf `incident:kubevitals_incident_held_up_objects:max{cluster=%q, incident=%q}` $labels.cluster $incident | query }}
            {{- $root := printf `incident:kubevitals_incident_info:story{cluster=%q, incident=%q}` $labels.cluster $rootOf | query }}
            {{- $pod := "" }}{{ range $root }}{{ $pod = .Labels.failing_pod }}{{ end -}}
            {{ with $labels.cluster }}[{{ . }}] {{ end }}The leader of the {{ $labels.lock }} {{ reReplaceAll $unsafe "_" $labels.namespace }}/{{ reReplaceAll $unsafe "_" $labels.lease }} restarted {{ $value }} times in @@text:LeaderFlapping.window@@. Each time, its work stops until it has the lock and its caches again.
            {{- range $latency }}
            Renewals now take about {{ humanizeDuration .Value }}.{{ end }}
            {{- if and (not $incident) $webhooks }}
            Likely cause, a failing webhook on leases: {{ range $i, $_ := sortByLabel "webhook" $webhooks }}{{ if $i }}, {{ end }}{{ reReplaceAll $unsafe "_" .Labels.webhook }}{{ end }}.{{ end }}
            {{- range $root }}
            {{ if $likely }}Likely root cause: {{ else }}Root cause: {{ end }}{{ reReplaceAll `[^\w .,:@/-]` "_" .Labels.story }}.{{ end }}
            {{- if $heldUp }}
            Holds up: {{ range $i, $_ := sortByLabel "effect" $heldUp }}{{ if $i }}; {{ end }}{{ $name := reReplaceAll $unsafe "_" .Labels.name }}{{ $type := reReplaceAll $unsafe "_" .Labels.api_resource }}{{ if eq .Labels.effect "deletion" }}{{ if $name }}{{ $type }} {{ $name }}{{ else }}{{ printf "%.0f" .Value }} {{ $type }}{{ end }} in deletion
            {{- else if eq .Labels.effect "informer" }}informers for {{ $type }}
            {{- else }}{{ if not $name }}{{ printf "%.0f" .Value }} {{ end }}{{ if eq .Labels.effect "api_group" }}API group
            {{- else if eq .Labels.effect "lock" }}leader lock
            {{- else }}{{ .Labels.effect }}{{ end }}{{ if $name }} {{ $name }}{{ else }}{{ if gt .Value 1.0 }}s{{ end }}{{ end }}{{ end }}{{ end }}.{{ end }}
            Next: {{ if $pod }}{{ range $root }}kubectl describe pod {{ reReplaceAll $unsafe "_" .Labels.failing_pod }} -n {{ reReplaceAll $unsafe "_" .Labels.namespace }}{{ end }}
            {{- else }}kubectl -n {{ reReplaceAll $unsafe "_" $labels.namespace }} get pods -o wide{{ end }}
          dashboard_url: '@@text:grafanaURL@@/d/kube-vitals-leases{{ with $labels.cluster }}?var-cluster={{ urlquery . }}{{ end }}'
          incident_url: '{{ $incident := "" }}{{ $rootOf := "" }}{{ $likely := false -}}

            {{ range printf `topk(1, subject:kubevitals_alert_subject_position:max{binding=%q, cluster=%q, configuration=%q, controller=%q, finalizer=%q, group=%q, lease=%q, lock=%q, namespace=%q, phase=%q,
            resource=%q, source=%q, version=%q, webhook=%q, workload=%q, workload_kind=%q})` $labels.binding $labels.cluster $labels.configuration $labels.controller $labels.finalizer $labels.group $labels.lease
            $labels.lock $labels.namespace $labels.phase $labels.resource $labels.source $labels.version $labels.webhook $labels.workload $labels.workload_kind | query }}

            {{- $incident = .Labels.incident }}{{ $likely = eq .Labels.cause "likely" }}{{ if ne .Labels.cause "none" }}{{ $rootOf = $incident }}{{ end }}{{ end }}@@text:exporterURL@@/{{ with $incident
            }}incidents/{{ urlquery . | reReplaceAll "%2F" "/" | reReplaceAll "[+]" "%20" }}{{ end }}'
          runbook_url: '@@text:runbooksURL@@#kubevitalsleaderflapping'
  - name: kube-vitals-webhooks
    rules:
      - alert: KubeVitalsWebhookBlocking
        expr: |-
          (
            (
              (
                sum by (cluster, webhook, phase) (
                  webhook:kubevitals_webhook_call_errors:increase5m{phase!="conversion", outcome=~"blocked|cancelled"}
                )
                /
                webhook:kubevitals_webhook_calls:increase5m
              ) > @@number:WebhookBlocking.errorShare@@
              and
              sum by (cluster, webhook, phase) (
                webhook:kubevitals_webhook_call_errors:increase5m{phase!="conversion", outcome=~"blocked|cancelled"}
              ) >= @@number:WebhookBlocking.minErrors@@
              and
              sum by (cluster, webhook, phase) (
                webhook:kubevitals_webhook_call_errors:increase3m5s{phase!="conversion", outcome=~"blocked|cancelled"}
              ) > 0
            )
            and on (cluster, webhook, phase)
            (
              webhook:kubevitals_webhook_info:max{failure_policy="Fail"}
              or
              webhook:kubevitals_webhook_call_errors:increase5m{outcome="blocked"} > 0
            )
          )
          or
          (
            max by (cluster, webhook, phase) (webhook:kubevitals_webhook_problem:max{phase!="conversion"} == 1)
            and on (cluster, webhook, phase)
            webhook:kubevitals_webhook_blocked_workloads:max{@@each:ignoredNamespaces:comma@@namespace!~"@@item@@"@@end:ignoredNamespaces@@} > 0
          )
        for: '@@text:WebhookBlocking.for@@'
        keep_firing_for: '@@text:WebhookBlocking.keepFiringFor@@'
        labels:
          severity: '@@text:WebhookBlocking.severity@@'
        annotations:
          summary: An admission webhook cannot be called, and requests are refused.
          description: |-
            {{ $backend := printf `topk(1, webhook:kubevitals_webhook_info:max{cluster=%q, phase=%q, webhook=%q, service_name!=""})` $labels.cluster $labels.phase $labels.webhook | query -}}
            {{ $configured := printf `webhook:kubevitals_webhook_info:max{cluster=%q, phase=%q, webhook=%q}` $labels.cluster $labels.phase $labels.webhook | query -}}
            {{ $errors := printf `round(webhook:kubevitals_webhook_call_errors:increase5m{cluster=%q, phase=%q, webhook=%q}) > 0` $labels.cluster $labels.phase $labels.webhook | query -}}
            {{ $misconfigured := printf `topk(1, webhook:kubevitals_webhook_problem:max{cluster=%q, phase=%q, webhook=%q, reason!="no_endpoints"})` $labels.cluster $labels.phase $labels.webhook | query -}}
            {{ $problems := printf `max by (reason) (webhook:kubevitals_webhook_problem:max{cluster=%q, phase=%q, webhook=%q})` $labels.cluster $labels.phase $labels.webhook | query -}}
            {{ $unsafe := `^-|[^\w.:@/-]` -}}
            {{ $workloads := printf `topk(5, webhook:kubevitals_webhook_blocked_workloads:max{cluster=%q, phase=%q, webhook=%q})` $labels.cluster $labels.phase $labels.webhook | query -}}
            {{ $incident := "" }}{{ $rootOf := "" }}{{ $likely := false -}}
            {{ range printf `topk(1, subject:kubevitals_alert_subject_position:max{binding=%q, cluster=%q, configuration=%q, controller=%q, finalizer=%q, group=%q, lease=%q, lock=%q, namespace=%q, phase=%q, resource=%q, source=%q, version=%q, webhook=%q, workload=%q, workload_kind=%q})` $labels.binding $labels.cluster $labels.configuration $labels.controller $labels.finalizer $labels.group $labels.lease $labels.lock $labels.namespace $labels.phase $labels.resource $labels.source $labels.version $labels.webhook $labels.workload $labels.workload_kind | query }}
            {{- $incident = .Labels.incident }}{{ $likely = eq .Labels.cause "likely" }}{{ if ne .Labels.cause "none" }}{{ $rootOf = $incident }}{{ end }}{{ end }}
            {{- $heldUp := printf `incident:kubevitals_incident_held_up_objects:max{cluster=%q, incident=%q}` $labels.cluster $incident | query }}
            {{- $root := printf `incident:kubevitals_incident_info:story{cluster=%q, incident=%q}` $labels.cluster $rootOf | query }}
            {{- $pod := "" }}{{ range $root }}{{ $pod = .Labels.failing_pod }}{{ end -}}
            {{ with $labels.cluster }}[{{ . }}] {{ end }}The {{ $labels.phase }} webhook {{ reReplaceAll $unsafe "_" $labels.webhook }} cannot be called, so the requests that it intercepts fail.
            {{- if $configured }}
            Configured in: {{ range $i, $_ := sortByLabel "configuration" $configured }}{{ if $i }}, {{ end }}{{ reReplaceAll $unsafe "_" .Labels.configuration }}{{ if .Labels.service_name }} (Service {{ reReplaceAll $unsafe "_" .Labels.service_namespace }}/{{ reReplaceAll $unsafe "_" .Labels.service_name }}){{ end }}{{ end }}.{{ end }}
            {{- if $problems }}
            Problem: {{ range $i, $_ := sortByLabel "reason" $problems }}{{ if $i }}, {{ end }}{{ .Labels.reason }}{{ end }}.{{ end }}
            {{- if $errors }}
            Failed calls in 5m: {{ range $i, $_ := sortByLabel "outcome" $errors }}{{ if $i }}, {{ end }}{{ printf "%.0f" .Value }} {{ .Labels.outcome }}{{ end }}.{{ end }}
            {{- if $workloads }}
            Workloads that cannot create pods: {{ range $i, $_ := sortByLabel "namespace" $workloads }}{{ if $i }}, {{ end }}{{ printf "%.0f" .Value }} in {{ reReplaceAll $unsafe "_" .Labels.namespace }}{{ end }}.{{ end }}
            {{- range $root }}
            {{ if $likely }}Likely root cause: {{ else }}Root cause: {{ end }}{{ reReplaceAll `[^\w .,:@/-]` "_" .Labels.story }}.{{ end }}
            {{- if $heldUp }}
            Holds up: {{ range $i, $_ := sortByLabel "effect" $heldUp }}{{ if $i }}; {{ end }}{{ $name := reReplaceAll $unsafe "_" .Labels.name }}{{ $type := reReplaceAll $unsafe "_" .Labels.api_resource }}{{ if eq .Labels.effect "deletion" }}{{ if $name }}{{ $type }} {{ $name }}{{ else }}{{ printf "%.0f" .Value }} {{ $type }}{{ end }} in deletion
            {{- else if eq .Labels.effect "informer" }}informers for {{ $type }}
            {{- else }}{{ if not $name }}{{ printf "%.0f" .Value }} {{ end }}{{ if eq .Labels.effect "api_group" }}API group
            {{- else if eq .Labels.effect "lock" }}leader lock
            {{- else }}{{ .Labels.effect }}{{ end }}{{ if $name }} {{ $name }}{{ else }}{{ if gt .Value 1.0 }}s{{ end }}{{ end }}{{ end }}{{ end }}.{{ end }}
            Next: {{ if $pod }}{{ range $root }}kubectl describe pod {{ reReplaceAll $unsafe "_" .Labels.failing_pod }} -n {{ reReplaceAll $unsafe "_" .Labels.namespace }}{{ end }}
            {{- else }}{{ if $misconfigured }}{{ range $misconfigured }}kubectl get {{ if eq $labels.phase "conversion" }}crd{{ else }}{{ $labels.phase }}webhookconfigurations{{ end }} {{ reReplaceAll $unsafe "_" .Labels.configuration }} -o yaml{{ end }}
            {{- else if $backend }}{{ range $backend }}kubectl -n {{ reReplaceAll $unsafe "_" .Labels.service_namespace }} get pods,endpointslices -o wide{{ end }}
            {{- else }}kubectl get {{ if eq $labels.phase "conversion" }}crd{{ else }}{{ $labels.phase }}webhookconfigurations{{ end }}{{ range $configured }} {{ reReplaceAll $unsafe "_" .Labels.configuration }}{{ end }} -o yaml{{ end }}{{ end }}
          dashboard_url: '@@text:grafanaURL@@/d/kube-vitals-webhooks{{ with $labels.cluster }}?var-cluster={{ urlquery . }}{{ end }}'
          incident_url: '{{ $incident := "" }}{{ $rootOf := "" }}{{ $likely := false -}}

            {{ range printf `topk(1, subject:kubevitals_alert_subject_position:max{binding=%q, cluster=%q, configuration=%q, controller=%q, finalizer=%q, group=%q, lease=%q, lock=%q, namespace=%q, phase=%q,
            resource=%q, source=%q, version=%q, webhook=%q, workload=%q, workload_kind=%q})` $labels.binding $labels.cluster $labels.configuration $labels.controller $labels.finalizer $labels.group $labels.lease
            $labels.lock $labels.namespace $labels.phase $labels.resource $labels.source $labels.version $labels.webhook $labels.workload $labels.workload_kind | query }}

            {{- $incident = .Labels.incident }}{{ $likely = eq .Labels.cause "likely" }}{{ if ne .Labels.cause "none" }}{{ $rootOf = $incident }}{{ end }}{{ end }}@@text:exporterURL@@/{{ with $incident
            }}incidents/{{ urlquery . | reReplaceAll "%2F" "/" | reReplaceAll "[+]" "%20" }}{{ end }}'
          runbook_url: '@@text:runbooksURL@@#kubevitalswebhookblocking'
      - alert: KubeVitalsWebhookUnavailable
        expr: |-
          max by (cluster, webhook, phase) (webhook:kubevitals_webhook_problem:max{phase!="conversion"} == 1)
          or
          (
            sum by (cluster, webhook, phase) (
              webhook:kubevitals_webhook_blocked_workloads:max{@@each:ignoredNamespaces:comma@@namespace!~"@@item@@"@@end:ignoredNamespaces@@}
            ) > 0
            unless on (cluster, webhook, phase)
            (
              max_over_time((max by (cluster, webhook, phase) (webhook:kubevitals_webhook_problem:max == 1))[20m:1m])
              or
              (
                webhook:kubevitals_webhook_calls:increase5m
                -
                sum by (cluster, webhook, phase) (webhook:kubevitals_webhook_call_errors:increase5m)
              ) >= 1
            )
          )
          or
          label_replace(
            max by (cluster, webhook, phase) (webhook:kubevitals_webhook_problem:max{phase="conversion"} == 1)
            or
            (
              (
                sum by (cluster, webhook, phase) (webhook:kubevitals_webhook_call_errors:increase5m{phase="conversion"})
                /
                webhook:kubevitals_webhook_calls:increase5m
              ) > @@number:WebhookUnavailable.errorShare@@
              and
              sum by (cluster, webhook, phase) (webhook:kubevitals_webhook_call_errors:increase5m{phase="conversion"}) >= @@number:WebhookUnavailable.minErrors@@
              and
              sum by (cluster, webhook, phase) (webhook:kubevitals_webhook_call_errors:increase3m5s{phase="conversion"}) > 0
            ), "api_resource", "$1", "webhook", "(.+)"
          )
        for: '@@text:WebhookUnavailable.for@@'
        keep_firing_for: '@@text:WebhookUnavailable.keepFiringFor@@'
        labels:
          severity: '@@text:WebhookUnavailable.severity@@'
        annotations:
          summary: A webhook is in no state to be called.
          description: |-
            {{ $backend := printf `topk(1, webhook:kubevitals_webhook_info:max{cluster=%q, phase=%q, webhook=%q, service_name!=""})` $labels.cluster $labels.phase $labels.webhook | query -}}
            {{ $configured := printf `webhook:kubevitals_webhook_info:max{cluster=%q, phase=%q, webhook=%q}` $labels.cluster $labels.phase $labels.webhook | query -}}
            {{ $errors := printf `round(webhook:kubevitals_webhook_call_errors:increase5m{cluster=%q, phase=%q, webhook=%q}) > 0` $labels.cluster $labels.phase $labels.webhook | query -}}
            {{ $failsClosed := printf `webhook:kubevitals_webhook_info:max{cluster=%q, phase=%q, webhook=%q, failure_policy="Fail"}` $labels.cluster $labels.phase $labels.webhook | query -}}
            {{ $misconfigured := printf `topk(1, webhook:kubevitals_webhook_problem:max{cluster=%q, phase=%q, webhook=%q, reason!="no_endpoints"})` $labels.cluster $labels.phase $labels.webhook | query -}}
            {{ $problems := printf `max by (reason) (webhook:kubevitals_webhook_problem:max{cluster=%q, phase=%q, webhook=%q})` $labels.cluster $labels.phase $labels.webhook | query -}}
            {{ $unsafe := `^-|[^\w.:@/-]` -}}
            {{ $workloads := printf `topk(5, webhook:kubevitals_webhook_blocked_workloads:max{cluster=%q, phase=%q, webhook=%q})` $labels.cluster $labels.phase $labels.webhook | query -}}
            {{ $incident := "" }}{{ $rootOf := "" }}{{ $likely := false -}}
            {{ range printf `topk(1, subject:kubevitals_alert_subject_position:max{binding=%q, cluster=%q, configuration=%q, controller=%q, finalizer=%q, group=%q, lease=%q, lock=%q, namespace=%q, phase=%q, resource=%q, source=%q, version=%q, webhook=%q, workload=%q, workload_kind=%q})` $labels.binding $labels.cluster $labels.configuration $labels.controller $labels.finalizer $labels.group $labels.lease $labels.lock $labels.namespace $labels.phase $labels.resource $labels.source $labels.version $labels.webhook $labels.workload $labels.workload_kind | query }}
            {{- $incident = .Labels.incident }}{{ $likely = eq .Labels.cause "likely" }}{{ if ne .Labels.cause "none" }}{{ $rootOf = $incident }}{{ end }}{{ end }}
            {{- $heldUp := printf `incident:kubevitals_incident_held_up_objects:max{cluster=%q, incident=%q}` $labels.cluster $incident | query }}
            {{- $root := printf `incident:kubevitals_incident_info:story{cluster=%q, incident=%q}` $labels.cluster $rootOf | query }}
            {{- $pod := "" }}{{ range $root }}{{ $pod = .Labels.failing_pod }}{{ end -}}
            {{ with $labels.cluster }}[{{ . }}] {{ end }}The {{ $labels.phase }} webhook {{ reReplaceAll $unsafe "_" $labels.webhook }} is unavailable. {{ if eq $labels.phase "conversion" }}Its objects cannot be read or written in other versions, which stalls informers and deletions.
            {{- else if or $failsClosed $workloads }}Any request that it intercepts will be refused.
            {{- else }}Any request that it intercepts will pass unchecked.{{ end }}
            {{- if $configured }}
            Configured in: {{ range $i, $_ := sortByLabel "configuration" $configured }}{{ if $i }}, {{ end }}{{ reReplaceAll $unsafe "_" .Labels.configuration }}{{ if .Labels.service_name }} (Service {{ reReplaceAll $unsafe "_" .Labels.service_namespace }}/{{ reReplaceAll $unsafe "_" .Labels.service_name }}){{ end }}{{ end }}.{{ end }}
            {{- if $problems }}
            Problem: {{ range $i, $_ := sortByLabel "reason" $problems }}{{ if $i }}, {{ end }}{{ .Labels.reason }}{{ end }}.{{ end }}
            {{- if $errors }}
            Failed calls in 5m: {{ range $i, $_ := sortByLabel "outcome" $errors }}{{ if $i }}, {{ end }}{{ printf "%.0f" .Value }} {{ .Labels.outcome }}{{ end }}.{{ end }}
            {{- if $workloads }}
            Workloads that cannot create pods: {{ range $i, $_ := sortByLabel "namespace" $workloads }}{{ if $i }}, {{ end }}{{ printf "%.0f" .Value }} in {{ reReplaceAll $unsafe "_" .Labels.namespace }}{{ end }}.{{ end }}
            {{- range $root }}
            {{ if $likely }}Likely root cause: {{ else }}Root cause: {{ end }}{{ reReplaceAll `[^\w .,:@/-]` "_" .Labels.story }}.{{ end }}
            {{- if $heldUp }}
            Holds up: {{ range $i, $_ := sortByLabel "effect" $heldUp }}{{ if $i }}; {{ end }}{{ $name := reReplaceAll $unsafe "_" .Labels.name }}{{ $type := reReplaceAll $unsafe "_" .Labels.api_resource }}{{ if eq .Labels.effect "deletion" }}{{ if $name }}{{ $type }} {{ $name }}{{ else }}{{ printf "%.0f" .Value }} {{ $type }}{{ end }} in deletion
            {{- else if eq .Labels.effect "informer" }}informers for {{ $type }}
            {{- else }}{{ if not $name }}{{ printf "%.0f" .Value }} {{ end }}{{ if eq .Labels.effect "api_group" }}API group
            {{- else if eq .Labels.effect "lock" }}leader lock
            {{- else }}{{ .Labels.effect }}{{ end }}{{ if $name }} {{ $name }}{{ else }}{{ if gt .Value 1.0 }}s{{ end }}{{ end }}{{ end }}{{ end }}.{{ end }}
            Next: {{ if $pod }}{{ range $root }}kubectl describe pod {{ reReplaceAll $unsafe "_" .Labels.failing_pod }} -n {{ reReplaceAll $unsafe "_" .Labels.namespace }}{{ end }}
            {{- else }}{{ if $misconfigured }}{{ range $misconfigured }}kubectl get {{ if eq $labels.phase "conversion" }}crd{{ else }}{{ $labels.phase }}webhookconfigurations{{ end }} {{ reReplaceAll $unsafe "_" .Labels.configuration }} -o yaml{{ end }}
            {{- else if $backend }}{{ range $backend }}kubectl -n {{ reReplaceAll $unsafe "_" .Labels.service_namespace }} get pods,endpointslices -o wide{{ end }}
            {{- else }}kubectl get {{ if eq $labels.phase "conversion" }}crd{{ else }}{{ $labels.phase }}webhookconfigurations{{ end }}{{ range $configured }} {{ reReplaceAll $unsafe "_" .Labels.configuration }}{{ end }} -o yaml{{ end }}{{ end }}
          dashboard_url: '@@text:grafanaURL@@/d/kube-vitals-webhooks{{ with $labels.cluster }}?var-cluster={{ urlquery . }}{{ end }}'
          incident_url: '{{ $incident := "" }}{{ $rootOf := "" }}{{ $likely := false -}}

            {{ range printf `topk(1, subject:kubevitals_alert_subject_position:max{binding=%q, cluster=%q, configuration=%q, controller=%q, finalizer=%q, group=%q, lease=%q, lock=%q, namespace=%q, phase=%q,
            resource=%q, source=%q, version=%q, webhook=%q, workload=%q, workload_kind=%q})` $labels.binding $labels.cluster $labels.configuration $labels.controller $labels.finalizer $labels.group $labels.lease
            $labels.lock $labels.namespace $labels.phase $labels.resource $labels.source $labels.version $labels.webhook $labels.workload $labels.workload_kind | query }}

            {{- $incident = .Labels.incident }}{{ $likely = eq .Labels.cause "likely" }}{{ if ne .Labels.cause "none" }}{{ $rootOf = $incident }}{{ end }}{{ end }}@@text:exporterURL@@/{{ with $incident
            }}incidents/{{ urlquery . | reReplaceAll "%2F" "/" | reReplaceAll "[+]" "%20" }}{{ end }}'
          runbook_url: '@@text:runbooksURL@@#kubevitalswebhookunavailable'
      - alert: KubeVitalsWebhookBypassed
        expr: |-
          (
            (
              sum by (cluster, webhook, phase) (
                webhook:kubevitals_webhook_call_errors:increase5m{phase!="conversion", outcome=~"bypassed|cancelled"}
              )
              /
              webhook:kubevitals_webhook_calls:increase5m
            ) > @@number:WebhookBypassed.errorShare@@
            and
            sum by (cluster, webhook, phase) (
              webhook:kubevitals_webhook_call_errors:increase5m{phase!="conversion", outcome=~"bypassed|cancelled"}
            ) >= @@number:WebhookBypassed.minErrors@@
            and
            sum by (cluster, webhook, phase) (
              webhook:kubevitals_webhook_call_errors:increase3m5s{phase!="conversion", outcome=~"bypassed|cancelled"}
            ) > 0
          )
          unless on (cluster, webhook, phase)
          (
            (
              webhook:kubevitals_webhook_info:max{failure_policy="Fail"}
              or
              webhook:kubevitals_webhook_call_errors:increase5m{outcome="blocked"} > 0
            )
            unless on (cluster, webhook, phase)
            webhook:kubevitals_webhook_call_errors:increase5m{outcome="bypassed"} > 0
          )
        for: '@@text:WebhookBypassed.for@@'
        keep_firing_for: '@@text:WebhookBypassed.keepFiringFor@@'
        labels:
          severity: '@@text:WebhookBypassed.severity@@'
        annotations:
          summary: A fail-open webhook keeps failing or hanging.
          description: |-
            {{ $backend := printf `topk(1, webhook:kubevitals_webhook_info:max{cluster=%q, phase=%q, webhook=%q, service_name!=""})` $labels.cluster $labels.phase $labels.webhook | query -}}
            {{ $configured := printf `webhook:kubevitals_webhook_info:max{cluster=%q, phase=%q, webhook=%q}` $labels.cluster $labels.phase $labels.webhook | query -}}
            {{ $errors := printf `round(webhook:kubevitals_webhook_call_errors:increase5m{cluster=%q, phase=%q, webhook=%q}) > 0` $labels.cluster $labels.phase $labels.webhook | query -}}
            {{ $misconfigured := printf `topk(1, webhook:kubevitals_webhook_problem:max{cluster=%q, phase=%q, webhook=%q, reason!="no_endpoints"})` $labels.cluster $labels.phase $labels.webhook | query -}}
            {{ $problems := printf `max by (reason) (webhook:kubevitals_webhook_problem:max{cluster=%q, phase=%q, webhook=%q})` $labels.cluster $labels.phase $labels.webhook | query -}}
            {{ $unsafe := `^-|[^\w.:@/-]` -}}
            {{ $workloads := printf `topk(5, webhook:kubevitals_webhook_blocked_workloads:max{cluster=%q, phase=%q, webhook=%q})` $labels.cluster $labels.phase $labels.webhook | query -}}
            {{ $incident := "" }}{{ $rootOf := "" }}{{ $likely := false -}}
            {{ range printf `topk(1, subject:kubevitals_alert_subject_position:max{binding=%q, cluster=%q, configuration=%q, controller=%q, finalizer=%q, group=%q, lease=%q, lock=%q, namespace=%q, phase=%q, resource=%q, source=%q, version=%q, webhook=%q, workload=%q, workload_kind=%q})` $labels.binding $labels.cluster $labels.configuration $labels.controller $labels.finalizer $labels.group $labels.lease $labels.lock $labels.namespace $labels.phase $labels.resource $labels.source $labels.version $labels.webhook $labels.workload $labels.workload_kind | query }}
            {{- $incident = .Labels.incident }}{{ $likely = eq .Labels.cause "likely" }}{{ if ne .Labels.cause "none" }}{{ $rootOf = $incident }}{{ end }}{{ end }}
            {{- $heldUp := printf `incident:kubevitals_incident_held_up_objects:max{cluster=%q, incident=%q}` $labels.cluster $incident | query }}
            {{- $root := printf `incident:kubevitals_incident_info:story{cluster=%q, incident=%q}` $labels.cluster $rootOf | query }}
            {{- $pod := "" }}{{ range $root }}{{ $pod = .Labels.failing_pod }}{{ end -}}
            {{ with $labels.cluster }}[{{ . }}] {{ end }}The {{ $labels.phase }} webhook {{ reReplaceAll $unsafe "_" $labels.webhook }} fails {{ humanizePercentage $value }} of its calls. Requests pass without it (bypassed), or wait until their client gives up (cancelled).
            {{- if $configured }}
            Configured in: {{ range $i, $_ := sortByLabel "configuration" $configured }}{{ if $i }}, {{ end }}{{ reReplaceAll $unsafe "_" .Labels.configuration }}{{ if .Labels.service_name }} (Service {{ reReplaceAll $unsafe "_" .Labels.service_namespace }}/{{ reReplaceAll $unsafe "_" .Labels.service_name }}){{ end }}{{ end }}.{{ end }}
            {{- if $problems }}
            Problem: {{ range $i, $_ := sortByLabel "reason" $problems }}{{ if $i }}, {{ end }}{{ .Labels.reason }}{{ end }}.{{ end }}
            {{- if $errors }}
            Failed calls in 5m: {{ range $i, $_ := sortByLabel "outcome" $errors }}{{ if $i }}, {{ end }}{{ printf "%.0f" .Value }} {{ .Labels.outcome }}{{ end }}.{{ end }}
            {{- if $workloads }}
            Workloads that cannot create pods: {{ range $i, $_ := sortByLabel "namespace" $workloads }}{{ if $i }}, {{ end }}{{ printf "%.0f" .Value }} in {{ reReplaceAll $unsafe "_" .Labels.namespace }}{{ end }}.{{ end }}
            {{- range $root }}
            {{ if $likely }}Likely root cause: {{ else }}Root cause: {{ end }}{{ reReplaceAll `[^\w .,:@/-]` "_" .Labels.story }}.{{ end }}
            {{- if $heldUp }}
            Holds up: {{ range $i, $_ := sortByLabel "effect" $heldUp }}{{ if $i }}; {{ end }}{{ $name := reReplaceAll $unsafe "_" .Labels.name }}{{ $type := reReplaceAll $unsafe "_" .Labels.api_resource }}{{ if eq .Labels.effect "deletion" }}{{ if $name }}{{ $type }} {{ $name }}{{ else }}{{ printf "%.0f" .Value }} {{ $type }}{{ end }} in deletion
            {{- else if eq .Labels.effect "informer" }}informers for {{ $type }}
            {{- else }}{{ if not $name }}{{ printf "%.0f" .Value }} {{ end }}{{ if eq .Labels.effect "api_group" }}API group
            {{- else if eq .Labels.effect "lock" }}leader lock
            {{- else }}{{ .Labels.effect }}{{ end }}{{ if $name }} {{ $name }}{{ else }}{{ if gt .Value 1.0 }}s{{ end }}{{ end }}{{ end }}{{ end }}.{{ end }}
            Next: {{ if $pod }}{{ range $root }}kubectl describe pod {{ reReplaceAll $unsafe "_" .Labels.failing_pod }} -n {{ reReplaceAll $unsafe "_" .Labels.namespace }}{{ end }}
            {{- else }}{{ if $misconfigured }}{{ range $misconfigured }}kubectl get {{ if eq $labels.phase "conversion" }}crd{{ else }}{{ $labels.phase }}webhookconfigurations{{ end }} {{ reReplaceAll $unsafe "_" .Labels.configuration }} -o yaml{{ end }}
            {{- else if $backend }}{{ range $backend }}kubectl -n {{ reReplaceAll $unsafe "_" .Labels.service_namespace }} get pods,endpointslices -o wide{{ end }}
            {{- else }}kubectl get {{ if eq $labels.phase "conversion" }}crd{{ else }}{{ $labels.phase }}webhookconfigurations{{ end }}{{ range $configured }} {{ reReplaceAll $unsafe "_" .Labels.configuration }}{{ end }} -o yaml{{ end }}{{ end }}
          dashboard_url: '@@text:grafanaURL@@/d/kube-vitals-webhooks{{ with $labels.cluster }}?var-cluster={{ urlquery . }}{{ end }}'
          incident_url: '{{ $incident := "" }}{{ $rootOf := "" }}{{ $likely := false -}}

            {{ range printf `topk(1, subject:kubevitals_alert_subject_position:max{binding=%q, cluster=%q, configuration=%q, controller=%q, finalizer=%q, group=%q, lease=%q, lock=%q, namespace=%q, phase=%q,
            resource=%q, source=%q, version=%q, webhook=%q, workload=%q, workload_kind=%q})` $labels.binding $labels.cluster $labels.configuration $labels.controller $labels.finalizer $labels.group $labels.lease
            $labels.lock $labels.namespace $labels.phase $labels.resource $labels.source $labels.version $labels.webhook $labels.workload $labels.workload_kind | query }}

            {{- $incident = .Labels.incident }}{{ $likely = eq .Labels.cause "likely" }}{{ if ne .Labels.cause "none" }}{{ $rootOf = $incident }}{{ end }}{{ end }}@@text:exporterURL@@/{{ with $incident
            }}incidents/{{ urlquery . | reReplaceAll "%2F" "/" | reReplaceAll "[+]" "%20" }}{{ end }}'
          runbook_url: '@@text:runbooksURL@@#kubevitalswebhookbypassed'
      - alert: KubeVitalsWebhookErrorsIntermittent
        expr: |-
          (
            (
              sum_over_time(
                (sum by (cluster, webhook, phase) (webhook:kubevitals_webhook_call_errors:increase5m))[@@text:WebhookErrorsIntermittent.period@@:5m]
              )
              /
              sum_over_time(
                (webhook:kubevitals_webhook_calls:increase5m)[@@text:WebhookErrorsIntermittent.period@@:5m]
              )
            ) > @@number:WebhookErrorsIntermittent.errorShare@@
            and
            (
              count_over_time(
                (sum by (cluster, webhook, phase) (webhook:kubevitals_webhook_call_errors:increase5m) > 0)[@@text:WebhookErrorsIntermittent.period@@:5m]
              )
            ) >= @@number:WebhookErrorsIntermittent.minWindows@@
          )
          unless on (cluster, webhook, phase)
          max_over_time(ALERTS{alertname=~"KubeVitalsWebhook(Blocking|Unavailable|Bypassed)", alertstate="firing"}[@@text:WebhookErrorsIntermittent.period@@])
        for: '@@text:WebhookErrorsIntermittent.for@@'
        keep_firing_for: '@@text:WebhookErrorsIntermittent.keepFiringFor@@'
        labels:
          severity: '@@text:WebhookErrorsIntermittent.severity@@'
        annotations:
          summary: A share of a webhook's calls keeps failing.
          description: |-
            {{ $backend := printf `topk(1, webhook:kubevitals_webhook_info:max{cluster=%q, phase=%q, webhook=%q, service_name!=""})` $labels.cluster $labels.phase $labels.webhook | query -}}
            {{ $configured := printf `webhook:kubevitals_webhook_info:max{cluster=%q, phase=%q, webhook=%q}` $labels.cluster $labels.phase $labels.webhook | query -}}
            {{ $errors := printf `round(webhook:kubevitals_webhook_call_errors:increase5m{cluster=%q, phase=%q, webhook=%q}) > 0` $labels.cluster $labels.phase $labels.webhook | query -}}
            {{ $misconfigured := printf `topk(1, webhook:kubevitals_webhook_problem:max{cluster=%q, phase=%q, webhook=%q, reason!="no_endpoints"})` $labels.cluster $labels.phase $labels.webhook | query -}}
            {{ $problems := printf `max by (reason) (webhook:kubevitals_webhook_problem:max{cluster=%q, phase=%q, webhook=%q})` $labels.cluster $labels.phase $labels.webhook | query -}}
            {{ $unsafe := `^-|[^\w.:@/-]` -}}
            {{ $workloads := printf `topk(5, webhook:kubevitals_webhook_blocked_workloads:max{cluster=%q, phase=%q, webhook=%q})` $labels.cluster $labels.phase $labels.webhook | query -}}
            {{ $incident := "" }}{{ $rootOf := "" }}{{ $likely := false -}}
            {{ range printf `topk(1, subject:kubevitals_alert_subject_position:max{binding=%q, cluster=%q, configuration=%q, controller=%q, finalizer=%q, group=%q, lease=%q, lock=%q, namespace=%q, phase=%q, resource=%q, source=%q, version=%q, webhook=%q, workload=%q, workload_kind=%q})` $labels.binding $labels.cluster $labels.configuration $labels.controller $labels.finalizer $labels.group $labels.lease $labels.lock $labels.namespace $labels.phase $labels.resource $labels.source $labels.version $labels.webhook $labels.workload $labels.workload_kind | query }}
            {{- $incident = .Labels.incident }}{{ $likely = eq .Labels.cause "likely" }}{{ if ne .Labels.cause "none" }}{{ $rootOf = $incident }}{{ end }}{{ end }}
            {{- $heldUp := printf `incident:kubevitals_incident_held_up_objects:max{cluster=%q, incident=%q}` $labels.cluster $incident | query }}
            {{- $root := printf `incident:kubevitals_incident_info:story{cluster=%q, incident=%q}` $labels.cluster $rootOf | query }}
            {{- $pod := "" }}{{ range $root }}{{ $pod = .Labels.failing_pod }}{{ end -}}
            {{ with $labels.cluster }}[{{ . }}] {{ end }}The {{ $labels.phase }} webhook {{ reReplaceAll $unsafe "_" $labels.webhook }} failed {{ humanizePercentage $value }} of its calls over @@text:WebhookErrorsIntermittent.period@@, not counting denials. Now and then a request is refused, or passes unchecked.
            {{- if $configured }}
            Configured in: {{ range $i, $_ := sortByLabel "configuration" $configured }}{{ if $i }}, {{ end }}{{ reReplaceAll $unsafe "_" .Labels.configuration }}{{ if .Labels.service_name }} (Service {{ reReplaceAll $unsafe "_" .Labels.service_namespace }}/{{ reReplaceAll $unsafe "_" .Labels.service_name }}){{ end }}{{ end }}.{{ end }}
            {{- if $problems }}
            Problem: {{ range $i, $_ := sortByLabel "reason" $problems }}{{ if $i }}, {{ end }}{{ .Labels.reason }}{{ end }}.{{ end }}
            {{- if $errors }}
            Failed calls in 5m: {{ range $i, $_ := sortByLabel "outcome" $errors }}{{ if $i }}, {{ end }}{{ printf "%.0f" .Value }} {{ .Labels.outcome }}{{ end }}.{{ end }}
            {{- if $workloads }}
            Workloads that cannot create pods: {{ range $i, $_ := sortByLabel "namespace" $workloads }}{{ if $i }}, {{ end }}{{ printf "%.0f" .Value }} in {{ reReplaceAll $unsafe "_" .Labels.namespace }}{{ end }}.{{ end }}
            {{- range $root }}
            {{ if $likely }}Likely root cause: {{ else }}Root cause: {{ end }}{{ reReplaceAll `[^\w .,:@/-]` "_" .Labels.story }}.{{ end }}
            {{- if $heldUp }}
            Holds up: {{ range $i, $_ := sortByLabel "effect" $heldUp }}{{ if $i }}; {{ end }}{{ $name := reReplaceAll $unsafe "_" .Labels.name }}{{ $type := reReplaceAll $unsafe "_" .Labels.api_resource }}{{ if eq .Labels.effect "deletion" }}{{ if $name }}{{ $type }} {{ $name }}{{ else }}{{ printf "%.0f" .Value }} {{ $type }}{{ end }} in deletion
            {{- else if eq .Labels.effect "informer" }}informers for {{ $type }}
            {{- else }}{{ if not $name }}{{ printf "%.0f" .Value }} {{ end }}{{ if eq .Labels.effect "api_group" }}API group
            {{- else if eq .Labels.effect "lock" }}leader lock
            {{- else }}{{ .Labels.effect }}{{ end }}{{ if $name }} {{ $name }}{{ else }}{{ if gt .Value 1.0 }}s{{ end }}{{ end }}{{ end }}{{ end }}.{{ end }}
            Next: {{ if $pod }}{{ range $root }}kubectl describe pod {{ reReplaceAll $unsafe "_" .Labels.failing_pod }} -n {{ reReplaceAll $unsafe "_" .Labels.namespace }}{{ end }}
            {{- else }}{{ if $misconfigured }}{{ range $misconfigured }}kubectl get {{ if eq $labels.phase "conversion" }}crd{{ else }}{{ $labels.phase }}webhookconfigurations{{ end }} {{ reReplaceAll $unsafe "_" .Labels.configuration }} -o yaml{{ end }}
            {{- else if $backend }}{{ range $backend }}kubectl -n {{ reReplaceAll $unsafe "_" .Labels.service_namespace }} get pods,endpointslices -o wide{{ end }}
            {{- else }}kubectl get {{ if eq $labels.phase "conversion" }}crd{{ else }}{{ $labels.phase }}webhookconfigurations{{ end }}{{ range $configured }} {{ reReplaceAll $unsafe "_" .Labels.configuration }}{{ end }} -o yaml{{ end }}{{ end }}
          dashboard_url: '@@text:grafanaURL@@/d/kube-vitals-webhooks{{ with $labels.cluster }}?var-cluster={{ urlquery . }}{{ end }}'
          incident_url: '{{ $incident := "" }}{{ $rootOf := "" }}{{ $likely := false -}}

            {{ range printf `topk(1, subject:kubevitals_alert_subject_position:max{binding=%q, cluster=%q, configuration=%q, controller=%q, finalizer=%q, group=%q, lease=%q, lock=%q, namespace=%q, phase=%q,
            resource=%q, source=%q, version=%q, webhook=%q, workload=%q, workload_kind=%q})` $labels.binding $labels.cluster $labels.configuration $labels.controller $labels.finalizer $labels.group $labels.lease
            $labels.lock $labels.namespace $labels.phase $labels.resource $labels.source $labels.version $labels.webhook $labels.workload $labels.workload_kind | query }}

            {{- $incident = .Labels.incident }}{{ $likely = eq .Labels.cause "likely" }}{{ if ne .Labels.cause "none" }}{{ $rootOf = $incident }}{{ end }}{{ end }}@@text:exporterURL@@/{{ with $incident
            }}incidents/{{ urlquery . | reReplaceAll "%2F" "/" | reReplaceAll "[+]" "%20" }}{{ end }}'
          runbook_url: '@@text:runbooksURL@@#kubevitalswebhookerrorsintermittent'
      - alert: KubeVitalsWebhookSlow
        expr: |-
          webhook:kubevitals_webhook_timeout_used_ratio:max > @@number:WebhookSlow.timeoutShare@@
          and
          webhook:kubevitals_webhook_calls:increase5m >= @@number:WebhookSlow.minCalls@@
        for: '@@text:WebhookSlow.for@@'
        keep_firing_for: '@@text:WebhookSlow.keepFiringFor@@'
        labels:
          severity: '@@text:WebhookSlow.severity@@'
        annotations:
          summary: A webhook's calls come close to its time-out.
          description: |-
            {{ $backend := printf `topk(1, webhook:kubevitals_webhook_info:max{cluster=%q, phase=%q, webhook=%q, service_name!=""})` $labels.cluster $labels.phase $labels.webhook | query -}}
            {{ $configured := printf `webhook:kubevitals_webhook_info:max{cluster=%q, phase=%q, webhook=%q}` $labels.cluster $labels.phase $labels.webhook | query -}}
            {{ $errors := printf `round(webhook:kubevitals_webhook_call_errors:increase5m{cluster=%q, phase=%q, webhook=%q}) > 0` $labels.cluster $labels.phase $labels.webhook | query -}}
            {{ $misconfigured := printf `topk(1, webhook:kubevitals_webhook_problem:max{cluster=%q, phase=%q, webhook=%q, reason!="no_endpoints"})` $labels.cluster $labels.phase $labels.webhook | query -}}
            {{ $problems := printf `max by (reason) (webhook:kubevitals_webhook_problem:max{cluster=%q, phase=%q, webhook=%q})` $labels.cluster $labels.phase $labels.webhook | query -}}
            {{ $unsafe := `^-|[^\w.:@/-]` -}}
            {{ $workloads := printf `topk(5, webhook:kubevitals_webhook_blocked_workloads:max{cluster=%q, phase=%q, webhook=%q})` $labels.cluster $labels.phase $labels.webhook | query -}}
            {{ $incident := "" }}{{ $rootOf := "" }}{{ $likely := false -}}
            {{ range printf `topk(1, subject:kubevitals_alert_subject_position:max{binding=%q, cluster=%q, configuration=%q, controller=%q, finalizer=%q, group=%q, lease=%q, lock=%q, namespace=%q, phase=%q, resource=%q, source=%q, version=%q, webhook=%q, workload=%q, workload_kind=%q})` $labels.binding $labels.cluster $labels.configuration $labels.controller $labels.finalizer $labels.group $labels.lease $labels.lock $labels.namespace $labels.phase $labels.resource $labels.source $labels.version $labels.webhook $labels.workload $labels.workload_kind | query }}
            {{- $incident = .Labels.incident }}{{ $likely = eq .Labels.cause "likely" }}{{ if ne .Labels.cause "none" }}{{ $rootOf = $incident }}{{ end }}{{ end }}
            {{- $heldUp := printf `incident:kubevitals_incident_held_up_objects:max{cluster=%q, incident=%q}` $labels.cluster $incident | query }}
            {{- $root := printf `incident:kubevitals_incident_info:story{cluster=%q, incident=%q}` $labels.cluster $rootOf | query }}
            {{- $pod := "" }}{{ range $root }}{{ $pod = .Labels.failing_pod }}{{ end -}}
            {{ with $labels.cluster }}[{{ . }}] {{ end }}The {{ $labels.phase }} webhook {{ reReplaceAll $unsafe "_" $labels.webhook }} takes {{ humanizePercentage $value }} of its time-out to answer. Every request that it intercepts waits that long, and a little more load will make its calls fail.
            {{- if $configured }}
            Configured in: {{ range $i, $_ := sortByLabel "configuration" $configured }}{{ if $i }}, {{ end }}{{ reReplaceAll $unsafe "_" .Labels.configuration }}{{ if .Labels.service_name }} (Service {{ reReplaceAll $unsafe "_" .Labels.service_namespace }}/{{ reReplaceAll $unsafe "_" .Labels.service_name }}){{ end }}{{ end }}.{{ end }}
            {{- if $problems }}
            Problem: {{ range $i, $_ := sortByLabel "reason" $problems }}{{ if $i }}, {{ end }}{{ .Labels.reason }}{{ end }}.{{ end }}
            {{- if $errors }}
            Failed calls in 5m: {{ range $i, $_ := sortByLabel "outcome" $errors }}{{ if $i }}, {{ end }}{{ printf "%.0f" .Value }} {{ .Labels.outcome }}{{ end }}.{{ end }}
            {{- if $workloads }}
            Workloads that cannot create pods: {{ range $i, $_ := sortByLabel "namespace" $workloads }}{{ if $i }}, {{ end }}{{ printf "%.0f" .Value }} in {{ reReplaceAll $unsafe "_" .Labels.namespace }}{{ end }}.{{ end }}
            {{- range $root }}
            {{ if $likely }}Likely root cause: {{ else }}Root cause: {{ end }}{{ reReplaceAll `[^\w .,:@/-]` "_" .Labels.story }}.{{ end }}
            {{- if $heldUp }}
            Holds up: {{ range $i, $_ := sortByLabel "effect" $heldUp }}{{ if $i }}; {{ end }}{{ $name := reReplaceAll $unsafe "_" .Labels.name }}{{ $type := reReplaceAll $unsafe "_" .Labels.api_resource }}{{ if eq .Labels.effect "deletion" }}{{ if $name }}{{ $type }} {{ $name }}{{ else }}{{ printf "%.0f" .Value }} {{ $type }}{{ end }} in deletion
            {{- else if eq .Labels.effect "informer" }}informers for {{ $type }}
            {{- else }}{{ if not $name }}{{ printf "%.0f" .Value }} {{ end }}{{ if eq .Labels.effect "api_group" }}API group
            {{- else if eq .Labels.effect "lock" }}leader lock
            {{- else }}{{ .Labels.effect }}{{ end }}{{ if $name }} {{ $name }}{{ else }}{{ if gt .Value 1.0 }}s{{ end }}{{ end }}{{ end }}{{ end }}.{{ end }}
            Next: {{ if $pod }}{{ range $root }}kubectl describe pod {{ reReplaceAll $unsafe "_" .Labels.failing_pod }} -n {{ reReplaceAll $unsafe "_" .Labels.namespace }}{{ end }}
            {{- else }}{{ if $misconfigured }}{{ range $misconfigured }}kubectl get {{ if eq $labels.phase "conversion" }}crd{{ else }}{{ $labels.phase }}webhookconfigurations{{ end }} {{ reReplaceAll $unsafe "_" .Labels.configuration }} -o yaml{{ end }}
            {{- else if $backend }}{{ range $backend }}kubectl -n {{ reReplaceAll $unsafe "_" .Labels.service_namespace }} get pods,endpointslices -o wide{{ end }}
            {{- else }}kubectl get {{ if eq $labels.phase "conversion" }}crd{{ else }}{{ $labels.phase }}webhookconfigurations{{ end }}{{ range $configured }} {{ reReplaceAll $unsafe "_" .Labels.configuration }}{{ end }} -o yaml{{ end }}{{ end }}
          dashboard_url: '@@text:grafanaURL@@/d/kube-vitals-webhooks{{ with $labels.cluster }}?var-cluster={{ urlquery . }}{{ end }}'
          incident_url: '{{ $incident := "" }}{{ $rootOf := "" }}{{ $likely := false -}}

            {{ range printf `topk(1, subject:kubevitals_alert_subject_position:max{binding=%q, cluster=%q, configuration=%q, controller=%q, finalizer=%q, group=%q, lease=%q, lock=%q, namespace=%q, phase=%q,
            resource=%q, source=%q, version=%q, webhook=%q, workload=%q, workload_kind=%q})` $labels.binding $labels.cluster $labels.configuration $labels.controller $labels.finalizer $labels.group $labels.lease
            $labels.lock $labels.namespace $labels.phase $labels.resource $labels.source $labels.version $labels.webhook $labels.workload $labels.workload_kind | query }}

            {{- $incident = .Labels.incident }}{{ $likely = eq .Labels.cause "likely" }}{{ if ne .Labels.cause "none" }}{{ $rootOf = $incident }}{{ end }}{{ end }}@@text:exporterURL@@/{{ with $incident
            }}incidents/{{ urlquery . | reReplaceAll "%2F" "/" | reReplaceAll "[+]" "%20" }}{{ end }}'
          runbook_url: '@@text:runbooksURL@@#kubevitalswebhookslow'
      - alert: KubeVitalsPolicyBroken
        expr: |-
          max by (cluster, binding, phase) (binding:kubevitals_policy_problem:max == 1)
        for: '@@text:PolicyBroken.for@@'
        keep_firing_for: '@@text:PolicyBroken.keepFiringFor@@'
        labels:
          severity: '@@text:PolicyBroken.severity@@'
        annotations:
          summary: An admission policy cannot be evaluated.
          description: |-
            {{ $problem := printf `topk(1, binding:kubevitals_policy_problem:max{binding=%q, cluster=%q, phase=%q})` $labels.binding $labels.cluster $labels.phase | query -}}
            {{ $unsafe := `^-|[^\w.:@/-]` -}}
            {{ $workloads := printf `topk(5, binding:kubevitals_policy_blocked_workloads:max{binding=%q, cluster=%q, phase=%q})` $labels.binding $labels.cluster $labels.phase | query -}}
            {{ $incident := "" }}{{ $rootOf := "" }}{{ $likely := false -}}
            {{ range printf `topk(1, subject:kubevitals_alert_subject_position:max{binding=%q, cluster=%q, configuration=%q, controller=%q, finalizer=%q, group=%q, lease=%q, lock=%q, namespace=%q, phase=%q, resource=%q, source=%q, version=%q, webhook=%q, workload=%q, workload_kind=%q})` $labels.binding $labels.cluster $labels.configuration $labels.controller $labels.finalizer $labels.group $labels.lease $labels.lock $labels.namespace $labels.phase $labels.resource $labels.source $labels.version $labels.webhook $labels.workload $labels.workload_kind | query }}
            {{- $incident = .Labels.incident }}{{ $likely = eq .Labels.cause "likely" }}{{ if ne .Labels.cause "none" }}{{ $rootOf = $incident }}{{ end }}{{ end }}
            {{- $heldUp := printf `incident:kubevitals_incident_held_up_objects:max{cluster=%q, incident=%q}` $labels.cluster $incident | query }}
            {{- $root := printf `incident:kubevitals_incident_info:story{cluster=%q, incident=%q}` $labels.cluster $rootOf | query }}
            {{- $pod := "" }}{{ range $root }}{{ $pod = .Labels.failing_pod }}{{ end -}}
            {{ with $labels.cluster }}[{{ . }}] {{ end }}The {{ $labels.phase }} admission policy{{ range $problem }} {{ reReplaceAll $unsafe "_" .Labels.policy }}{{ end }}, bound by {{ reReplaceAll $unsafe "_" $labels.binding }}, cannot be evaluated{{ range $problem }}: {{ .Labels.reason }}{{ end }}. The requests that it matches are refused, or pass unchecked.
            {{- if $workloads }}
            Workloads that cannot create pods: {{ range $i, $_ := sortByLabel "namespace" $workloads }}{{ if $i }}, {{ end }}{{ printf "%.0f" .Value }} in {{ reReplaceAll $unsafe "_" .Labels.namespace }}{{ end }}.{{ end }}
            {{- range $root }}
            {{ if $likely }}Likely root cause: {{ else }}Root cause: {{ end }}{{ reReplaceAll `[^\w .,:@/-]` "_" .Labels.story }}.{{ end }}
            {{- if $heldUp }}
            Holds up: {{ range $i, $_ := sortByLabel "effect" $heldUp }}{{ if $i }}; {{ end }}{{ $name := reReplaceAll $unsafe "_" .Labels.name }}{{ $type := reReplaceAll $unsafe "_" .Labels.api_resource }}{{ if eq .Labels.effect "deletion" }}{{ if $name }}{{ $type }} {{ $name }}{{ else }}{{ printf "%.0f" .Value }} {{ $type }}{{ end }} in deletion
            {{- else if eq .Labels.effect "informer" }}informers for {{ $type }}
            {{- else }}{{ if not $name }}{{ printf "%.0f" .Value }} {{ end }}{{ if eq .Labels.effect "api_group" }}API group
            {{- else if eq .Labels.effect "lock" }}leader lock
            {{- else }}{{ .Labels.effect }}{{ end }}{{ if $name }} {{ $name }}{{ else }}{{ if gt .Value 1.0 }}s{{ end }}{{ end }}{{ end }}{{ end }}.{{ end }}
            Next: {{ if $pod }}{{ range $root }}kubectl describe pod {{ reReplaceAll $unsafe "_" .Labels.failing_pod }} -n {{ reReplaceAll $unsafe "_" .Labels.namespace }}{{ end }}
            {{- else }}kubectl get {{ $labels.phase }}admissionpolicybindings {{ reReplaceAll $unsafe "_" $labels.binding }} -o yaml{{ end }}
          dashboard_url: '@@text:grafanaURL@@/d/kube-vitals-webhooks{{ with $labels.cluster }}?var-cluster={{ urlquery . }}{{ end }}'
          incident_url: '{{ $incident := "" }}{{ $rootOf := "" }}{{ $likely := false -}}

            {{ range printf `topk(1, subject:kubevitals_alert_subject_position:max{binding=%q, cluster=%q, configuration=%q, controller=%q, finalizer=%q, group=%q, lease=%q, lock=%q, namespace=%q, phase=%q,
            resource=%q, source=%q, version=%q, webhook=%q, workload=%q, workload_kind=%q})` $labels.binding $labels.cluster $labels.configuration $labels.controller $labels.finalizer $labels.group $labels.lease
            $labels.lock $labels.namespace $labels.phase $labels.resource $labels.source $labels.version $labels.webhook $labels.workload $labels.workload_kind | query }}

            {{- $incident = .Labels.incident }}{{ $likely = eq .Labels.cause "likely" }}{{ if ne .Labels.cause "none" }}{{ $rootOf = $incident }}{{ end }}{{ end }}@@text:exporterURL@@/{{ with $incident
            }}incidents/{{ urlquery . | reReplaceAll "%2F" "/" | reReplaceAll "[+]" "%20" }}{{ end }}'
          runbook_url: '@@text:runbooksURL@@#kubevitalspolicybroken'
      - alert: KubeVitalsWebhookCAExpiring
        expr: |-
          (
            (
              (
                webhook:kubevitals_webhook_ca_expiry_timestamp_seconds:max
                <
                (time() + @@seconds:WebhookCAExpiring.within@@)
              )
              unless
              (
                (
                  webhook:kubevitals_webhook_ca_lifetime_seconds:max
                  <=
                  (2 * @@seconds:WebhookCAExpiring.within@@)
                )
                or
                (
                  (
                    webhook:kubevitals_webhook_ca_expiry_timestamp_seconds:max
                    >
                    min_over_time(
                      (webhook:kubevitals_webhook_ca_expiry_timestamp_seconds:max)[@@text:WebhookCAExpiring.within@@:1h]
                    )
                  )
                  unless
                  webhook:kubevitals_webhook_ca_lifetime_seconds:max
                )
              )
            )
            or
            (
              webhook:kubevitals_webhook_ca_expiry_timestamp_seconds:max
              <
              (time() + @@seconds:WebhookCAExpiring.withinIfRotating@@)
            )
          )
          unless
          (
            (
              webhook:kubevitals_webhook_ca_expiry_timestamp_seconds:max
              -
              time()
            )
            >=
            (
              webhook:kubevitals_webhook_ca_lifetime_seconds:max * @@number:WebhookCAExpiring.lifetimeShare@@
            )
          )
        for: '@@text:WebhookCAExpiring.for@@'
        keep_firing_for: '@@text:WebhookCAExpiring.keepFiringFor@@'
        labels:
          severity: '@@text:WebhookCAExpiring.severity@@'
        annotations:
          summary: A webhook's CA bundle is about to expire.
          description: |-
            {{ $unsafe := `^-|[^\w.:@/-]` -}}
            {{ $incident := "" }}{{ $rootOf := "" }}{{ $likely := false -}}
            {{ range printf `topk(1, subject:kubevitals_alert_subject_position:max{binding=%q, cluster=%q, configuration=%q, controller=%q, finalizer=%q, group=%q, lease=%q, lock=%q, namespace=%q, phase=%q, resource=%q, source=%q, version=%q, webhook=%q, workload=%q, workload_kind=%q})` $labels.binding $labels.cluster $labels.configuration $labels.controller $labels.finalizer $labels.group $labels.lease $labels.lock $labels.namespace $labels.phase $labels.resource $labels.source $labels.version $labels.webhook $labels.workload $labels.workload_kind | query }}
            {{- $incident = .Labels.incident }}{{ $likely = eq .Labels.cause "likely" }}{{ if ne .Labels.cause "none" }}{{ $rootOf = $incident }}{{ end }}{{ end }}
            {{- $heldUp := printf `incident:kubevitals_incident_held_up_objects:max{cluster=%q, incident=%q}` $labels.cluster $incident | query }}
            {{- $root := printf `incident:kubevitals_incident_info:story{cluster=%q, incident=%q}` $labels.cluster $rootOf | query }}
            {{- $pod := "" }}{{ range $root }}{{ $pod = .Labels.failing_pod }}{{ end -}}
            {{ with $labels.cluster }}[{{ . }}] {{ end }}The {{ $labels.phase }} webhook {{ reReplaceAll $unsafe "_" $labels.webhook }} in {{ reReplaceAll $unsafe "_" $labels.configuration }} has no CA that is valid after {{ humanizeTimestamp $value }}. From then on, every call to it fails.
            {{- range $root }}
            {{ if $likely }}Likely root cause: {{ else }}Root cause: {{ end }}{{ reReplaceAll `[^\w .,:@/-]` "_" .Labels.story }}.{{ end }}
            {{- if $heldUp }}
            Holds up: {{ range $i, $_ := sortByLabel "effect" $heldUp }}{{ if $i }}; {{ end }}{{ $name := reReplaceAll $unsafe "_" .Labels.name }}{{ $type := reReplaceAll $unsafe "_" .Labels.api_resource }}{{ if eq .Labels.effect "deletion" }}{{ if $name }}{{ $type }} {{ $name }}{{ else }}{{ printf "%.0f" .Value }} {{ $type }}{{ end }} in deletion
            {{- else if eq .Labels.effect "informer" }}informers for {{ $type }}
            {{- else }}{{ if not $name }}{{ printf "%.0f" .Value }} {{ end }}{{ if eq .Labels.effect "api_group" }}API group
            {{- else if eq .Labels.effect "lock" }}leader lock
            {{- else }}{{ .Labels.effect }}{{ end }}{{ if $name }} {{ $name }}{{ else }}{{ if gt .Value 1.0 }}s{{ end }}{{ end }}{{ end }}{{ end }}.{{ end }}
            Next: {{ if $pod }}{{ range $root }}kubectl describe pod {{ reReplaceAll $unsafe "_" .Labels.failing_pod }} -n {{ reReplaceAll $unsafe "_" .Labels.namespace }}{{ end }}
            {{- else }}kubectl get {{ if eq $labels.phase "conversion" }}crd{{ else }}{{ $labels.phase }}webhookconfigurations{{ end }} {{ reReplaceAll $unsafe "_" $labels.configuration }} -o yaml{{ end }}
          dashboard_url: '@@text:grafanaURL@@/d/kube-vitals-webhooks{{ with $labels.cluster }}?var-cluster={{ urlquery . }}{{ end }}'
          incident_url: '{{ $incident := "" }}{{ $rootOf := "" }}{{ $likely := false -}}

            {{ range printf `topk(1, subject:kubevitals_alert_subject_position:max{binding=%q, cluster=%q, configuration=%q, controller=%q, finalizer=%q, group=%q, lease=%q, lock=%q, namespace=%q, phase=%q,
            resource=%q, source=%q, version=%q, webhook=%q, workload=%q, workload_kind=%q})` $labels.binding $labels.cluster $labels.configuration $labels.controller $labels.finalizer $labels.group $labels.lease
            $labels.lock $labels.namespace $labels.phase $labels.resource $labels.source $labels.version $labels.webhook $labels.workload $labels.workload_kind | query }}

            {{- $incident = .Labels.incident }}{{ $likely = eq .Labels.cause "likely" }}{{ if ne .Labels.cause "none" }}{{ $rootOf = $incident }}{{ end }}{{ end }}@@text:exporterURL@@/{{ with $incident
            }}incidents/{{ urlquery . | reReplaceAll "%2F" "/" | reReplaceAll "[+]" "%20" }}{{ end }}'
          runbook_url: '@@text:runbooksURL@@#kubevitalswebhookcaexpiring'
  - name: kube-vitals-incidents
    rules:
      - record: alert:kubevitals_firing:since
        expr: |-
          (
            alert:kubevitals_firing:since
            and
            max by (cluster, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer, alertname, severity) (
              ALERTS{alertstate="firing", alertname=~"KubeVitals(APIGroupUnavailable|ControllerDown|ControllerForbidden|ControllerMemoryTight|ControllerStalled|FinalizerStuck|InformerNotSyncing|InformerSyncSlow|LeaderFlapping|LeaseExpired|LeaseRenewSlow|LockHeldByDeadPod|NamespaceStuck|PolicyBroken|RequiredLeaseUnheld|ResourceLarge|TypesNotCovered|WebhookBlocking|WebhookBypassed|WebhookCAExpiring|WebhookErrorsIntermittent|WebhookSlow|WebhookUnavailable)"}
            )
          )
          or
          max by (cluster, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer, alertname, severity) (
            ALERTS{alertstate="firing", alertname=~"KubeVitals(APIGroupUnavailable|ControllerDown|ControllerForbidden|ControllerMemoryTight|ControllerStalled|FinalizerStuck|InformerNotSyncing|InformerSyncSlow|LeaderFlapping|LeaseExpired|LeaseRenewSlow|LockHeldByDeadPod|NamespaceStuck|PolicyBroken|RequiredLeaseUnheld|ResourceLarge|TypesNotCovered|WebhookBlocking|WebhookBypassed|WebhookCAExpiring|WebhookErrorsIntermittent|WebhookSlow|WebhookUnavailable)"}
          ) * time()
      - record: alert:kubevitals_incident:standing
        expr: |-
          (
            max by (cluster, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer, alertname, severity) (
              ALERTS{alertname=~"KubeVitals(APIGroupUnavailable|ControllerDown|ControllerForbidden|ControllerMemoryTight|ControllerStalled|FinalizerStuck|InformerNotSyncing|InformerSyncSlow|LeaderFlapping|LeaseExpired|LeaseRenewSlow|LockHeldByDeadPod|NamespaceStuck|PolicyBroken|RequiredLeaseUnheld|ResourceLarge|TypesNotCovered|WebhookBlocking|WebhookBypassed|WebhookCAExpiring|WebhookErrorsIntermittent|WebhookSlow|WebhookUnavailable)", severity="critical"}
            ) * 0
            or
            max by (cluster, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer, alertname, severity) (
              ALERTS{alertname=~"KubeVitals(APIGroupUnavailable|ControllerDown|ControllerForbidden|ControllerMemoryTight|ControllerStalled|FinalizerStuck|InformerNotSyncing|InformerSyncSlow|LeaderFlapping|LeaseExpired|LeaseRenewSlow|LockHeldByDeadPod|NamespaceStuck|PolicyBroken|RequiredLeaseUnheld|ResourceLarge|TypesNotCovered|WebhookBlocking|WebhookBypassed|WebhookCAExpiring|WebhookErrorsIntermittent|WebhookSlow|WebhookUnavailable)", severity="info"}
            ) * 20000000000
            or
            max by (cluster, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer, alertname, severity) (
              ALERTS{alertname=~"KubeVitals(APIGroupUnavailable|ControllerDown|ControllerForbidden|ControllerMemoryTight|ControllerStalled|FinalizerStuck|InformerNotSyncing|InformerSyncSlow|LeaderFlapping|LeaseExpired|LeaseRenewSlow|LockHeldByDeadPod|NamespaceStuck|PolicyBroken|RequiredLeaseUnheld|ResourceLarge|TypesNotCovered|WebhookBlocking|WebhookBypassed|WebhookCAExpiring|WebhookErrorsIntermittent|WebhookSlow|WebhookUnavailable)"}
            ) * 10000000000
          )
          + on (cluster, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer) group_left (incident)
          topk by (cluster, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer) (1, subject:kubevitals_alert_subject_position:max)
      - record: alert:kubevitals_incident:begun
        expr: |-
          (floor(alert:kubevitals_incident:standing / 10000000000) * 10000000000)
          + on (cluster, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer, alertname, severity) group_left ()
          (
            alert:kubevitals_firing:since
            or
            max by (cluster, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer, alertname, severity) (
              ALERTS{alertname=~"KubeVitals(APIGroupUnavailable|ControllerDown|ControllerForbidden|ControllerMemoryTight|ControllerStalled|FinalizerStuck|InformerNotSyncing|InformerSyncSlow|LeaderFlapping|LeaseExpired|LeaseRenewSlow|LockHeldByDeadPod|NamespaceStuck|PolicyBroken|RequiredLeaseUnheld|ResourceLarge|TypesNotCovered|WebhookBlocking|WebhookBypassed|WebhookCAExpiring|WebhookErrorsIntermittent|WebhookSlow|WebhookUnavailable)"}
            ) * time()
          )
      - record: alert:kubevitals_incident:eligible
        expr: |-
          (
            alert:kubevitals_incident:begun
            and on (cluster, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer, alertname, severity)
            max by (cluster, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer, alertname, severity) (
              ALERTS{alertstate="firing", alertname=~"KubeVitals(APIGroupUnavailable|ControllerDown|ControllerForbidden|ControllerMemoryTight|ControllerStalled|FinalizerStuck|InformerNotSyncing|InformerSyncSlow|LeaderFlapping|LeaseExpired|LeaseRenewSlow|LockHeldByDeadPod|NamespaceStuck|PolicyBroken|RequiredLeaseUnheld|ResourceLarge|TypesNotCovered|WebhookBlocking|WebhookBypassed|WebhookCAExpiring|WebhookErrorsIntermittent|WebhookSlow|WebhookUnavailable)"}
            )
          )
          unless on (cluster, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer, alertname, severity)
          (
            (
              ALERTS{alertstate="firing", alertname=~"KubeVitals.+", alertname!="KubeVitalsDown"}
              and on (cluster)
              ALERTS{alertstate="firing", alertname="KubeVitalsDown"}
            )
            or
            (
              ALERTS{alertstate="firing", alertname="KubeVitalsBlind", input!="discovery"}
              and on (cluster)
              ALERTS{alertstate="firing", alertname="KubeVitalsBlind", input="discovery"}
            )
            or
            (
              ALERTS{alertstate="firing", alertname=~"KubeVitals(InformerNotSyncing|InformerSyncSlow|APIGroupUnavailable|ResourceLarge)"}
              and on (cluster)
              ALERTS{alertstate="firing", alertname="KubeVitalsBlind", input="discovery"}
            )
            or
            (
              ALERTS{alertstate="firing", alertname=~"KubeVitals(InformerNotSyncing|InformerSyncSlow)", source="audit"}
              and on (cluster)
              ALERTS{alertstate="firing", alertname="KubeVitalsBlind", input="audit"}
            )
            or
            (
              ALERTS{alertstate="firing", alertname=~"KubeVitals(LeaseExpired|LeaseRenewSlow|LeaderFlapping)"}
              and on (cluster)
              ALERTS{alertstate="firing", alertname="KubeVitalsBlind", input="leases"}
            )
            or
            (
              ALERTS{alertstate="firing", alertname=~"KubeVitals(WebhookUnavailable|WebhookCAExpiring)"}
              and on (cluster)
              ALERTS{alertstate="firing", alertname="KubeVitalsBlind", input="webhooks"}
            )
            or
            (
              ALERTS{alertstate="firing", alertname=~"KubeVitals(WebhookBypassed|WebhookErrorsIntermittent|WebhookSlow)"}
              and on (cluster)
              ALERTS{alertstate="firing", alertname="KubeVitalsBlind", input="apiserver_metrics"}
            )
            or
            (
              ALERTS{alertstate="firing", alertname=~"KubeVitals(FinalizerStuck|NamespaceStuck)"}
              and on (cluster)
              ALERTS{alertstate="firing", alertname="KubeVitalsBlind", input="finalizers"}
            )
            or
            (
              ALERTS{alertstate="firing", alertname="KubeVitalsControllerMemoryTight"}
              and on (cluster, namespace, workload_kind, workload)
              ALERTS{alertstate="firing", alertname="KubeVitalsControllerDown"}
            )
            or
            (
              ALERTS{alertstate="firing", alertname="KubeVitalsWebhookUnavailable"}
              and on (cluster, webhook, phase)
              ALERTS{alertstate="firing", alertname="KubeVitalsWebhookBlocking"}
            )
            or
            (
              ALERTS{alertstate="firing", alertname=~"KubeVitals(WebhookBypassed|WebhookErrorsIntermittent|WebhookSlow|WebhookCAExpiring)"}
              and on (cluster, webhook, phase)
              ALERTS{alertstate="firing", alertname=~"KubeVitals(WebhookBlocking|WebhookUnavailable)"}
            )
            or
            (
              ALERTS{alertstate="firing", alertname=~"KubeVitals(WebhookErrorsIntermittent|WebhookSlow)"}
              and on (cluster, webhook, phase)
              ALERTS{alertstate="firing", alertname="KubeVitalsWebhookBypassed"}
            )
            or
            (
              ALERTS{alertstate="firing", alertname=~"KubeVitals(LeaseRenewSlow|LeaderFlapping)"}
              and on (cluster, namespace, lease, lock)
              ALERTS{alertstate="firing", alertname=~"KubeVitals(RequiredLeaseUnheld|LeaseExpired)"}
            )
            or
            (
              ALERTS{alertstate="firing", alertname="KubeVitalsInformerSyncSlow"}
              and on (cluster, source, controller, api_resource)
              ALERTS{alertstate="firing", alertname="KubeVitalsInformerNotSyncing"}
            )
            or
            (
              ALERTS{alertstate="firing", alertname="KubeVitalsResourceLarge"}
              and on (cluster, api_resource)
              ALERTS{alertstate="firing", alertname="KubeVitalsInformerSyncSlow"}
            )
            or
            (
              ALERTS{alertstate="firing", alertname="KubeVitalsNamespaceStuck"}
              and on (cluster)
              ALERTS{alertstate="firing", alertname="KubeVitalsAPIGroupUnavailable"}
            )
            or
            (
              ALERTS{alertstate="firing", alertname="KubeVitalsInformerNotSyncing"}
              and on (cluster, group)
              ALERTS{alertstate="firing", alertname="KubeVitalsAPIGroupUnavailable"}
            )
            or
            (
              ALERTS{alertstate="firing", alertname="KubeVitalsInformerNotSyncing"}
              and on (cluster, api_resource)
              ALERTS{alertstate="firing", alertname="KubeVitalsWebhookUnavailable", phase="conversion"}
            )
            or
            (
              ALERTS{alertstate="firing", alertname="KubeVitalsNamespaceStuck"}
              and on (cluster, namespace)
              ALERTS{alertstate="firing", alertname="KubeVitalsFinalizerStuck"}
            )
            or
            (
              ALERTS{alertstate="firing", alertname="KubeVitalsFinalizerStuck", finalizer="foregroundDeletion"}
              and on (cluster, namespace)
              ALERTS{alertstate="firing", alertname="KubeVitalsFinalizerStuck", finalizer!="foregroundDeletion"}
            )
          )
      - record: alert:kubevitals_incident:spoken_for
        expr: |-
          (
            alert:kubevitals_incident:standing
            > on (cluster, incident) group_left ()
            min by (cluster, incident) (
              alert:kubevitals_incident:standing
              and on (cluster, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer, alertname, severity)
              (
                alert:kubevitals_incident:eligible
                <= on (cluster, incident) group_left ()
                (min by (cluster, incident) (alert:kubevitals_incident:eligible) + 7.5)
              )
            )
          )
          or
          (
            alert:kubevitals_incident:begun
            > on (cluster, incident) group_left ()
            (min by (cluster, incident) (alert:kubevitals_incident:eligible) + 22.5)
          )
      - alert: KubeVitalsPartOfIncident
        expr: |-
          max by (cluster, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer, alert) (
            label_replace(
              max by (cluster, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer, alertname, severity) (alert:kubevitals_incident:spoken_for)
              or
              (
                max by (cluster, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer, alertname, severity) (
                  last_over_time(alert:kubevitals_incident:spoken_for[@@longest:185:WebhookBlocking.keepFiringFor:WebhookUnavailable.keepFiringFor:APIGroupUnavailable.keepFiringFor:FinalizerStuck.keepFiringFor@@s])
                )
                and
                max by (cluster, namespace, workload_kind, workload, lease, lock, webhook, phase, configuration, binding, source, controller, group, version, resource, finalizer, alertname, severity) (
                  ALERTS{alertstate="firing", alertname=~"KubeVitals(APIGroupUnavailable|ControllerDown|ControllerForbidden|ControllerMemoryTight|ControllerStalled|FinalizerStuck|InformerNotSyncing|InformerSyncSlow|LeaderFlapping|LeaseExpired|LeaseRenewSlow|LockHeldByDeadPod|NamespaceStuck|PolicyBroken|RequiredLeaseUnheld|ResourceLarge|TypesNotCovered|WebhookBlocking|WebhookBypassed|WebhookCAExpiring|WebhookErrorsIntermittent|WebhookSlow|WebhookUnavailable)"}
                )
              ), "alert", "$1", "alertname", "(.+)"
            )
          )
        labels:
          severity: none
        annotations:
          summary: Another alert speaks for this one.
          description: |-
            {{ $unsafe := `^-|[^\w.:@/-]` -}}
            {{ reReplaceAll $unsafe "_" $labels.alert }} is muted for this object, because another alert tells of the same incident. If you were notified of this, Alertmanager lacks the routes of kube-vitals.
          runbook_url: '@@text:runbooksURL@@#kubevitalspartofincident'
