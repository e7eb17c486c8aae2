{{- $tokens := include "c32.tokens" . }}
{{- if and .Values.tls.mutual (not .Values.tls.secretName) }}
{{- fail "tls.mutual needs tls.secretName" }}
{{- else if not (or $tokens .Values.tls.mutual) }}
{{- fail "clients need a token or a certificate: set tokens.text, tokens.secretName or tls.mutual" }}
{{- end }}
{{- $host := ternary "[::]" "0.0.0.0" .Values.ipv6 }}
{{- $resources := .Values.resources }}
{{- with int .Values.gpus }}
{{- $resources = merge (dict "limits" (dict $.Values.gpuResource .)) $resources }}
{{- end -}}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "c32.labels" . | nindent 4 }}
spec:
  serviceName: {{ .Release.Name }}
  replicas: {{ int .Values.replicas }}
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{- include "c32.labels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "c32.labels" . | nindent 8 }}
      {{- with .Values.tokens.text }}
      annotations:
        # Tokens are read at start, so new ones need new pods.
        checksum/tokens: {{ sha256sum . | quote }}
      {{- end }}
    spec:
      terminationGracePeriodSeconds: {{ add .Values.graceSeconds 5 }}
      automountServiceAccountToken: false
      enableServiceLinks: false
      {{- with .Values.runtimeClassName }}
      runtimeClassName: {{ quote . }}
      {{- end }}
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {{- include "c32.labels" . | nindent 18 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: c32d
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          args:
            - --listen={{ include "c32.scheme" . }}://{{ $host }}:3232
            - --http={{ $host }}:9232
            - --devices={{ include "c32.devices" . }}
            - --data-dir=/var/lib/c32/arrays
            - --cache-dir=/var/lib/c32/kernels
            - --grace={{ int .Values.graceSeconds }}
            - --log-format=json
            {{- if $tokens }}
            - --token-file=/etc/c32/tokens/tokens
            {{- end }}
            {{- if .Values.tls.secretName }}
            - --tls-cert=/etc/c32/tls/tls.crt
            - --tls-key=/etc/c32/tls/tls.key
            {{- end }}
            {{- if .Values.tls.mutual }}
            - --tls-ca=/etc/c32/tls/ca.crt
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          ports:
            - {name: rpc, containerPort: 3232}
            - {name: http, containerPort: 9232}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          resources: {{ toJson $resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/c32}
            {{- if $tokens }}
            - {name: tokens, mountPath: /etc/c32/tokens, readOnly: true}
            {{- end }}
            {{- if .Values.tls.secretName }}
            - {name: tls, mountPath: /etc/c32/tls, readOnly: true}
            {{- end }}
      volumes:
        {{- with $tokens }}
        - name: tokens
          secret: {secretName: {{ quote . }}, defaultMode: 0440}
        {{- end }}
        {{- with .Values.tls.secretName }}
        - name: tls
          secret: {secretName: {{ quote . }}, defaultMode: 0440}
        {{- end }}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.storage.className }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests:
            storage: {{ quote .Values.storage.size }}
