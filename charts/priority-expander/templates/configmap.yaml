{{- /* Not toYaml of the whole map: that quotes the priorities, which the built-in expander rejects before 1.35. */}}
{{- define "priority-expander.priorities" -}}
{{- range $priority, $patterns := . -}}
{{ $priority }}:
  {{- toYaml $patterns | nindent 2 }}
{{ end -}}
{{- end -}}

{{- $data := dict }}
{{- with .Values.priorities }}
{{- $_ := set $data "priorities" . }}
{{- if kindIs "map" . }}
{{- $_ := set $data "priorities" (include "priority-expander.priorities" .) }}
{{- end }}
{{- end }}
{{- with .Values.policy }}
{{- $_ := set $data "policy" (ternary (print (toYaml .) "\n") . (kindIs "map" .)) }}
{{- end }}
{{- if and $data (include "priority-expander.workloadSecret" .) }}
{{- fail "with workloadCluster.kubeconfigSecret, priorities and policy belong in the workload cluster's release" }}
{{- end }}
{{- if $data }}
apiVersion: v1
kind: ConfigMap
data:
  {{- toYaml $data | nindent 2 }}
metadata:
  name: {{ quote .Values.configMap.name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "priority-expander.labels" . | nindent 4 }}
  {{- /* The built-in expander goes on reading the priorities after an uninstall. */}}
  {{- $kept := ternary (dict "helm.sh/resource-policy" "keep") dict (hasKey $data "priorities") }}
  {{- with mergeOverwrite $kept (.Values.configMap.annotations | default dict) }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
