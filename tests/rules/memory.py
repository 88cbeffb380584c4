"""As much of AWS as the steps need, in memory: fast enough for thousands of runs."""

import io
from types import SimpleNamespace

from botocore.exceptions import ClientError

from tests.rules.build import START, function_arn


class Forgotten(Exception):
    pass


class Memory:
    """Stands for a session, and for each of its clients."""

    exceptions = SimpleNamespace(ExecutionDoesNotExist=Forgotten)

    def __init__(self):
        self.objects = {}
        self.subscribers = []
        self._uploads = {}

    def client(self, service, config):
        return self

    def put_object(self, Key, Body, IfNoneMatch=None, **_):
        if IfNoneMatch and Key in self.objects:
            raise ClientError({"Error": {"Code": "PreconditionFailed"}}, "PutObject")
        self.objects[Key] = Body.read() if hasattr(Body, "read") else Body
        return {}

    def get_object(self, Key, **_):
        if Key not in self.objects:
            raise ClientError({"Error": {"Code": "NoSuchKey"}}, "GetObject")
        return {"Body": io.BytesIO(self.objects[Key])}

    def create_multipart_upload(self, Key, **_):
        self._uploads[Key] = b""
        return {"UploadId": Key}

    def upload_part(self, Key, Body, **_):
        self._uploads[Key] += Body.read()
        return {"ETag": ""}

    def complete_multipart_upload(self, Key, **_):
        return self.put_object(Key, self._uploads.pop(Key))

    def get_paginator(self, _operation):
        return self

    def paginate(self, Prefix=None, TopicArn=None, **_):
        if TopicArn:
            confirmed = {"Protocol": "lambda", "SubscriptionArn": f"{TopicArn}:id"}
            return [{"Subscriptions": [confirmed | {"Endpoint": function_arn(name)} for name in self.subscribers]}]
        listed = [
            {"Key": key, "Size": len(self.objects[key]), "LastModified": START, "VersionId": None}
            for key in sorted(self.objects)
            if key.startswith(Prefix)
        ]
        return [{"Contents": listed, "Versions": listed}]

    def describe_execution(self, executionArn):
        """No earlier execution is still going."""
        raise Forgotten

    def get_function_configuration(self, FunctionName):
        return {"FunctionName": FunctionName, "Timeout": 3}
