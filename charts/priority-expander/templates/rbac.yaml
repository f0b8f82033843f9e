{{- if and .Values.rbac.create (not (include "priority-expander.workloadSecret" .)) }}
{{- $name := include "priority-expander.fullname" . }}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "priority-expander.metadata" (list . "") | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
  {{- with include "priority-expander.stateConfigMap" . }}
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [{{ quote . }}]
    verbs: [patch]
  {{- end }}
  {{- if and (include "priority-expander.placeholderClass" .) (not (include "priority-expander.placeholderNamespace" .)) }}
  {{- include "priority-expander.placeholderRules" . | nindent 2 }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "priority-expander.metadata" (list . "") | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ quote $name }}
subjects:
  - kind: ServiceAccount
    name: {{ include "priority-expander.serviceAccountName" . | quote }}
    namespace: {{ .Release.Namespace | quote }}
{{- if or .Values.watchNodes (include "priority-expander.placeholderClass" .) }}
{{- /* Releases of one name can live in several namespaces. */}}
{{- $clusterName := printf "%s:%s" .Release.Namespace $name }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ quote $clusterName }}
  labels:
    {{- include "priority-expander.labels" . | nindent 4 }}
rules:
  {{- if .Values.watchNodes }}
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch]
  {{- end }}
  {{- if include "priority-expander.placeholderClass" . }}
  - apiGroups: [""]
    resources: [nodes, pods, persistentvolumes]
    verbs: [list]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ quote $clusterName }}
  labels:
    {{- include "priority-expander.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ quote $clusterName }}
subjects:
  - kind: ServiceAccount
    name: {{ include "priority-expander.serviceAccountName" . | quote }}
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
{{- end }}
