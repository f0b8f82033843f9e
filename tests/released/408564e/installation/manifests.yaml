---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: "placeholder.the-namespace.pe-priority-expander"
  labels:
    app.kubernetes.io/name: priority-expander
    app.kubernetes.io/instance: "pe"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: Helm
    helm.sh/chart: priority-expander-0.1.0
description: For priority-expander's placeholders. The autoscaler fits them onto new nodes first, and they preempt nobody.
value: 1000000000
preemptionPolicy: Never

---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: "pe-priority-expander"
  namespace: "the-namespace"
  labels:
    app.kubernetes.io/name: priority-expander
    app.kubernetes.io/instance: "pe"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/managed-by: Helm
    helm.sh/chart: priority-expander-0.1.0

---
apiVersion: v1
kind: ConfigMap
metadata:
  name: "pe-priority-expander-state"
  namespace: "the-namespace"
  labels:
    app.kubernetes.io/component: state
    app.kubernetes.io/instance: pe
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: priority-expander
    app.kubernetes.io/version: 0.1.0
    helm.sh/chart: priority-expander-0.1.0

---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: "pe-priority-expander"
  namespace: "the-namespace"
  labels:
    app.kubernetes.io/instance: pe
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: priority-expander
    app.kubernetes.io/version: 0.1.0
    helm.sh/chart: priority-expander-0.1.0
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: ["pe-priority-expander-state"]
    verbs: [patch]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list, create, delete]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: "pe-priority-expander"
  namespace: "the-namespace"
  labels:
    app.kubernetes.io/instance: pe
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: priority-expander
    app.kubernetes.io/version: 0.1.0
    helm.sh/chart: priority-expander-0.1.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: "pe-priority-expander"
subjects:
  - kind: ServiceAccount
    name: "pe-priority-expander"
    namespace: "the-namespace"

---
apiVersion: v1
kind: Service
metadata:
  name: "pe-priority-expander"
  namespace: "the-namespace"
  labels:
    app.kubernetes.io/instance: pe
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: priority-expander
    app.kubernetes.io/version: 0.1.0
    helm.sh/chart: priority-expander-0.1.0
spec:
  selector:
    app.kubernetes.io/name: priority-expander
    app.kubernetes.io/instance: "pe"
    app.kubernetes.io/component: server
  ports:
    - name: grpc
      port: 7000
      targetPort: grpc
      appProtocol: tls
    - name: metrics
      port: 8081
      targetPort: metrics

---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: "pe-priority-expander"
  namespace: "the-namespace"
  labels:
    app.kubernetes.io/instance: pe
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: priority-expander
    app.kubernetes.io/version: 0.1.0
    helm.sh/chart: priority-expander-0.1.0
spec:
  replicas: 0
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/name: priority-expander
      app.kubernetes.io/instance: "pe"
      app.kubernetes.io/component: server
  template:
    metadata:
      labels:
        app.kubernetes.io/component: server
        app.kubernetes.io/instance: pe
        app.kubernetes.io/name: priority-expander
      annotations:
        cluster-autoscaler.kubernetes.io/safe-to-evict: "true"
    spec:
      enableServiceLinks: false
      securityContext:
        fsGroup: 65532
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: "pe-priority-expander"
      automountServiceAccountToken: true
      priorityClassName: "system-cluster-critical"
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: priority-expander
              app.kubernetes.io/instance: "pe"
              app.kubernetes.io/component: server
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: priority-expander
              app.kubernetes.io/instance: "pe"
              app.kubernetes.io/component: server
      containers:
        - name: priority-expander
          image: "registry.example.com/priority-expander:0.1.0"
          imagePullPolicy: IfNotPresent
          args:
            - serve
            - --namespace=the-namespace
            - --configmap=cluster-autoscaler-priority-expander
            - --status-configmap=cluster-autoscaler-status
            - --state-configmap=pe-priority-expander-state
            - --grpc-listen=0.0.0.0:7000
            - --health-listen=0.0.0.0:8081
            - --http-listen=127.0.0.1:8080
            - --tls-cert=/etc/priority-expander/tls/tls.crt
            - --tls-key=/etc/priority-expander/tls/tls.key
            - --validate=lazy
            - --on-invalid=keep
            - --max-request-bytes=268435456
            - --log-format=json
            - --log-level=info
            - --placeholders
            - --placeholder-priority-class=placeholder.the-namespace.pe-priority-expander
            - --placeholder-image=registry.example.com/priority-expander:0.1.0
          env:
            - name: PRIORITY_EXPANDER_CONFIGMAP
              value: "cluster-autoscaler-priority-expander"
            - name: PRIORITY_EXPANDER_STATUS_CONFIGMAP
              value: "cluster-autoscaler-status"
            - name: PRIORITY_EXPANDER_STATE_CONFIGMAP
              value: "pe-priority-expander-state"
          ports:
            - name: grpc
              containerPort: 7000
            - name: metrics
              containerPort: 8081
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            limits:
              memory: 3328Mi
            requests:
              cpu: 100m
              memory: 192Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
          volumeMounts:
            - name: tls
              mountPath: /etc/priority-expander/tls
              readOnly: true
            - name: tmp
              mountPath: /tmp
      volumes:
        - name: tls
          secret:
            secretName: "mine"
            items:
              - {key: tls.crt, path: tls.crt}
              - {key: tls.key, path: tls.key}
        - name: tmp
          emptyDir:
            sizeLimit: 16Mi
