{{- if .Values.dashboard.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "priority-expander.metadata" (list . "-dashboard" .Values.dashboard.labels) | nindent 2 }}
  {{- with .Values.dashboard.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
data:
  priority-expander.json: |
    {{- .Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
