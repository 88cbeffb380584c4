AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: A sample subsystem whose worker is a state machine. Exports a day's shop orders, for two tenants only.

Parameters:
  Recruiter:
    Type: String
    Default: integration

Resources:
  Entry:
    Type: AWS::Serverless::Application
    Properties:
      Location: ../../entry_worker/template.yaml
      Parameters:
        Recruiter: !Ref Recruiter
        Subsystem: subsystem-b
        JobType: state_machine
        WorkerArn: !Ref Worker
        ApplyWhen: "!tenant || contains(['acme', 'sakura'], tenant)"

  Worker:
    Type: AWS::Serverless::StateMachine
    Properties:
      Tags:
        recruit: !Ref Recruiter # The recruiter may call only workers that carry its name.
      DefinitionUri: worker.asl.json
      DefinitionSubstitutions:
        ExportFunctionArn: !GetAtt ExportFunction.Arn
      Role: !GetAtt WorkerRole.Arn

  WorkerRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: sts:AssumeRole
            Principal: {Service: states.amazonaws.com}
            Condition:
              StringEquals: {aws:SourceAccount: !Ref AWS::AccountId}
      Policies:
        - PolicyName: work
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - {Effect: Allow, Action: lambda:InvokeFunction, Resource: !GetAtt ExportFunction.Arn}

  ExportFunction:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: src/
      Handler: shop_orders.handler
      Runtime: python3.13
      Architectures: [arm64]
      MemorySize: 512
      Timeout: 30
      Role: !GetAtt ExportFunctionRole.Arn
      LoggingConfig:
        LogGroup: !Ref LogGroup
      Environment:
        Variables:
          EXPORT_BUCKET: !GetAtt Exports.Outputs.BucketName

  ExportFunctionRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: sts:AssumeRole, Principal: {Service: lambda.amazonaws.com}}
      ManagedPolicyArns:
        - !GetAtt Exports.Outputs.WriterPolicyArn
      Policies:
        - PolicyName: work
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - {Effect: Allow, Action: [logs:CreateLogStream, logs:PutLogEvents], Resource: !GetAtt LogGroup.Arn}

  Exports:
    Type: AWS::Serverless::Application
    Properties:
      Location: ../../export_bucket/template.yaml
      Parameters:
        Recruiter: !Ref Recruiter
        Subsystem: subsystem-b

  LogGroup:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: 30

Outputs:
  ExportBucketName:
    Value: !GetAtt Exports.Outputs.BucketName
