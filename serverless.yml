# `npm run deploy -- --stage prod --region eu-west-1` builds dist/ and deploys this. See docs/deploy.md.
service: ashore
frameworkVersion: "4"
configValidationMode: error
plugins: [./infra/offline-package.cjs]

params:
  default:
    alarmEmail: ""
    logRetentionDays: 30
    # Invocations at once, for the whole fleet: of each function, and of scan-image. From 2 to 1000.
    concurrency: 10
    scanConcurrency: 10
    # Empty for Trivy's own. The public ones are rate-limited, so a large fleet names a mirror.
    trivyDbRepository: ""
    trivyJavaDbRepository: ""
    # How long a pull or a database download may make no progress. From 1s to 15m.
    pullProgressTimeout: 1m
  # prod:
  #   alarmEmail: platform@example.com
  #   vpc:
  #     subnetIds: [subnet-0123456789abcdef0, subnet-0fedcba9876543210]
  #     securityGroupIds: [sg-0123456789abcdef0]

provider:
  name: aws
  runtime: nodejs24.x
  # Or arm64. The build reads this line to choose the layer's Trivy.
  architecture: x86_64
  memorySize: 1024
  versionFunctions: false
  deploymentMethod: direct
  logRetentionInDays: ${param:logRetentionDays}
  vpc: ${param:vpc, null}
  environment: ${file(dist/stack.json):environment}

package:
  individually: true

layers:
  trivy:
    name: ashore-${sls:stage}-trivy
    package: { artifact: dist/layers/trivy.zip }
    compatibleArchitectures: ["${self:provider.architecture}"]

custom:
  function: &function
    handler: index.handler
    # Long work continues through its own queue, which Lambda would cut off after 16 hops.
    recursiveLoop: Allow
  queue: &queue
    batchSize: 10
    maximumConcurrency: ${param:concurrency}
    functionResponseType: ReportBatchItemFailures

# Roles are given by !Sub, since for a name or a !GetAtt the framework adds a DependsOn that cfn-lint rejects.
functions:
  reconcile-scans:
    <<: *function
    package: { artifact: dist/functions/reconcile-scans.zip }
    role: !Sub ${ReconcileScansRole.Arn}
    timeout: 120
    events:
      - sqs: { <<: *queue, arn: !GetAtt ReconcileScansQueue.Arn }

  scan-image:
    <<: *function
    package: { artifact: dist/functions/scan-image.zip }
    role: !Sub ${ScanImageRole.Arn}
    timeout: 900
    memorySize: 3008
    ephemeralStorageSize: 10240
    layers: [!Ref TrivyLambdaLayer]
    environment: &databases
      TRIVY_DB_REPOSITORY: ${param:trivyDbRepository}
      TRIVY_JAVA_DB_REPOSITORY: ${param:trivyJavaDbRepository}
      ASHORE_PULL_PROGRESS_TIMEOUT: ${param:pullProgressTimeout}
    events:
      - sqs:
          <<: *queue
          arn: !GetAtt ScanImageQueue.Arn
          batchSize: 1
          maximumConcurrency: ${param:scanConcurrency}

  sync-webhooks:
    <<: *function
    package: { artifact: dist/functions/sync-webhooks.zip }
    role: !Sub ${SyncWebhooksRole.Arn}
    timeout: 120
    memorySize: 512
    events:
      - sqs: { <<: *queue, arn: !GetAtt SyncWebhooksQueue.Arn }

  deliver-events:
    <<: *function
    package: { artifact: dist/functions/deliver-events.zip }
    role: !Sub ${DeliverEventsRole.Arn}
    timeout: 60
    memorySize: 512
    events:
      - sqs: { <<: *queue, arn: !GetAtt DeliverEventsQueue.Arn }

  sync-exceptions:
    <<: *function
    package: { artifact: dist/functions/sync-exceptions.zip }
    role: !Sub ${SyncExceptionsRole.Arn}
    timeout: 120
    memorySize: 512
    events:
      - sqs: { <<: *queue, arn: !GetAtt SyncExceptionsQueue.Arn }

  sync-waivers:
    <<: *function
    package: { artifact: dist/functions/sync-waivers.zip }
    role: !Sub ${SyncWaiversRole.Arn}
    timeout: 120
    memorySize: 512
    events:
      - sqs: { <<: *queue, arn: !GetAtt SyncWaiversQueue.Arn }

  audit-configs:
    <<: *function
    package: { artifact: dist/functions/audit-configs.zip }
    role: !Sub ${AuditConfigsRole.Arn}
    timeout: 600
    memorySize: 2048
    layers: [!Ref TrivyLambdaLayer]
    events:
      - sqs: { <<: *queue, arn: !GetAtt AuditConfigsQueue.Arn }

  purge-reports:
    <<: *function
    package: { artifact: dist/functions/purge-reports.zip }
    role: !Sub ${PurgeReportsRole.Arn}
    timeout: 300
    memorySize: 2048
    layers: [!Ref TrivyLambdaLayer]
    events:
      - sqs: { <<: *queue, arn: !GetAtt PurgeReportsQueue.Arn }

  apply-label-rules:
    <<: *function
    package: { artifact: dist/functions/apply-label-rules.zip }
    role: !Sub ${ApplyLabelRulesRole.Arn}
    timeout: 120
    events:
      - sqs: { <<: *queue, arn: !GetAtt ApplyLabelRulesQueue.Arn }

  reconcile-reports:
    <<: *function
    package: { artifact: dist/functions/reconcile-reports.zip }
    role: !Sub ${ReconcileReportsRole.Arn}
    timeout: 120
    events:
      - sqs: { <<: *queue, arn: !GetAtt ReconcileReportsQueue.Arn }

  scan-components:
    <<: *function
    package: { artifact: dist/functions/scan-components.zip }
    role: !Sub ${ScanComponentsRole.Arn}
    timeout: 600
    memorySize: 3008
    ephemeralStorageSize: 10240
    layers: [!Ref TrivyLambdaLayer]
    environment: *databases
    events:
      - sqs: { <<: *queue, arn: !GetAtt ScanComponentsQueue.Arn }

  sync-compliance:
    <<: *function
    package: { artifact: dist/functions/sync-compliance.zip }
    role: !Sub ${SyncComplianceRole.Arn}
    timeout: 300
    events:
      - sqs: { <<: *queue, arn: !GetAtt SyncComplianceQueue.Arn }

  sync-index:
    <<: *function
    package: { artifact: dist/functions/sync-index.zip }
    role: !Sub ${SyncIndexRole.Arn}
    timeout: 600
    memorySize: 2048
    # For its version, which tells whether a report is stale.
    layers: [!Ref TrivyLambdaLayer]
    events:
      - sqs: { <<: *queue, arn: !GetAtt SyncIndexQueue.Arn, batchSize: 2 }

  notify:
    <<: *function
    package: { artifact: dist/functions/notify.zip }
    role: !Sub ${NotifyRole.Arn}
    timeout: 300
    events:
      - sqs: { <<: *queue, arn: !GetAtt NotifyQueue.Arn, batchSize: 1 }

  cleanup:
    <<: *function
    package: { artifact: dist/functions/cleanup.zip }
    role: !Sub ${CleanupRole.Arn}
    # For its version, which tells whether a report is stale.
    layers: [!Ref TrivyLambdaLayer]
    environment: *databases
    timeout: 300
    events:
      - schedule: rate(15 minutes)
      - sqs: { <<: *queue, arn: !GetAtt CleanupQueue.Arn }

  wake:
    <<: *function
    package: { artifact: dist/functions/wake.zip }
    role: !Sub ${WakeRole.Arn}
    timeout: 30
    memorySize: 256
    # It talks to SQS alone.
    vpc: null
    events:
      - sqs: { <<: *queue, arn: !GetAtt TimerQueue.Arn }

resources: ${file(dist/stack.json):resources}
