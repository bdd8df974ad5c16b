apiVersion: v1
kind: ConfigMap
metadata:
  name: ashore
  namespace: ashore-system
  labels: {{- include "ashore.labels" . | nindent 4 }}
data:
  config.yaml: | {{- include "ashore.settings" . | fromJson | toYaml | nindent 4 }}
