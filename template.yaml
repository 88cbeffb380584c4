AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: Recruit for a first try. Integration and both sample subsystems in one deploy.

Parameters:
  RecruiterName:
    Type: String
    Default: demo

Resources:
  Integration:
    Type: AWS::Serverless::Application
    Properties:
      Location: integration/template.yaml
      Parameters:
        RecruiterName: !Ref RecruiterName

  SubsystemA:
    Type: AWS::Serverless::Application
    DependsOn: Integration
    Properties:
      Location: subsystems/subsystem_a/template.yaml
      Parameters:
        Recruiter: !Ref RecruiterName

  SubsystemB:
    Type: AWS::Serverless::Application
    DependsOn: Integration
    Properties:
      Location: subsystems/subsystem_b/template.yaml
      Parameters:
        Recruiter: !Ref RecruiterName

Outputs:
  StateMachineArn:
    Description: Start this, with {} for a first try.
    Value: !GetAtt Integration.Outputs.StateMachineArn
