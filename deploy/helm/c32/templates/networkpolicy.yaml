{{- if .Values.networkPolicy.enabled -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "c32.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "c32.labels" . | nindent 6 }}
  policyTypes: [Ingress, Egress] # a daemon opens no connections
  {{- with .Values.networkPolicy }}
  {{- if or .clients .monitors }}
  ingress:
    {{- /* A rule with an empty "from" would admit everybody. */}}
    {{- range $port, $peers := dict "rpc" .clients "http" .monitors }}
    {{- if $peers }}
    - from: {{ toJson $peers }}
      ports: [{port: {{ $port }}}]
    {{- end }}
    {{- end }}
  {{- end }}
  {{- end }}
{{- end }}
