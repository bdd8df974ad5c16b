{{- $cluster := required "cluster is required; 'ashore cluster add --print-values' prints it" .Values.cluster }}
{{- $queues := required "queueUrlPrefix is required; 'ashore cluster add --print-values' prints it" .Values.queueUrlPrefix }}
{{- /* Without credentials of its own it must fail, and not send under its node's role. */}}
{{- /* The C library then gives a large buffer's memory back when it is freed. */}}
{{- $env := list (dict "name" "AWS_EC2_METADATA_DISABLED" "value" "true") (dict "name" "MALLOC_MMAP_THRESHOLD_" "value" "32768") (dict "name" "MALLOC_ARENA_MAX" "value" "1") }}
{{- $limit := dict "resourceFieldRef" (dict "resource" "limits.memory" "divisor" "1Mi") }}
{{- $env = append $env (dict "name" "ASHORE_MEMORY_LIMIT_MIB" "valueFrom" $limit) }}
{{ include "ashore.podAccount" (dict "name" "ashore-forwarder" "namespace" "ashore-system" "values" .Values) }}
---
{{ include "ashore.workload" (dict
  "root" .
  "name" "ashore-forwarder"
  "command" (concat (list "node") .Values.forwarder.nodeFlags (list "/app/index.mjs"))
  "args" (list "forward" (printf "--cluster=%v" $cluster) (printf "--queue-url-prefix=%v" $queues) "--port=8080")
  "env" (concat $env .Values.forwarder.env)
  "sends" true
  "secret" .Values.aws.credentialsSecret
  "resources" .Values.forwarder.resources
  "annotations" (dict "ashore.dev/cluster" $cluster "ashore.dev/queues" $queues)
  "podAnnotations" (dict "ashore.dev/credentials" (toJson .Values.aws | sha256sum | trunc 16))
) }}
