# `ashore cluster add` sets these four and two values of relay, and prints them with --print-values.
cluster: ""
queueUrlPrefix: ""
aws:
  # For IRSA. Pod Identity needs nothing here.
  roleArn: ""
  # With --sender oidc: the role that the pods assume with a projected token.
  webIdentityRoleArn: ""
  # With --sender keys: a Secret with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. A new version restarts the forwarder.
  credentialsSecret: ""
  credentialsVersion: ""
# A service account and token for each function, where neither EKS nor a client certificate lets them in.
functionTokens: false

# With a tag or digest.
image: ""
# Secrets in ashore-system, and of the same names in the webhook server's namespace.
imagePullSecrets: []

# The cluster's config.yaml. A feature whose mode is "off" is granted nothing.
settings: {}

# Those that the cluster lacks. One that something else installed is left alone.
installCrds: true

scans:
  # The pull secrets that scan-image may read, such as {namespace: shop, names: [regcred]}.
  # Without a namespace an item holds in all of them; without names, for every Secret of its namespace.
  pullSecrets: []
  # The custom kinds in settings.scans.workloadKinds, such as {apiGroups: [argoproj.io], resources: [rollouts]}.
  workloads: []

labelRules:
  # What rules may watch and patch, such as {apiGroups: [""], resources: [namespaces]}.
  targets: []

watchers:
  # What the forwarder may watch for Watchers, when settings.watchers.source is watch.
  targets: []
  # In the hub: the Secrets that the fleet settings name, in the form of scans.pullSecrets.
  hubSecrets: []

forwarder:
  resources:
    requests: { cpu: 20m, memory: 96Mi }
    limits: { memory: 128Mi }
  # The limit above holds 150,000 pods. The forwarder says when it needs more. These flags trade CPU in a list for memory.
  nodeFlags:
    - --max-semi-space-size=1
    - --max-old-space-size=36
    - --no-turbofan
    - --no-maglev
    - --v8-pool-size=1
    - --optimize-for-size
    - --no-incremental-marking
    - --single-threaded-gc
  # Such as {name: HTTPS_PROXY, value: "http://proxy.example.com:3128"}, for calls to AWS. The API server is reached directly.
  env: []
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  priorityClassName: ""

# For a cluster that the functions cannot reach. It takes the forwarder's env and its place among the nodes.
relay:
  # `ashore cluster add --connect relay` sets these two. Without a key there is no relay.
  publicKey: ""
  functions: {}
  replicas: 1
  resources:
    requests: { cpu: 20m, memory: 96Mi }
    limits: { memory: 128Mi }
  nodeFlags:
    [
      --max-semi-space-size=1,
      --max-old-space-size=32,
      --no-turbofan,
      --no-maglev,
      --v8-pool-size=1,
      --optimize-for-size,
      --no-incremental-marking,
      --single-threaded-gc,
    ]

exporter:
  enabled: false
  # Labels of a workload to add to its scans' series.
  scanLabels: []
  # Labels of a report to add to its series as k8s_label_KEY, besides those in settings.reports.resourceLabels.
  reportLabels: []
  # The metrics that are off by default, such as trivy_vulnerability_id. docs/metrics.md lists them.
  extraMetrics: []
  # The most memory for their findings. Raise the limit below by as much as you raise this.
  maxFindingsMiB: 64
  resources:
    requests: { cpu: 20m, memory: 128Mi }
    limits: { memory: 256Mi }
  # These make Node collect garbage before the heap grows much. They set no limit, so a larger cluster needs only more memory.
  nodeFlags: [--max-semi-space-size=2, --heap-growing-percent=30]

# For the forwarder and the exporter. It needs the Prometheus operator's CRD.
serviceMonitor:
  enabled: false
  labels: {}
