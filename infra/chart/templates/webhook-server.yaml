{{- /* sync-webhooks keeps the server itself, for as long as a webhook calls it. */}}
{{- $facts := include "ashore.facts" . | fromJson }}
{{- if $facts.hasServer }}
{{- if and (ne $facts.serverNamespace "ashore-system") (not (lookup "v1" "Namespace" "" $facts.serverNamespace)) }}
apiVersion: v1
kind: Namespace
metadata:
  name: {{ quote $facts.serverNamespace }}
  annotations: {{- include "ashore.keep" . | nindent 4 }}
---
{{- end }}
{{ include "ashore.podAccount" (dict "name" "skr-webhook" "namespace" $facts.serverNamespace "values" .Values) }}
{{- end }}
