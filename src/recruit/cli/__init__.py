"""The `recruit` command. A command imports what it needs when it runs, so that `--help` does not wait for boto3."""
