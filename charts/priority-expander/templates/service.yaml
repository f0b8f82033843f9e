apiVersion: v1
kind: Service
metadata:
  {{- include "priority-expander.metadata" (list . "") | nindent 2 }}
  {{- with .Values.service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- with .Values.service.clusterIP }}
  clusterIP: {{ quote . }}
  {{- end }}
  selector:
    {{- include "priority-expander.selectorLabels" . | nindent 4 }}
  ports:
    - name: grpc
      port: {{ int .Values.service.port }}
      targetPort: grpc
      # Else a mesh would go by the port's name and expect plaintext.
      appProtocol: tls
    - name: metrics
      port: 8081
      targetPort: metrics
    {{- if .Values.http.tokenSecret }}
    - name: http
      port: 8080
      targetPort: http
    {{- end }}
