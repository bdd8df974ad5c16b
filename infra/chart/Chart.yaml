apiVersion: v2
name: ashore
description: Ashore's forwarder, and the identities under which its functions work on this cluster
type: application
version: 0.1.0
appVersion: 0.1.0
