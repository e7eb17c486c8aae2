image:
  repository: c32 # where you pushed the image of deploy/image
  tag: "" # the chart's appVersion
  pullSecrets: []

replicas: 1 # daemons; no two share a node
gpus: 1 # for each daemon; with 0 it uses the CPU
gpuResource: nvidia.com/gpu # or a MIG profile's or a shared GPU's, such as nvidia.com/mig-3g.40gb
ipv6: false # listen on IPv6 as well as IPv4, as an IPv6 or dual-stack cluster needs

# Clients need a token, a certificate (tls.mutual), or both.
tokens:
  text: "" # the token file, of which the chart makes a Secret
  secretName: "" # or a Secret of yours, with the key "tokens"
tls:
  secretName: "" # a Secret with tls.crt and tls.key; without one the daemons use plain TCP
  mutual: false # clients need a certificate from the Secret's ca.crt

graceSeconds: 25 # how long running jobs may take once a pod is told to stop
extraArgs: [] # more flags of c32d, such as --quota=16G

# For each daemon's saved arrays and compiled kernels.
storage:
  size: 20Gi
  className: "" # the cluster's default

resources: {} # besides the GPUs
runtimeClassName: ""
nodeSelector: {}
tolerations:
  - key: nvidia.com/gpu
    operator: Exists
    effect: NoSchedule

serviceMonitor:
  enabled: false
  labels: {}

# Each list holds peers, as in a NetworkPolicy's "from". An empty list admits nobody.
networkPolicy:
  enabled: false
  clients:
    - podSelector: {} # the release's namespace
  monitors: []
