AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: Three teams' sample subsystems in one stack. Each tenant goes through extract, rate and invoice on its own.

Parameters:
  Recruiter:
    Type: String
    Default: integration
  BrokenTenant:
    Type: String
    Default: none
    Description: To try a failure, name a tenant, such as globex. Its rate job fails until you deploy with none again.
  SlowTenant:
    Type: String
    Default: none
    Description: Name a tenant, such as sakura, to see the others finish while its extract job takes 8 seconds.

Globals:
  Function:
    CodeUri: src/
    Runtime: python3.13
    Architectures: [arm64]
    MemorySize: 512
    Timeout: 20
    LoggingConfig:
      LogGroup: !Ref LogGroup

Resources:
  Extract:
    Type: AWS::Serverless::Application
    Properties:
      Location: ../../entry_worker/template.yaml
      Parameters:
        Recruiter: !Ref Recruiter
        Subsystem: extract
        JobType: lambda
        WorkerArn: !GetAtt ExtractWorker.Arn
        DeciderArn: !GetAtt ExtractDecider.Arn

  ExtractDecider:
    Type: AWS::Serverless::Function
    Properties:
      Handler: extract.decide
      Role: !GetAtt ExtractRole.Arn

  ExtractWorker:
    Type: AWS::Serverless::Function
    Properties:
      Handler: extract.handler
      Role: !GetAtt ExtractRole.Arn
      Environment:
        Variables:
          EXPORT_BUCKET: !GetAtt Exports.Outputs.BucketName
          SLOW_TENANT: !Ref SlowTenant
      Tags:
        recruit: !Ref Recruiter # The recruiter may call only workers that carry its name.

  ExtractRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: sts:AssumeRole, Principal: {Service: lambda.amazonaws.com}}
      ManagedPolicyArns:
        - !Ref LogPolicy
        - !GetAtt Exports.Outputs.WriterPolicyArn

  Exports:
    Type: AWS::Serverless::Application
    Properties:
      Location: ../../export_bucket/template.yaml
      Parameters:
        Recruiter: !Ref Recruiter
        Subsystem: extract

  Rate:
    Type: AWS::Serverless::Application
    Properties:
      Location: ../../entry_worker/template.yaml
      Parameters:
        Recruiter: !Ref Recruiter
        Subsystem: rate
        JobType: lambda
        WorkerArn: !GetAtt RateWorker.Arn
        ForEach: extract

  RateWorker:
    Type: AWS::Serverless::Function
    Properties:
      Handler: rate.handler
      Role: !GetAtt RateRole.Arn
      Environment:
        Variables:
          BROKEN_TENANT: !Ref BrokenTenant
      Tags:
        recruit: !Ref Recruiter

  RateRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: sts:AssumeRole, Principal: {Service: lambda.amazonaws.com}}
      ManagedPolicyArns:
        - !Ref LogPolicy
        - !Sub "{{resolve:ssm:/recruit/${Recruiter}/results-policy-arn}}" # for a job.previous of any size
        - !GetAtt Exports.Outputs.ReaderPolicyArn # for job.rows. Another stack finds it in Parameter Store.

  Invoice:
    Type: AWS::Serverless::Application
    Properties:
      Location: ../../entry_worker/template.yaml
      Parameters:
        Recruiter: !Ref Recruiter
        Subsystem: invoice
        JobType: lambda
        WorkerArn: !GetAtt InvoiceWorker.Arn
        ForEach: rate

  InvoiceWorker:
    Type: AWS::Serverless::Function
    Properties:
      Handler: invoice.handler
      Role: !GetAtt InvoiceRole.Arn
      Tags:
        recruit: !Ref Recruiter

  InvoiceRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: sts:AssumeRole, Principal: {Service: lambda.amazonaws.com}}
      ManagedPolicyArns:
        - !Ref LogPolicy
        - !Sub "{{resolve:ssm:/recruit/${Recruiter}/results-policy-arn}}"

  LogPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: [logs:CreateLogStream, logs:PutLogEvents], Resource: !GetAtt LogGroup.Arn}

  LogGroup:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: 30
