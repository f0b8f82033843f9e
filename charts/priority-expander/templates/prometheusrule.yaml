{{- if .Values.prometheusRule.enabled }}
{{- $rule := .Values.prometheusRule }}
{{- $namespace := printf "namespace=%q" .Release.Namespace }}
{{- $ours := printf "%s, job=%q" $namespace (include "priority-expander.fullname" .) }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "priority-expander.metadata" (list . "" $rule.labels) | nindent 2 }}
spec:
  {{- .Files.Get "files/alerts.yaml"
    | replace "$EXPANDER" ($rule.selector | default $ours)
    | replace "$AUTOSCALER" ($rule.autoscalerSelector | default $namespace)
    | replace "$NAMESPACE" .Release.Namespace
    | replace "$WARNING_DAYS" (toString $rule.certificateWarningDays)
    | nindent 2 }}
{{- end }}
