AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: Workers that do nothing, and a rival machine that shares them and the recruiter's subscribers.

Parameters:
  Recruiter: {Type: String}

Globals:
  Function:
    CodeUri: src/
    Runtime: python3.13
    Architectures: [arm64]
    Timeout: 120

Resources:
  Worker:
    Type: AWS::Serverless::Function
    Properties: {Handler: functions.worker, Tags: {recruit: !Ref Recruiter}}
  WorkerMachine:
    Type: AWS::Serverless::StateMachine
    Properties:
      Tags: {recruit: !Ref Recruiter}
      Definition: {StartAt: Nothing, States: {Nothing: {Type: Pass, Result: "", End: true}}}
  Queue:
    Type: AWS::Serverless::Application
    Properties:
      Location: ../../command_queue/template.yaml
      Parameters: {Recruiter: !Ref Recruiter, Subsystem: commands}
  Decider:
    Type: AWS::Serverless::Function
    Properties: {Handler: functions.decider}

  Gather:
    Type: AWS::Serverless::Function
    Properties:
      Handler: functions.whoever_is_there
      Policies: [{S3ReadPolicy: {BucketName: !Sub "{{resolve:ssm:/recruit/${Recruiter}/bucket}}"}}]
  Rival:
    Type: AWS::Serverless::StateMachine
    Properties:
      DefinitionUri: rival.asl.json
      DefinitionSubstitutions:
        TopicArn: !Sub "{{resolve:ssm:/recruit/${Recruiter}/topic-arn}}"
        GatherArn: !GetAtt Gather.Arn
      Policies:
        - Statement:
            - Effect: Allow
              Action: [sns:Publish, lambda:InvokeFunction, "states:*Execution", "events:*Rule", events:PutTargets]
              Resource: "*"

Outputs:
  Function: {Value: !GetAtt Worker.Arn}
  Machine: {Value: !Ref WorkerMachine}
  Queue: {Value: !GetAtt Queue.Outputs.QueueArn}
  Decider: {Value: !GetAtt Decider.Arn}
  Rival: {Value: !Ref Rival}
