# Calls the Service as the autoscaler will: the same address, and the root alone to trust.
apiVersion: v1
kind: Pod
metadata:
  {{- include "priority-expander.metadata" (list . "-test" (dict "app.kubernetes.io/component" "test")) | nindent 2 }}
  annotations:
    helm.sh/hook: test
    # The finished pod stays, or `helm test --logs` would have nothing to read.
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  {{- include "priority-expander.podSettings" . | nindent 2 }}
  restartPolicy: Never
  automountServiceAccountToken: false
  containers:
    - name: ping
      image: {{ include "priority-expander.image" . | quote }}
      imagePullPolicy: {{ .Values.image.pullPolicy }}
      args:
        - ping
        - {{ include "priority-expander.address" . | quote }}
        - --ca=/etc/priority-expander/ca.crt
      resources:
        requests: {cpu: 50m, memory: 64Mi}
        limits: {memory: 256Mi}
      securityContext:
        {{- toYaml .Values.securityContext | nindent 8 }}
      volumeMounts:
        - name: ca
          mountPath: /etc/priority-expander
          readOnly: true
  volumes:
    - name: ca
      secret:
        secretName: {{ include "priority-expander.tlsSecret" . | quote }}
        items:
          - {key: ca.crt, path: ca.crt}
