{{- define "ashore.functions" -}}
cleanup reconcile-scans scan-image audit-configs purge-reports sync-webhooks deliver-events apply-label-rules sync-exceptions
{{- end }}

{{/* Who may do what. Without apiGroups a grant is for the core group, and without a namespace for the whole cluster. */}}
{{- define "ashore.grants" -}}
{{- $home := "ashore-system" }}
{{- $crds := "apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions]" }}
- { who: {{ toJson .functions }}, resources: [configmaps], namespace: {{ $home }}, names: [ashore], verbs: [get] }
- { who: {{ toJson .functions }}, resources: [events], verbs: [get, create] }
- { who: [forwarder, webhook-server], resources: [configmaps], namespace: {{ $home }}, names: [ashore], verbs: [get, list, watch] }
- { who: [forwarder], {{ $crds }}, verbs: [list, watch] }

{{- $scans := "apiGroups: [stas.statnett.no], resources: [containerimagescans]" }}
{{- $audits := "apiGroups: [aquasecurity.github.io], resources: [configauditreports, clusterconfigauditreports]" }}
{{- $sources := "apiGroups: [policy.giantswarm.io], resources: [policyexceptions, policymanifests]" }}
{{- $workloads := concat .Values.scans.workloads (list
  (dict "apiGroups" (list "") "resources" (list "pods" "replicationcontrollers"))
  (dict "apiGroups" (list "apps") "resources" (list "deployments" "replicasets" "statefulsets" "daemonsets"))
  (dict "apiGroups" (list "batch") "resources" (list "cronjobs" "jobs"))) }}

# What `ashore doctor`, `find` and `report` read, whichever features are on.
- { who: [cleanup], resources: [pods], verbs: [list] }
- { who: [cleanup], resources: [nodes], verbs: [get, list] }
- { who: [cleanup], resources: [configmaps], names: [trivy-operator-config], verbs: [get] }
- { who: [cleanup], apiGroups: [apps], resources: [deployments], verbs: [list] }
- { who: [cleanup], {{ $crds }}, verbs: [get, list] }
- { who: [cleanup], {{ $scans }}, verbs: [list] }
- { who: [cleanup], {{ $audits }}, verbs: [list] }
- { who: [cleanup], {{ $sources }}, verbs: [list] }
- { who: [cleanup], apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create] }
{{- include "ashore.grantEach" (list "cleanup" "get" $workloads) }}

- { who: [exporter], {{ $scans }}, verbs: [list, watch] }
- { who: [exporter], apiGroups: [aquasecurity.github.io], resources: [configauditreports], verbs: [list, watch] }

{{- if .active.scans }}
{{- $reports := list
  (dict "apiGroups" (list "openreports.io") "resources" (list "reports"))
  (dict "apiGroups" (list "wgpolicyk8s.io") "resources" (list "policyreports")) }}
{{- include "ashore.grantEach" (list "forwarder" "list, watch" (concat $workloads $reports)) }}
{{- include "ashore.grantEach" (list "reconcile-scans" "get" $workloads) }}
{{- include "ashore.grantEach" (list "reconcile-scans" "get, list, create, patch, delete" $reports) }}
{{- include "ashore.grantEach" (list "scan-image" "get" .Values.scans.pullSecrets) }}
- { who: [forwarder], {{ $scans }}, verbs: [list, watch] }
- { who: [reconcile-scans], resources: [pods, nodes], verbs: [get, list] }
- { who: [reconcile-scans], apiGroups: [batch], resources: [jobs], verbs: [list] }
- { who: [reconcile-scans], {{ $scans }}, verbs: [get, list, create, patch, delete] }
- { who: [reconcile-scans], apiGroups: [stas.statnett.no], resources: [containerimagescans/status, containerimagescans/finalizers], verbs: [update] }
- { who: [scan-image], resources: [serviceaccounts], verbs: [get] }
{{- end }}

{{- if .active.audits }}
{{- $core := list "pods" "replicationcontrollers" "services" "resourcequotas" "limitranges" }}
{{- range list "configmap" "persistentvolumeclaim" "persistentvolume" }}
  {{- if regexMatch (printf "\\b%ss?\\b" .) $.auditedKinds }}{{ $core = append $core (print . "s") }}{{ end }}
{{- end }}
{{- $audited := list
  (dict "apiGroups" (list "") "resources" $core)
  (dict "apiGroups" (list "apps") "resources" (list "deployments" "replicasets" "statefulsets" "daemonsets"))
  (dict "apiGroups" (list "batch") "resources" (list "cronjobs" "jobs"))
  (dict "apiGroups" (list "networking.k8s.io") "resources" (list "ingresses" "networkpolicies"))
  (dict "apiGroups" (list "rbac.authorization.k8s.io") "resources" (list "roles" "rolebindings" "clusterroles" "clusterrolebindings"))
  (dict "apiGroups" (list "apiextensions.k8s.io") "resources" (list "customresourcedefinitions")) }}
{{- $policies := include "ashore.configMap" .policies }}
{{- $leases := printf "apiGroups: [coordination.k8s.io], resources: [leases], namespace: %s" $home }}
{{- include "ashore.grantEach" (list "forwarder" "list, watch" $audited) }}
{{- include "ashore.grantEach" (list "audit-configs" "get, list" $audited) }}
{{- include "ashore.grantEach" (list "purge-reports, cleanup" "list" $audited) }}
- { who: [forwarder], {{ $audits }}, verbs: [list, watch] }
- { who: [forwarder], {{ $policies }}, verbs: [list, watch] }
- { who: [audit-configs, purge-reports, cleanup], {{ $policies }}, verbs: [get] }
- { who: [audit-configs], {{ $audits }}, verbs: [get, list, create, update, delete] }
- { who: [purge-reports], {{ $audits }}, verbs: [list, delete] }
- { who: [audit-configs, purge-reports, cleanup], {{ $leases }}, names: [ashore-audits], verbs: [get] }
- { who: [audit-configs, purge-reports], {{ $leases }}, names: [ashore-audits], verbs: [update] }
- { who: [audit-configs, purge-reports], {{ $leases }}, verbs: [create] }
{{- end }}

{{- $validating := "apiGroups: [admissionregistration.k8s.io], resources: [validatingwebhookconfigurations], names: [skr-webhook]" }}
{{- $mutating := "apiGroups: [admissionregistration.k8s.io], resources: [mutatingwebhookconfigurations], names: [ashore-label-rules]" }}
{{- $server := list
  (dict "apiGroups" (list "") "resources" (list "secrets") "names" (list "skr-webhook-tls"))
  (dict "apiGroups" (list "") "resources" (list "services") "names" (list "skr-webhook"))
  (dict "apiGroups" (list "apps") "resources" (list "deployments") "names" (list "skr-webhook")) }}

{{- if or .active.watchers .active.labelRules }}
- { who: [forwarder], resources: [namespaces], names: [kube-system], verbs: [list, watch] }
# In any namespace, so that it can clear away a server that earlier settings asked for.
{{- include "ashore.grantEach" (list "sync-webhooks" "get, delete" $server) }}
- { who: [sync-webhooks], {{ $validating }}, verbs: [get, delete] }
- { who: [sync-webhooks], {{ $mutating }}, verbs: [get, delete] }
{{- end }}

{{- if .hasServer }}
{{- range $server }}{{ $_ := set . "namespace" $.serverNamespace }}{{ end }}
{{- include "ashore.grantEach" (list "forwarder" "list, watch" $server) }}
# A server-side apply names what it creates, so even create can be limited by name.
{{- include "ashore.grantEach" (list "sync-webhooks" "create, patch" $server) }}
{{- end }}
{{- range compact (list (ternary $validating "" .validates) (ternary $mutating "" .mutates)) }}
- { who: [forwarder], {{ . }}, verbs: [list, watch] }
- { who: [sync-webhooks], {{ . }}, verbs: [create, patch, update] }
{{- end }}

{{- include "ashore.grantEach" (list "sync-webhooks, deliver-events" "get" .Values.watchers.hubSecrets) }}
{{- if .active.watchers }}
{{- $feeds := include "ashore.configMap" "ashore-system/ashore-watchers" }}
- { who: [forwarder], apiGroups: [operator.kyma-project.io], resources: [watchers], verbs: [list, watch] }
- { who: [sync-webhooks], apiGroups: [operator.kyma-project.io], resources: [watchers], verbs: [list] }
- { who: [sync-webhooks], apiGroups: [operator.kyma-project.io], resources: [watchers/status], verbs: [patch] }
- { who: [sync-webhooks], {{ $feeds }}, verbs: [get, create, patch, delete] }
{{- if .byWatch }}
- { who: [cleanup], {{ $feeds }}, verbs: [get] }
- { who: [forwarder], {{ $feeds }}, verbs: [get, list, watch] }
{{- include "ashore.grantEach" (list "forwarder" "list, watch" .Values.watchers.targets) }}
{{- end }}
{{- end }}

{{- if .active.labelRules }}
{{- $rules := include "ashore.configMap" .rules }}
- { who: [forwarder, webhook-server], {{ $rules }}, verbs: [get, list, watch] }
- { who: [apply-label-rules, sync-webhooks, cleanup], {{ $rules }}, verbs: [get] }
- { who: [forwarder], resources: [namespaces], verbs: [list, watch] }
- { who: [apply-label-rules], resources: [namespaces], verbs: [get] }
{{- include "ashore.grantEach" (list "forwarder" "list, watch" .Values.labelRules.targets) }}
{{- include "ashore.grantEach" (list "apply-label-rules" "get, list, patch" .Values.labelRules.targets) }}
{{- end }}

{{- if .active.exceptions }}
{{- $policies := list
  (dict "apiGroups" (list "kyverno.io") "resources" (list "clusterpolicies"))
  (dict "apiGroups" (list "policies.kyverno.io") "resources" (list "validatingpolicies" "imagevalidatingpolicies" "mutatingpolicies" "generatingpolicies" "deletingpolicies")) }}
{{- $outputs := "apiGroups: [kyverno.io, policies.kyverno.io], resources: [policyexceptions]" }}
{{- include "ashore.grantEach" (list "forwarder" "list, watch" $policies) }}
{{- include "ashore.grantEach" (list "sync-exceptions" "get" $policies) }}
{{- include "ashore.grantEach" (list "cleanup" "list" $policies) }}
- { who: [forwarder], {{ $sources }}, verbs: [list, watch] }
- { who: [forwarder], {{ $outputs }}, verbs: [list, watch] }
- { who: [cleanup], {{ $outputs }}, verbs: [list] }
- { who: [sync-exceptions], {{ $sources }}, verbs: [get, list] }
- { who: [sync-exceptions], {{ $outputs }}, verbs: [get, create, update, delete] }
- { who: [sync-exceptions], apiGroups: [policy.giantswarm.io], resources: [policyexceptions/status, policymanifests/status], verbs: [patch] }
- { who: [sync-exceptions], {{ $crds }}, names: [policyexceptions.policy.giantswarm.io, policymanifests.policy.giantswarm.io], verbs: [get] }
{{- end }}
{{- end }}

{{/* Takes who, verbs and a list of targets. A target that names no resources is of Secrets. */}}
{{- define "ashore.grantEach" -}}
{{- range index . 2 }}
- {{ toJson (merge (dict "who" (splitList ", " (index $ 0)) "verbs" (splitList ", " (index $ 1))) . (dict "resources" (list "secrets"))) }}
{{- end }}
{{- end }}

{{/* The fields of a grant for the ConfigMap NAMESPACE/NAME. */}}
{{- define "ashore.configMap" -}}
{{- $parts := splitList "/" . }}
{{- if ne (len $parts) 2 }}{{ fail (printf "settings: expected a ConfigMap as namespace/name, not %q" .) }}{{ end -}}
resources: [configmaps], namespace: {{ first $parts | quote }}, names: [{{ last $parts | quote }}]
{{- end }}
