service: ashore
frameworkVersion: "4"
configValidationMode: error

provider:
  name: aws
  runtime: nodejs24.x
  memorySize: 1024
  environment:
    ASHORE_SERVICE: !Ref AWS::StackName
    ASHORE_QUEUE_URL_PREFIX: !Sub https://sqs.${AWS::Region}.${AWS::URLSuffix}/${AWS::AccountId}/${AWS::StackName}-
    ASHORE_BUCKET: !Ref Store
    ASHORE_FLEET_PATH: /ashore/${sls:stage}
    ASHORE_FUNCTION_ROLE_IDS: !GetAtt IamRoleLambdaExecution.RoleId
  iam:
    role:
      statements:
        - Effect: Allow
          Action: sqs:SendMessage
          Resource: !Sub arn:${AWS::Partition}:sqs:${AWS::Region}:${AWS::AccountId}:${AWS::StackName}-*
        - Effect: Allow
          Action: [s3:GetObject, s3:PutObject, s3:ListBucket]
          Resource: [!GetAtt Store.Arn, !Sub "${Store.Arn}/*"]
        - Effect: Allow
          Action: [ssm:GetParameter, ssm:GetParametersByPath]
          Resource: !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/ashore/${sls:stage}/*

package:
  individually: true

functions:
  reconcile-scans:
    handler: index.handler
    package: { artifact: dist/functions/reconcile-scans.zip }
    timeout: 120
    recursiveLoop: Allow
    events:
      - sqs: { arn: !GetAtt ReconcileScansQueue.Arn, batchSize: 10, functionResponseType: ReportBatchItemFailures }

  scan-image:
    handler: index.handler
    package: { artifact: dist/functions/scan-image.zip }
    timeout: 900
    memorySize: 3008
    ephemeralStorageSize: 10240
    recursiveLoop: Allow
    events:
      - sqs: { arn: !GetAtt ScanImageQueue.Arn, batchSize: 1, functionResponseType: ReportBatchItemFailures }

  cleanup:
    handler: index.handler
    package: { artifact: dist/functions/cleanup.zip }
    timeout: 300
    recursiveLoop: Allow
    events:
      - schedule: rate(15 minutes)
      - sqs: { arn: !GetAtt CleanupQueue.Arn, batchSize: 10, functionResponseType: ReportBatchItemFailures }

  wake:
    handler: index.handler
    package: { artifact: dist/functions/wake.zip }
    timeout: 30
    memorySize: 256
    recursiveLoop: Allow
    events:
      - sqs: { arn: !GetAtt TimerQueue.Arn, batchSize: 10, functionResponseType: ReportBatchItemFailures }

resources: ${file(dist/resources.json)}
