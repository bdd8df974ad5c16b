channels:
  - conda-forge
  - nodefaults
dependencies:
  - nodejs=24.16.0
  - openssl=3
  - etcd=3.4.16
  - kubernetes-server=1.34.3
  - kubernetes-client=1.34.3
  - kubernetes-helm=4.2.0
  - trivy=0.70.0
  - crane=0.21.6
  - kyverno-cli=1.17.1
