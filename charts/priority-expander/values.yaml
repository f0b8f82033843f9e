# Install into the cluster-autoscaler's namespace: its ConfigMaps are there, and it mounts the root certificate.

image:
  # Run `make image`, push it, and name it here. A released chart names its own.
  repository: priority-expander
  # Empty means the chart's appVersion.
  tag: ""
  # sha256:..., used in place of the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Set either of these and the chart creates the ConfigMap. Set neither and it reads the one that is there.
# Each is a string or a map. Changing them restarts nothing.
#
# priorities:
#   50: [".*-spot-.*"]
#   10: [".*"]
priorities: null
# policy:
#   version: 1
#   failover: auto
policy: null

configMap:
  # The built-in priority expander reads this name and no other.
  name: cluster-autoscaler-priority-expander
  # For a ConfigMap that the chart creates. One with priorities outlives the release, for the built-in expander.
  annotations: {}
# The autoscaler's --status-config-map-name.
statusConfigMap: cluster-autoscaler-status
# For an autoscaler that keeps its ConfigMaps in another cluster, as under Cluster API. The state, events and
# placeholders then go there too. docs/install.md says what to install in that cluster.
workloadCluster:
  # A Secret in this namespace, with a kubeconfig for that cluster.
  kubeconfigSecret: ""
  kubeconfigKey: value
  # The autoscaler's --namespace.
  namespace: kube-system
state:
  # A ConfigMap in which the replicas share what they remember. With it, holds outlast a restart,
  # and placeholders and the commands status, why, hold, release and report work.
  enabled: true

prices:
  # aws or azure. A CronJob then keeps the prices of your instance types in a ConfigMap. See docs/costs.md.
  cloud: ""
  schedule: "17 */6 * * *"
  # Empty for one of the chart's own. Without `cloud`, name one that you keep yourself.
  configMap: ""
  # Empty for those of the node groups, which are known after the first scale-up.
  region: ""
  instanceTypes: []
  # Of the CronJob's ServiceAccount, such as eks.amazonaws.com/role-arn.
  serviceAccountAnnotations: {}
  env: []

placeholders:
  # Small pods that cut a silent outage short, and let `moveBack` return to spot. This adds a
  # PriorityClass, the right to make Jobs, and the right to list all nodes, pods, disruption budgets
  # and volumes. Read docs/approving-placeholders.md first.
  enabled: false
  # Where their Jobs are made. Empty means a new namespace, such as priority-expander-placeholders.
  # A Job can run under any service account of its namespace, so put nothing else there.
  namespace: ""
  # Make that namespace, with the restricted Pod Security level and a quota. Uninstalling deletes it.
  createNamespace: true
  # Any image with `sh` and `sleep`. Empty for the service's own.
  image: ""

# Decide and record, but reply with every option, so that the autoscaler acts as it did before.
shadow: false
# lazy: validate a revision at the first call after a change. eager: as soon as it arrives.
validate: lazy
# While the latest revision is invalid. keep: use the newest valid one. pass: reply with every option.
onInvalid: keep
# Cache Nodes, for least-reclaimed and plugins. Adds a ClusterRole.
watchNodes: false
# Larger requests are refused. The memory limit follows from this.
maxRequestBytes: 268435456

log:
  # json or text.
  format: json
  # debug, info, warning or error.
  level: info

journal:
  # Write decisions for `replay` to an emptyDir, which goes with the pod.
  enabled: false
  maxBytes: 67108864

http:
  # The API and status page listen on loopback, for `kubectl port-forward`.
  # Name a Secret that holds a bearer token to put them on the Service too.
  tokenSecret: ""
  tokenKey: token

# With neither existingSecret nor certManager, Helm generates a root and a certificate, and keeps them across
# upgrades. That needs `lookup`, which Argo CD and `helm template` lack: there, use one of the other two.
tls:
  # A Secret with tls.crt, tls.key and ca.crt.
  existingSecret: ""
  certManager:
    enabled: false
    # Your own issuer ({name, kind, group}), which must fill ca.crt. Empty creates a ten-year root.
    issuerRef: {}
    duration: 2160h
    renewBefore: 720h
  # DNS names or IP addresses for the certificate, beside the Service's own.
  extraNames: []

service:
  # The gRPC port.
  port: 7000
  # A fixed address, for an autoscaler that cannot resolve Services. It goes into the certificate.
  clusterIP: ""
  annotations: {}
# "::" on an IPv6 cluster.
listenAddress: 0.0.0.0

# The autoscaler calls one replica at a time, and the other is a spare.
replicaCount: 2
podDisruptionBudget:
  # Created only above one replica, where it cannot block a drain.
  enabled: true
# The service is needed most when the cluster is full.
priorityClassName: system-cluster-critical

resources:
  requests:
    cpu: 100m
    memory: 192Mi
  # Without limits.memory the chart computes one from maxRequestBytes, watchNodes and placeholders.
  # A CPU limit would throttle the bursts that have to fit the autoscaler's five seconds.
  limits: {}

# Empty spreads replicas over nodes and zones where it can.
topologySpreadConstraints: []
nodeSelector: {}
tolerations: []
affinity: {}
podLabels: {}
podAnnotations:
  # Else an emptyDir, or a lone replica in kube-system, would keep its node from being scaled down.
  cluster-autoscaler.kubernetes.io/safe-to-evict: "true"

# These two meet the restricted Pod Security profile.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

serviceAccount:
  create: true
  # Empty means the name of the chart's other objects.
  name: ""
  annotations: {}
rbac:
  create: true

# More flags for `serve`. They come last, so they override the chart's.
extraArgs: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
# The name of the chart's objects. Empty derives it from the release's.
fullnameOverride: ""

# Limits ingress only. Each list holds NetworkPolicy peers; an empty one admits nobody.
networkPolicy:
  enabled: true
  # Any pod in this namespace. An autoscaler on the host network needs an ipBlock of the nodes, as `doctor` will say.
  grpcFrom:
    - podSelector: {}
  # Any pod in the cluster. A scraper on the host network needs an ipBlock too.
  metricsFrom:
    - namespaceSelector: {}
  # Applies only with http.tokenSecret. Add your ingress controller, if it is in another namespace.
  httpFrom:
    - podSelector: {}

# These two need the Prometheus Operator. `labels` are those that your Prometheus selects by.
serviceMonitor:
  enabled: false
  labels: {}
  interval: 30s
prometheusRule:
  enabled: false
  labels: {}
  # PromQL matchers for the service's series. Empty means those that the ServiceMonitor gives.
  selector: ""
  # PromQL matchers for the autoscaler's series. Empty means this namespace.
  autoscalerSelector: ""
  # Keep it below tls.certManager.renewBefore.
  certificateWarningDays: 14

# A ConfigMap for Grafana's dashboard sidecar.
dashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"
  annotations: {}
