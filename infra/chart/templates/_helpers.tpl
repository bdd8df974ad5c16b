{{- define "ashore.labels" -}}
app.kubernetes.io/part-of: ashore
ashore.dev/installed: "true"
{{- end }}

{{/* For a CRD or a namespace, whose deletion would take other people's objects with it. */}}
{{- define "ashore.keep" -}}
helm.sh/resource-policy: keep
argocd.argoproj.io/sync-options: Prune=false,Delete=false
argocd.argoproj.io/compare-options: IgnoreExtraneous
kustomize.toolkit.fluxcd.io/prune: disabled
{{- end }}

{{/* Prints "true" for a value that is true, quoted or not. A template would take the string "false" for true. */}}
{{- define "ashore.isTrue" -}}
{{- if eq (toString . | trim | lower) "true" }}true{{ end }}
{{- end }}

{{- define "ashore.image" -}}
{{ required "image is required: the forwarder's image, with a tag or digest" .Values.image }}
{{- end }}

{{/* config.yaml, as JSON. Helm reads YAML 1.1, in which a bare off is false. */}}
{{- define "ashore.settings" -}}
{{- $settings := dict "watchers" (dict) }}
{{- range $key, $section := deepCopy (.Values.settings | default dict) }}
  {{- $section = $section | default dict }}
  {{- if eq (toString $section.mode) "false" }}{{ $_ := set $section "mode" "off" }}{{ end }}
  {{- $_ := set $settings $key $section }}
{{- end }}
{{- $_ := set $settings.watchers "image" ($settings.watchers.image | default (include "ashore.image" .)) }}
{{- with .Values.aws.webIdentityRoleArn }}{{ $_ := set $settings.watchers "webIdentityRoleArn" . }}{{ end }}
{{- toJson $settings }}
{{- end }}

{{- define "ashore.podAccount" -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .name }}
  namespace: {{ .namespace | quote }}
  labels: {{- include "ashore.labels" . | nindent 4 }}
  {{- with .values.aws.roleArn }}
  annotations:
    eks.amazonaws.com/role-arn: {{ quote . }}
  {{- end }}
{{- with .values.imagePullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- end }}

{{/* A Deployment from the image, with its Service. It takes root, name, args and resources, and may take more. */}}
{{- define "ashore.workload" -}}
{{- $values := .root.Values }}
{{- $env := .env | default list }}
{{- $volumes := .volumes | default list }}
{{- with and .sends $values.aws.webIdentityRoleArn }}
  {{- $env = concat $env (list (dict "name" "AWS_ROLE_ARN" "value" .) (dict "name" "AWS_WEB_IDENTITY_TOKEN_FILE" "value" "/var/run/ashore/aws-token/token")) }}
  {{- $token := dict "serviceAccountToken" (dict "audience" "sts.amazonaws.com" "expirationSeconds" 3600 "path" "token") }}
  {{- $volumes = append $volumes (dict "name" "aws-token" "projected" (dict "sources" (list $token))) }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .name }}
  namespace: ashore-system
  labels: {{- include "ashore.labels" . | nindent 4 }}
  annotations: {{ toJson (.annotations | default dict) }}
spec:
  replicas: {{ .replicas | default 1 | toString | trim | int }}
  selector:
    matchLabels: { app.kubernetes.io/name: {{ .name }} }
  template:
    metadata:
      labels: { app.kubernetes.io/name: {{ .name }}, app.kubernetes.io/part-of: ashore }
      annotations: {{ toJson (merge (dict) (.podAnnotations | default dict) $values.forwarder.podAnnotations) }}
    spec:
      serviceAccountName: {{ .name }}
      enableServiceLinks: false
      nodeSelector: {{ toJson (merge (dict) $values.forwarder.nodeSelector (dict "kubernetes.io/os" "linux")) }}
      {{- with $values.forwarder.tolerations }}
      tolerations: {{ toJson . }}
      {{- end }}
      {{- with $values.forwarder.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      {{- /* The image's numeric USER applies. OpenShift assigns a user itself, and refuses a pod that names another. */}}
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      {{- with $volumes }}
      volumes: {{ toJson . }}
      {{- end }}
      containers:
        - name: {{ trimPrefix "ashore-" .name }}
          image: {{ include "ashore.image" .root | quote }}
          {{- with .command }}
          command: {{ toJson . }}
          {{- end }}
          args: {{ toJson .args }}
          {{- with $env }}
          env: {{ toJson . }}
          {{- end }}
          {{- with .secret }}
          envFrom: [{ secretRef: { name: {{ quote . }} } }]
          {{- end }}
          {{- with $volumes }}
          volumeMounts:
            {{- range . }}
            - { name: {{ .name }}, mountPath: /var/run/ashore/{{ .name }}, readOnly: true }
            {{- end }}
          {{- end }}
          ports: [{ name: http, containerPort: 8080 }]
          {{- /* On a busy node a start may take longer than the liveness probe waits. It gets 5 minutes. */}}
          startupProbe: { httpGet: { path: /healthz, port: http }, timeoutSeconds: 5, periodSeconds: 2, failureThreshold: 150 }
          readinessProbe: { httpGet: { path: /readyz, port: http }, timeoutSeconds: 5 }
          livenessProbe: { httpGet: { path: /healthz, port: http }, timeoutSeconds: 10, failureThreshold: 6 }
          resources: {{ toJson .resources }}
          securityContext:
            {{- /* containerd takes the user from the image's USER, but not the group, which would then be root's. */}}
            runAsGroup: 65532
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .name }}
  namespace: ashore-system
  labels: {{- include "ashore.labels" . | nindent 4 }}
spec:
  selector: { app.kubernetes.io/name: {{ .name }} }
  ports: [{ name: http, port: 8080, targetPort: http }]
{{- end }}
