# Handles belong to one daemon, so nothing balances load. This gives each daemon a name of its own.
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "c32.labels" . | nindent 4 }}
spec:
  {{- if .Values.ipv6 }}
  ipFamilyPolicy: PreferDualStack
  {{- end }}
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "c32.labels" . | nindent 4 }}
  ports:
    - {name: rpc, port: 3232, targetPort: rpc}
    - {name: http, port: 9232, targetPort: http}
---
# The daemon on the client's own node.
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-local
  labels: {{- include "c32.labels" . | nindent 4 }}
spec:
  {{- if .Values.ipv6 }}
  ipFamilyPolicy: PreferDualStack
  {{- end }}
  internalTrafficPolicy: Local
  selector: {{- include "c32.labels" . | nindent 4 }}
  ports:
    - {name: rpc, port: 3232, targetPort: rpc}
