"""A real `sam build` of every stack, after which each handler must import from its own artefact alone."""

import os
import platform
import shutil
import subprocess
import tempfile
from pathlib import Path

from samtranslator.yaml_helper import yaml_parse

STACKS = (".", "examples/own_aggregator")  # These nest all the others that have functions.
IMPORT = "import sys, pkgutil; sys.path.append(sys.argv[1]); assert callable(pkgutil.resolve_name(sys.argv[2]))"
# What Lambda and the templates provide. A client that is made on import needs a region.
SETTINGS = {"AWS_DEFAULT_REGION": "us-east-1", "AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test"}


def build(checkout: Path) -> None:
    for stack in STACKS:
        done = subprocess.run(["sam", "build", "--parallel"], cwd=checkout / stack, capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(done.stdout + done.stderr)


def import_handlers(checkout: Path) -> None:
    for template in sorted(checkout.glob("**/.aws-sam/build/**/template.yaml")):
        for name, resource in yaml_parse(template.read_text())["Resources"].items():
            if resource["Type"] == "AWS::Serverless::Function":
                artefact, handler = (resource["Properties"][key] for key in ("CodeUri", "Handler"))
                command = ["python3.13", "-I", "-S", "-c", IMPORT, str(template.parent / artefact), handler]
                subprocess.run(command, env=SETTINGS | {"PATH": os.environ["PATH"]}, check=True)
                print(f"{name}: {handler} imports")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        checkout = Path(shutil.copytree(".", f"{scratch}/copy", ignore=shutil.ignore_patterns(".*")))
        build(checkout)
        if platform.machine() == "x86_64":  # That proved the arm64 build, which cannot be loaded here.
            for template in checkout.rglob("template.yaml"):
                template.write_text(template.read_text().replace("[arm64]", "[x86_64]"))
            build(checkout)
        import_handlers(checkout)


if __name__ == "__main__":
    main()
