{{- define "c32.labels" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "c32.scheme" -}}
{{ if .Values.tls.secretName }}tls+{{ end }}tcp
{{- end }}

{{/* Named one by one, so that a daemon which has lost its GPUs never falls back to the CPU. */}}
{{- define "c32.devices" -}}
{{ range until (int .Values.gpus) }}{{ if . }},{{ end }}cuda:{{ . }}{{ else }}cpu{{ end }}
{{- end }}

{{/* The name of the Secret of tokens, or nothing. */}}
{{- define "c32.tokens" -}}
{{- if and .Values.tokens.text .Values.tokens.secretName }}
{{- fail "set only one of tokens.text and tokens.secretName" }}
{{- else if .Values.tokens.text }}
{{- .Release.Name }}-tokens
{{- else }}
{{- .Values.tokens.secretName | default "" }}
{{- end }}
{{- end }}
