{{- $listen := .Values.listenAddress -}}
{{- $workloadSecret := include "priority-expander.workloadSecret" . -}}
{{- $namespace := include "priority-expander.workNamespace" . -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "priority-expander.metadata" (list . "") | nindent 2 }}
spec:
  replicas: {{ int .Values.replicaCount }}
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  selector:
    matchLabels:
      {{- include "priority-expander.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "priority-expander.selectorLabels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      {{- include "priority-expander.podSettings" . | nindent 6 }}
      serviceAccountName: {{ include "priority-expander.serviceAccountName" . | quote }}
      automountServiceAccountToken: {{ not $workloadSecret }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      {{- with .Values.affinity }}
      affinity:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      topologySpreadConstraints:
        {{- with .Values.topologySpreadConstraints }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "priority-expander.selectorLabels" $ | nindent 14 }}
        {{- end }}
        {{- end }}
      containers:
        - name: priority-expander
          image: {{ include "priority-expander.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            {{- if $workloadSecret }}
            - --kubeconfig=/etc/priority-expander/workload/kubeconfig
            {{- end }}
            - --namespace={{ $namespace }}
            - --configmap={{ .Values.configMap.name }}
            - --status-configmap={{ .Values.statusConfigMap }}
            {{- with include "priority-expander.stateConfigMap" . }}
            - --state-configmap={{ . }}
            {{- end }}
            {{- with include "priority-expander.pricesConfigMap" . }}
            - --prices-configmap={{ . }}
            {{- end }}
            - --grpc-listen={{ include "priority-expander.hostPort" (list $listen 7000) }}
            - --health-listen={{ include "priority-expander.hostPort" (list $listen 8081) }}
            {{- if .Values.http.tokenSecret }}
            - --http-listen={{ include "priority-expander.hostPort" (list $listen 8080) }}
            - --http-token-file=/etc/priority-expander/http/token
            {{- else }}
            - --http-listen=127.0.0.1:8080
            {{- end }}
            - --tls-cert=/etc/priority-expander/tls/tls.crt
            - --tls-key=/etc/priority-expander/tls/tls.key
            - --validate={{ .Values.validate }}
            - --on-invalid={{ .Values.onInvalid }}
            - --max-request-bytes={{ int64 .Values.maxRequestBytes }}
            - --log-format={{ .Values.log.format }}
            - --log-level={{ .Values.log.level }}
            {{- if .Values.shadow }}
            - --shadow
            {{- end }}
            {{- with include "priority-expander.placeholderClass" . }}
            - --placeholders
            - --placeholder-priority-class={{ . }}
            - --placeholder-image={{ $.Values.placeholders.image | default (include "priority-expander.image" $) }}
            {{- with include "priority-expander.placeholderNamespace" $ }}
            - --placeholder-namespace={{ . }}
            - --placeholder-service-account={{ include "priority-expander.placeholderClass" $ }}
            {{- end }}
            {{- range $.Values.imagePullSecrets }}
            - --placeholder-pull-secret={{ .name }}
            {{- end }}
            {{- end }}
            {{- if .Values.watchNodes }}
            - --watch-nodes
            {{- end }}
            {{- if .Values.journal.enabled }}
            - --journal=/var/lib/priority-expander/journal.jsonl
            - --journal-max-bytes={{ int64 .Values.journal.maxBytes }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            # For the commands that people run with `kubectl exec`.
            {{- if $workloadSecret }}
            - name: PRIORITY_EXPANDER_KUBECONFIG
              value: /etc/priority-expander/workload/kubeconfig
            - name: PRIORITY_EXPANDER_NAMESPACE
              value: {{ quote $namespace }}
            {{- end }}
            - name: PRIORITY_EXPANDER_CONFIGMAP
              value: {{ quote .Values.configMap.name }}
            - name: PRIORITY_EXPANDER_STATUS_CONFIGMAP
              value: {{ quote .Values.statusConfigMap }}
            {{- with include "priority-expander.stateConfigMap" . }}
            - name: PRIORITY_EXPANDER_STATE_CONFIGMAP
              value: {{ quote . }}
            {{- end }}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - name: grpc
              containerPort: 7000
            - name: metrics
              containerPort: 8081
            {{- if .Values.http.tokenSecret }}
            - name: http
              containerPort: 8080
            {{- end }}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
          # Patient, because a restart forgets the last valid revision.
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            {{- $computed := dict "limits" (dict "memory" (include "priority-expander.memoryLimit" .)) }}
            {{- mergeOverwrite $computed (.Values.resources | default dict) | toYaml | nindent 12 }}
          securityContext:
            {{- toYaml .Values.securityContext | nindent 12 }}
          # No subPath: the kubelet would not update a rotated certificate or token.
          volumeMounts:
            - name: tls
              mountPath: /etc/priority-expander/tls
              readOnly: true
            - name: tmp
              mountPath: /tmp
            {{- if $workloadSecret }}
            - name: workload
              mountPath: /etc/priority-expander/workload
              readOnly: true
            {{- end }}
            {{- if .Values.http.tokenSecret }}
            - name: http-token
              mountPath: /etc/priority-expander/http
              readOnly: true
            {{- end }}
            {{- if .Values.journal.enabled }}
            - name: journal
              mountPath: /var/lib/priority-expander
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: tls
          secret:
            secretName: {{ include "priority-expander.tlsSecret" . | quote }}
            items:
              - {key: tls.crt, path: tls.crt}
              - {key: tls.key, path: tls.key}
        - name: tmp
          emptyDir:
            sizeLimit: 16Mi
        {{- if $workloadSecret }}
        - name: workload
          secret:
            secretName: {{ quote $workloadSecret }}
            items:
              - {key: {{ quote .Values.workloadCluster.kubeconfigKey }}, path: kubeconfig}
        {{- end }}
        {{- if .Values.http.tokenSecret }}
        - name: http-token
          secret:
            secretName: {{ quote .Values.http.tokenSecret }}
            items:
              - {key: {{ quote .Values.http.tokenKey }}, path: token}
        {{- end }}
        {{- if .Values.journal.enabled }}
        - name: journal
          emptyDir:
            # Twice the journal's own cap, because the kubelet evicts a pod that passes this.
            sizeLimit: {{ div .Values.journal.maxBytes 524288 }}Mi
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
