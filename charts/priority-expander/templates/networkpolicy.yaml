{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "priority-expander.metadata" (list . "") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "priority-expander.selectorLabels" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports:
        - port: grpc
      from:
        - podSelector:
            matchLabels:
              {{- include "priority-expander.releaseLabels" . | nindent 14 }}
              app.kubernetes.io/component: test
        {{- with .Values.networkPolicy.grpcFrom }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    {{- /* A rule with no peers would admit everyone, so it is left out. */}}
    {{- with .Values.networkPolicy.metricsFrom }}
    - ports:
        - port: metrics
      from:
        {{- toYaml . | nindent 8 }}
    {{- end }}
    {{- if and .Values.http.tokenSecret .Values.networkPolicy.httpFrom }}
    - ports:
        - port: http
      from:
        {{- toYaml .Values.networkPolicy.httpFrom | nindent 8 }}
    {{- end }}
{{- end }}
