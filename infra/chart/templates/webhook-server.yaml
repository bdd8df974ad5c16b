{{- /* sync-webhooks keeps the server itself, for as long as a webhook calls it. */}}
{{- $facts := include "ashore.facts" . | fromJson }}
{{- if $facts.hasServer }}
{{- if and (ne $facts.serverNamespace "ashore-system") (not (lookup "v1" "Namespace" "" $facts.serverNamespace)) }}
apiVersion: v1
kind: Namespace
metadata:
  name: {{ quote $facts.serverNamespace }}
  # Others may come to live in it, so nothing may ever delete it on our account.
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
---
{{- end }}
{{ include "ashore.podAccount" (dict "name" "skr-webhook" "namespace" $facts.serverNamespace "values" .Values) }}
{{- end }}
