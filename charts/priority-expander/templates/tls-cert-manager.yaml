{{- if .Values.tls.certManager.enabled }}
{{- $name := include "priority-expander.fullname" . }}
{{- $names := include "priority-expander.tlsNames" . | fromJson }}
{{- $issuer := .Values.tls.certManager.issuerRef }}
{{- if not $issuer }}
{{- $issuer = dict "kind" "Issuer" "name" (print $name "-root") }}
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "priority-expander.metadata" (list . "-self-signed") | nindent 2 }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "priority-expander.metadata" (list . "-root") | nindent 2 }}
spec:
  isCA: true
  commonName: priority-expander root
  secretName: {{ $name }}-root
  duration: 87600h
  privateKey:
    algorithm: ECDSA
    # A renewed root keeps its key, so an autoscaler that read the old one still trusts new leaves.
    rotationPolicy: Never
  issuerRef:
    kind: Issuer
    name: {{ $name }}-self-signed
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "priority-expander.metadata" (list . "-root") | nindent 2 }}
spec:
  ca:
    secretName: {{ $name }}-root
{{- end }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "priority-expander.metadata" (list . "") | nindent 2 }}
spec:
  secretName: {{ include "priority-expander.tlsSecret" . }}
  duration: {{ .Values.tls.certManager.duration }}
  renewBefore: {{ .Values.tls.certManager.renewBefore }}
  dnsNames:
    {{- toYaml $names.dns | nindent 4 }}
  {{- with $names.ips }}
  ipAddresses:
    {{- toYaml . | nindent 4 }}
  {{- end }}
  usages: [digital signature, server auth]
  privateKey:
    algorithm: ECDSA
    rotationPolicy: Always
  issuerRef:
    {{- toYaml $issuer | nindent 4 }}
{{- end }}
