{{- with and (not (include "priority-expander.workloadSecret" .)) (include "priority-expander.placeholderNamespace" .) }}
{{- $name := include "priority-expander.placeholderClass" $ }}
{{- $labels := include "priority-expander.labels" $ }}
{{- if $.Values.placeholders.createNamespace }}
apiVersion: v1
kind: Namespace
metadata:
  name: {{ quote . }}
  labels:
    {{- $labels | nindent 4 }}
    pod-security.kubernetes.io/enforce: restricted
---
# Twice the most that the service makes, since pods that are ending count too.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: {{ quote $name }}
  namespace: {{ quote . }}
  labels:
    {{- $labels | nindent 4 }}
spec:
  hard:
    pods: "1000"
    count/jobs.batch: "1000"
    requests.cpu: 400m
    limits.memory: 32000Mi
    persistentvolumeclaims: "0"
---
{{- end }}
# It has no rights. It owns the Jobs, so that they go when it does.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ quote $name }}
  namespace: {{ quote . }}
  labels:
    {{- $labels | nindent 4 }}
automountServiceAccountToken: false
{{- if $.Values.rbac.create }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ quote $name }}
  namespace: {{ quote . }}
  labels:
    {{- $labels | nindent 4 }}
rules:
  {{- include "priority-expander.placeholderRules" $ | nindent 2 }}
  - apiGroups: [""]
    resources: [serviceaccounts]
    resourceNames: [{{ quote $name }}]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ quote $name }}
  namespace: {{ quote . }}
  labels:
    {{- $labels | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ quote $name }}
subjects:
  - kind: ServiceAccount
    name: {{ include "priority-expander.serviceAccountName" $ | quote }}
    namespace: {{ $.Release.Namespace | quote }}
{{- end }}
{{- end }}
