{{- with include "priority-expander.pricesConfigMap" . }}
{{- $configMap := . }}
{{- $prices := $.Values.prices }}
{{- $elsewhere := include "priority-expander.workloadSecret" $ }}
{{- $state := include "priority-expander.stateConfigMap" $ }}
{{- $component := dict "app.kubernetes.io/component" "prices" }}
{{- $name := print (include "priority-expander.fullname" $ | trunc 45 | trimSuffix "-") "-prices" }}
{{- if $prices.cloud }}
{{- if and (not $state) (not (and $prices.region $prices.instanceTypes)) }}
{{- fail "prices.cloud needs state.enabled, or prices.region and prices.instanceTypes" }}
{{- end }}
{{- if not $elsewhere }}
# Like the state, it has no `data`, so that Helm and Argo CD leave what the CronJob writes.
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "priority-expander.metadata" (list $ "" $component) | fromYaml | merge (dict "name" $configMap) | toYaml | nindent 2 }}
---
{{- end }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "priority-expander.metadata" (list $ "-prices" $component) | nindent 2 }}
  {{- with $prices.serviceAccountAnnotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- if and $.Values.rbac.create (not $elsewhere) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "priority-expander.metadata" (list $ "-prices" $component) | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: {{ list $configMap $state | compact | toJson }}
    verbs: [list]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [{{ quote $configMap }}]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "priority-expander.metadata" (list $ "-prices" $component) | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ include "priority-expander.fullname" $ }}-prices
subjects:
  - kind: ServiceAccount
    name: {{ include "priority-expander.fullname" $ }}-prices
    namespace: {{ $.Release.Namespace | quote }}
{{- end }}
{{- if $.Values.replicaCount }}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  {{- include "priority-expander.metadata" (list $ "" $component) | fromYaml | merge (dict "name" $name) | toYaml | nindent 2 }}
spec:
  schedule: {{ quote $prices.schedule }}
  concurrencyPolicy: Forbid
  successfulJobsHistoryLimit: 1
  jobTemplate:
    spec:
      backoffLimit: 2
      activeDeadlineSeconds: 1800
      template:
        metadata:
          labels:
            {{- include "priority-expander.releaseLabels" $ | nindent 12 }}
            app.kubernetes.io/component: prices
            sidecar.istio.io/inject: "false"
        spec:
          {{- include "priority-expander.podSettings" $ | nindent 10 }}
          serviceAccountName: {{ include "priority-expander.fullname" $ }}-prices
          restartPolicy: Never
          containers:
            - name: prices
              image: {{ include "priority-expander.image" $ | quote }}
              imagePullPolicy: {{ $.Values.image.pullPolicy }}
              args:
                - prices
                - --cloud={{ $prices.cloud }}
                - --write={{ $configMap }}
                - --namespace={{ include "priority-expander.workNamespace" $ }}
                {{- with $state }}
                - --state-configmap={{ . }}
                {{- end }}
                {{- with $prices.region }}
                - --region={{ . }}
                {{- end }}
                {{- with $prices.instanceTypes }}
                - --instance-types={{ join "," . }}
                {{- end }}
                {{- if $elsewhere }}
                - --kubeconfig=/etc/priority-expander/workload/kubeconfig
                {{- end }}
              {{- with $prices.env }}
              env:
                {{- toYaml . | nindent 16 }}
              {{- end }}
              resources:
                requests: {cpu: 50m, memory: 128Mi}
                limits: {memory: 512Mi}
              securityContext:
                {{- toYaml $.Values.securityContext | nindent 16 }}
              volumeMounts:
                - {name: tmp, mountPath: /tmp}
                {{- if $elsewhere }}
                - {name: workload, mountPath: /etc/priority-expander/workload, readOnly: true}
                {{- end }}
          volumes:
            - name: tmp
              emptyDir: {medium: Memory, sizeLimit: 1Mi}
            {{- with $elsewhere }}
            - name: workload
              secret:
                secretName: {{ quote . }}
                items: [{key: {{ quote $.Values.workloadCluster.kubeconfigKey }}, path: kubeconfig}]
            {{- end }}
{{- end }}
{{- end }}
{{- end }}
