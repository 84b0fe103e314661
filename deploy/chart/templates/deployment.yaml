{{- $audit := .Values.audit }}
{{- $webConfigs := include "kube-vitals.webConfigs" . }}
{{- /* The name of each Secret to mount, by its folder under /etc/kube-vitals. */}}
{{- $mounts := dict }}
{{- if $webConfigs }}{{ $_ := set $mounts "config" (printf "%s-web" (include "kube-vitals.fullname" .)) }}{{ end }}
{{- if and $audit.enabled $audit.tokenSecret }}{{ $_ := set $mounts "audit" $audit.tokenSecret }}{{ end }}
{{- range .Values.secretMounts }}{{ $_ := set $mounts (printf "secrets/%s" .) . }}{{ end }}
{{- $annotations := deepCopy (default dict .Values.podAnnotations) }}
{{- if $webConfigs }}{{ $_ := set $annotations "checksum/web-config" (sha256sum $webConfigs) }}{{ end }}
apiVersion: apps/v1
kind: Deployment
{{ include "kube-vitals.metadata" (dict "root" .) }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    type: RollingUpdate
    rollingUpdate:
      {{- /* A second pod during a rollout would split the audit stream too. */}}
      maxSurge: {{ ternary 0 1 $audit.enabled }}
      maxUnavailable: {{ ternary 1 0 $audit.enabled }}
  selector:
    matchLabels:
      {{- include "kube-vitals.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "kube-vitals.strings" (merge (include "kube-vitals.selector" . | fromYaml) (default dict .Values.podLabels)) | nindent 8 }}
      {{- with $annotations }}
      annotations:
        {{- include "kube-vitals.strings" . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "kube-vitals.serviceAccount" . }}
      automountServiceAccountToken: true
      enableServiceLinks: false
      {{- with .Values.podSecurityContext }}
      securityContext:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      containers:
        - name: kube-vitals
          image: {{ include "kube-vitals.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            - --web.listen-address=:8080
            {{- if .Values.webConfig }}
            - --web.config.file=/etc/kube-vitals/config/web.yaml
            {{- end }}
            {{- with .Values.namespaces }}
            - --namespaces={{ join "," . }}
            - --no-collector.webhooks
            - --no-apiserver-metrics
            - --no-inflight
            {{- end }}
            {{- if .Values.probeWebhookTls }}
            - --webhook.probe-tls
            {{- end }}
            {{- if $audit.enabled }}
            - --audit.listen-address=:8443
            {{- if $audit.tokenSecret }}
            - --audit.token-file=/etc/kube-vitals/audit/token
            {{- end }}
            {{- if $audit.webConfig }}
            - --audit.web.config.file=/etc/kube-vitals/config/audit.yaml
            {{- end }}
            {{- end }}
            {{- if .Values.rbac.readLogs }}
            - --controller.read-logs
            {{- end }}
            - --owner-labels={{ include "kube-vitals.ownerLabels" . }}
            {{- range (include "kube-vitals.settings" . | fromJson).thresholds }}
            - --threshold={{ . }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          {{- with .Values.env }}
          env:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - name: metrics
              containerPort: 8080
            {{- if $audit.enabled }}
            - name: audit
              containerPort: 8443
            {{- end }}
          livenessProbe:
            {{- include "kube-vitals.probe" (dict "root" . "path" "/healthz") | nindent 12 }}
            failureThreshold: 6
          readinessProbe:
            {{- include "kube-vitals.probe" (dict "root" . "path" "/readyz") | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          {{- with .Values.resources }}
          resources:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          {{- with .Values.securityContext }}
          securityContext:
            {{- toYaml . | nindent 12 }}
          {{- end }}
      {{- with $mounts }}
          volumeMounts:
            {{- range $index, $folder := keys . | sortAlpha }}
            - name: secret-{{ $index }}
              mountPath: /etc/kube-vitals/{{ $folder }}
              readOnly: true
            {{- end }}
      volumes:
        {{- range $index, $folder := keys . | sortAlpha }}
        - name: secret-{{ $index }}
          secret:
            secretName: {{ get $mounts $folder | quote }}
        {{- end }}
      {{- end }}
      {{- if gt (int .Values.replicas) 1 }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "kube-vitals.selector" . | nindent 14 }}
      {{- end }}
      {{- with .Values.nodeSelector }}
      nodeSelector:
        {{- include "kube-vitals.strings" . | nindent 8 }}
      {{- end }}
      {{- range $key, $value := pick .Values "affinity" "imagePullSecrets" "priorityClassName" "tolerations" }}
      {{- if $value }}
      {{- toYaml (dict $key $value) | nindent 6 }}
      {{- end }}
      {{- end }}
