{{- if .Values.tokens.text -}}
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "c32.tokens" . }}
  labels: {{- include "c32.labels" . | nindent 4 }}
data:
  tokens: {{ b64enc .Values.tokens.text | quote }}
{{- end }}
