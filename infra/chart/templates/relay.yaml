{{- $relay := .Values.relay | default dict }}
{{- with $relay.publicKey }}
{{- $args := list "relay" (printf "--cluster=%v" $.Values.cluster) (printf "--queue-url-prefix=%v" $.Values.queueUrlPrefix) "--key-file=/var/run/ashore/key/key.pem" "--port=8080" }}
{{- range $name, $id := $relay.functions }}{{ $args = append $args (printf "--function=%s=%s" $name $id) }}{{ end }}
{{- $users := list }}
{{- range (include "ashore.spec" $ | fromYaml).functions }}{{ $users = append $users (print "ashore:" .) }}{{ end }}
{{ include "ashore.podAccount" (dict "name" "ashore-relay" "namespace" "ashore-system" "values" $.Values) }}
---
# It has no right of its own. It makes each request as the function that sent it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: ashore-relay
  labels: {{- include "ashore.labels" $ | nindent 4 }}
rules: [{ apiGroups: [""], resources: [users], verbs: [impersonate], resourceNames: {{ toJson $users }} }]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: ashore-relay
  labels: {{- include "ashore.labels" $ | nindent 4 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: ashore-relay }
subjects: [{ kind: ServiceAccount, namespace: ashore-system, name: ashore-relay }]
---
{{ include "ashore.workload" (dict
  "root" $
  "name" "ashore-relay"
  "replicas" $relay.replicas
  "command" (concat (list "node") ($relay.nodeFlags | default list) (list "/app/index.mjs"))
  "args" $args
  "env" (concat (list (dict "name" "AWS_EC2_METADATA_DISABLED" "value" "true")) $.Values.forwarder.env)
  "sends" true
  "secret" $.Values.aws.credentialsSecret
  "volumes" (list (dict "name" "key" "secret" (dict "secretName" "ashore-relay")))
  "resources" $relay.resources
  "podAnnotations" (dict "ashore.dev/credentials" (toJson $.Values.aws | sha256sum | trunc 16) "ashore.dev/key" .)
) }}
{{- end }}
