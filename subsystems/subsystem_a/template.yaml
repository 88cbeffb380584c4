AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: A sample subsystem whose worker is a function. Exports a day's web orders.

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
        Subsystem: subsystem-a
        JobType: lambda
        WorkerArn: !GetAtt Worker.Arn

  Worker:
    Type: AWS::Serverless::Function
    Properties:
      Tags:
        recruit: !Ref Recruiter # The recruiter may call only workers that carry its name.
      CodeUri: src/
      Handler: web_orders.handler
      Runtime: python3.13
      Architectures: [arm64]
      MemorySize: 512
      Timeout: 30
      Role: !GetAtt WorkerRole.Arn
      LoggingConfig:
        LogGroup: !Ref LogGroup
      Environment:
        Variables:
          EXPORT_BUCKET: !GetAtt Exports.Outputs.BucketName

  WorkerRole:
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
        Subsystem: subsystem-a

  LogGroup:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: 30

Outputs:
  ExportBucketName:
    Value: !GetAtt Exports.Outputs.BucketName
