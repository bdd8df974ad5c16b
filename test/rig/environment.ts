/** Makes sure that no AWS client, and no Trivy, finds the developer's account or reaches past loopback. */
export function isolateEnvironment() {
  for (const name of Object.keys(process.env)) {
    if (/^(AWS_|TRIVY_|ASHORE_|KUBERNETES_|KUBECONFIG$|(https?|all)_proxy$)/i.test(name)) delete process.env[name];
  }
  Object.assign(process.env, {
    AWS_ACCESS_KEY_ID: 'test',
    AWS_SECRET_ACCESS_KEY: 'test',
    AWS_REGION: 'us-east-1',
    AWS_ENDPOINT_URL: 'http://127.0.0.1:9',
    AWS_EC2_METADATA_DISABLED: 'true',
    AWS_CONFIG_FILE: '/dev/null',
    AWS_SHARED_CREDENTIALS_FILE: '/dev/null',
    KUBECONFIG: '/dev/null',
    TRIVY_SKIP_DB_UPDATE: 'true',
    TRIVY_SKIP_JAVA_DB_UPDATE: 'true',
  });
}
