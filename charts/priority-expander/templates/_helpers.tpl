{{/* A Service's name is stricter than a release's: 63 characters, no dots, a letter first. */}}
{{- define "priority-expander.fullname" -}}
{{- $name := .Release.Name | replace "." "-" -}}
{{- if not (contains "priority-expander" $name) -}}
{{- $name = printf "%s-priority-expander" $name -}}
{{- end -}}
{{- if regexMatch "^[0-9]" $name -}}
{{- $name = printf "pe-%s" $name -}}
{{- end -}}
{{- .Values.fullnameOverride | default ($name | trunc 63 | trimAll "-") -}}
{{- end -}}

{{- define "priority-expander.releaseLabels" -}}
app.kubernetes.io/name: priority-expander
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{/* The component keeps the test pod out of the Service. */}}
{{- define "priority-expander.selectorLabels" -}}
{{ include "priority-expander.releaseLabels" . }}
app.kubernetes.io/component: server
{{- end -}}

{{- define "priority-expander.labels" -}}
{{ include "priority-expander.releaseLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" | trunc 63 | trimAll "-_." }}
{{- end -}}

{{/* Takes (list $ suffix) or (list $ suffix moreLabels). */}}
{{- define "priority-expander.metadata" -}}
{{- $root := first . -}}
{{- $labels := include "priority-expander.labels" $root | fromYaml -}}
name: {{ print (include "priority-expander.fullname" $root) (index . 1) | quote }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- merge $labels (slice . 2 | first | default dict) | toYaml | nindent 2 }}
{{- end -}}

{{- define "priority-expander.serviceAccountName" -}}
{{- if .Values.serviceAccount.create -}}
{{- .Values.serviceAccount.name | default (include "priority-expander.fullname" .) -}}
{{- else -}}
{{- required "serviceAccount.name is required when serviceAccount.create is false" .Values.serviceAccount.name -}}
{{- end -}}
{{- end -}}

{{/* Empty when it is off. */}}
{{- define "priority-expander.stateConfigMap" -}}
{{- if .Values.state.enabled -}}
{{- include "priority-expander.fullname" . }}-state
{{- end -}}
{{- end -}}

{{/* Empty when placeholders are off. It has the namespace in it, since a PriorityClass belongs to none. */}}
{{- define "priority-expander.placeholderClass" -}}
{{- if .Values.placeholders.enabled -}}
{{- if not (include "priority-expander.stateConfigMap" .) -}}
{{- fail "placeholders.enabled needs state.enabled" -}}
{{- end -}}
{{- printf "placeholder.%s.%s" (include "priority-expander.workNamespace" .) (include "priority-expander.fullname" .) -}}
{{- end -}}
{{- end -}}

{{/* No two releases may share it, since uninstalling one deletes it. A hash stands for what does not fit. */}}
{{- define "priority-expander.defaultPlaceholderNamespace" -}}
{{- $name := printf "%s-placeholders-%s" (include "priority-expander.fullname" .) (include "priority-expander.workNamespace" .) -}}
{{- $name = trimSuffix "-kube-system" $name -}}
{{- ternary (printf "%s-%s" (trunc 54 $name) (sha256sum $name | trunc 8)) $name (gt (len $name) 63) -}}
{{- end -}}

{{/* Empty unless placeholders are on, and have a namespace of their own. */}}
{{- define "priority-expander.placeholderNamespace" -}}
{{- if include "priority-expander.placeholderClass" . -}}
{{- if not (or .Values.placeholders.namespace .Values.placeholders.createNamespace) -}}
{{- fail "placeholders.createNamespace=false needs placeholders.namespace" -}}
{{- end -}}
{{- $namespace := .Values.placeholders.namespace | default (include "priority-expander.defaultPlaceholderNamespace" .) -}}
{{- if ne $namespace (include "priority-expander.workNamespace" .) -}}
{{- $namespace -}}
{{- end -}}
{{- end -}}
{{- end -}}

{{- define "priority-expander.placeholderRules" -}}
- apiGroups: [batch]
  resources: [jobs]
  verbs: [list, create, delete]
- apiGroups: [""]
  resources: [pods]
  verbs: [list]
{{- end -}}

{{/* Empty without live prices. */}}
{{- define "priority-expander.pricesConfigMap" -}}
{{- $prices := .Values.prices -}}
{{- $prices.configMap | default (ternary (print (include "priority-expander.fullname" .) "-prices") "" (not (not $prices.cloud))) -}}
{{- end -}}

{{/* Empty unless the ConfigMaps are in another cluster. A release in that cluster then makes what belongs there. */}}
{{- define "priority-expander.workloadSecret" -}}
{{- .Values.workloadCluster.kubeconfigSecret -}}
{{- end -}}

{{/* Where the replicas read and write. */}}
{{- define "priority-expander.workNamespace" -}}
{{- if include "priority-expander.workloadSecret" . -}}
{{- .Values.workloadCluster.namespace -}}
{{- else -}}
{{- .Release.Namespace -}}
{{- end -}}
{{- end -}}

{{- define "priority-expander.image" -}}
{{- with .Values.image -}}
{{- .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end -}}
{{- end -}}
{{- end -}}

{{/* docs/chart.md explains the sum. Helm reads numbers as floats; sprig's arithmetic returns integers. */}}
{{- define "priority-expander.memoryLimit" -}}
{{- $baseMi := 256 -}}
{{- $bytesPerRequestByte := 12 -}}
{{- $nodeCacheMi := ternary 128 0 .Values.watchNodes -}}
{{- $placeholdersMi := ternary 100 0 .Values.placeholders.enabled -}}
{{- $requestsMi := div (add (mul $bytesPerRequestByte .Values.maxRequestBytes) 1048575) 1048576 -}}
{{- add $baseMi $requestsMi $nodeCacheMi $placeholdersMi }}Mi
{{- end -}}

{{/* Takes (list host port). */}}
{{- define "priority-expander.hostPort" -}}
{{- printf (ternary "[%s]:%d" "%s:%d" (contains ":" (first .))) (first .) (int (last .)) -}}
{{- end -}}

{{/* What the autoscaler dials. The name stops at .svc so that it resolves under any cluster domain. */}}
{{- define "priority-expander.address" -}}
{{- $name := printf "%s.%s.svc" (include "priority-expander.fullname" .) .Release.Namespace -}}
{{- include "priority-expander.hostPort" (list (.Values.service.clusterIP | default $name) .Values.service.port) -}}
{{- end -}}

{{- define "priority-expander.tlsSecret" -}}
{{- if and .Values.tls.existingSecret .Values.tls.certManager.enabled -}}
{{- fail "set tls.existingSecret or tls.certManager.enabled, not both" -}}
{{- end -}}
{{- .Values.tls.existingSecret | default (printf "%s-tls" (include "priority-expander.fullname" .)) -}}
{{- end -}}

{{/* The names in the certificate, as JSON: {"dns": [...], "ips": [...]}. */}}
{{- define "priority-expander.tlsNames" -}}
{{- $service := include "priority-expander.fullname" . -}}
{{- $qualified := printf "%s.%s" $service .Release.Namespace -}}
{{- $dns := list (print $qualified ".svc") (print $qualified ".svc.cluster.local") $qualified $service -}}
{{- $ips := list -}}
{{- range append .Values.tls.extraNames .Values.service.clusterIP | compact | uniq -}}
{{- if regexMatch "^[0-9.]+$|:" . -}}
{{- $ips = append $ips . -}}
{{- else -}}
{{- $dns = append $dns . -}}
{{- end -}}
{{- end -}}
{{- dict "dns" $dns "ips" $ips | toJson -}}
{{- end -}}

{{/* What the server's pods and the test pod share. */}}
{{- define "priority-expander.podSettings" -}}
# A Service called priority-expander would inject PRIORITY_EXPANDER_* variables, the prefix of our flags.
enableServiceLinks: false
securityContext:
  {{- toYaml .Values.podSecurityContext | nindent 2 }}
{{- range $key := list "imagePullSecrets" "nodeSelector" "tolerations" }}
{{- with get $.Values $key }}
{{ $key }}:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
{{- end -}}
