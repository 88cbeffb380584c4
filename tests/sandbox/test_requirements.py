"""A function's requirements.txt, from wheels that are built here. pip is given no index."""

import io
import os
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib.metadata import version

import pytest

from recruit.errors import Problem
from recruit.local import packages
from recruit.local.deploy import deploy
from recruit.local.packages import CannotInstall, Packages
from recruit.local.sandbox import Sandbox
from tests.sandbox.cloud import Cloud, unique

OFFLINE = {"PIP_NO_INDEX": "1", "PIP_CONFIG_FILE": os.devnull, "PIP_FIND_LINKS": "", "PIP_NO_CACHE_DIR": "1"}
TEMPLATE = """
Transform: AWS::Serverless-2016-10-31
Resources:
  Worker:
    Type: AWS::Serverless::Function
    Properties: {CodeUri: src/, Handler: index.handler, Runtime: python3.13, Layers: [!Ref Layer]}
  Layer:
    Type: AWS::Serverless::LayerVersion
    Properties: {ContentUri: layer/}
Outputs:
  Worker: {Value: !Ref Worker}
"""
HANDLER = "def handler(name, _): return __import__(name).__version__"


def zipped(files):
    with zipfile.ZipFile(body := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    return body.getvalue()


def wheel(name, release):
    """As {its file name: its content}."""
    info = f"{name}-{release}.dist-info"
    files = {
        f"{name}.py": f"__version__ = '{release}'",
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {release}\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/RECORD": "",
    }
    return {f"{name}-{release}-py3-none-any.whl": zipped(files)}


def pinning(name, release):
    return wheel(name, release) | {"requirements.txt": f"--find-links .\n{name}=={release}\n".encode()}


@pytest.fixture(scope="module")
def proxy():
    """Stands for the user's own. It answers every request with one wheel, and notes what was asked for."""

    class Proxy(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            self.send_response_only(200)
            self.end_headers()
            self.wfile.write(*wheel("afar", "3.0").values())

    with HTTPServer(("127.0.0.1", 0), Proxy) as server:
        server.asked, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def sandbox(proxy):
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
            patch.delenv(name)
        patch.setenv("http_proxy", proxy.url)
        with Sandbox.temporary(settings=OFFLINE) as sandbox:
            yield sandbox


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    return Packages(OFFLINE)


def with_code(cloud, files):
    function = cloud.function("pass")
    cloud.functions.update_function_code(FunctionName=function, ZipFile=zipped({"index.py": HANDLER} | files))
    return function


@pytest.mark.slow
def test_a_deploy_installs_for_a_function_and_its_layer_or_fails_and_names_the_package(sandbox, tmp_path):
    def deploy_with(**folders):
        for folder, files in folders.items():
            (tmp_path / folder).mkdir(exist_ok=True)
            for name, content in files.items():
                (tmp_path / folder / name).write_bytes(content)
        return deploy(sandbox, tmp_path, stack)["Worker"]

    cloud, stack = Cloud(sandbox), unique()
    (tmp_path / "template.yaml").write_text(TEMPLATE)
    function = deploy_with(src=pinning("ours", "1.0") | {"index.py": HANDLER.encode()}, layer=pinning("shared", "2.0"))
    assert [cloud.invoke(function, name) for name in ("ours", "shared")] == ["1.0", "2.0"]
    with pytest.raises(Problem, match=r"Worker: pip cannot install requirements\.txt .* no-such-package"):
        deploy_with(src={"requirements.txt": b"no-such-package==1.0"})
    assert cloud.invoke(function, "ours") == "1.0"
    assert cloud.invoke(deploy_with(src=pinning("ours", "1.1")), "ours") == "1.1"


@pytest.mark.slow
def test_a_pin_holds_for_its_function_alone(sandbox):
    cloud = Cloud(sandbox)
    functions = [with_code(cloud, files) for files in (pinning("psutil", "0.1"), pinning("psutil", "0.2"), {})]
    assert [cloud.invoke(function, "psutil") for function in functions] == ["0.1", "0.2", version("psutil")]
    assert "PYTHONPATH" not in str(cloud.functions.get_function_configuration(FunctionName=functions[0]))


@pytest.mark.slow
def test_code_that_came_without_a_stack_fails_when_it_is_called(sandbox):
    cloud = Cloud(sandbox)
    reply = cloud.invoke(with_code(cloud, {"requirements.txt": "no-such-package"}), "json")
    assert (reply["errorType"], "no-such-package" in reply["errorMessage"]) == ("CannotInstall", True)


@pytest.mark.slow
def test_pip_goes_through_the_users_proxy_and_a_function_never_sees_it(sandbox, proxy):
    cloud, url = Cloud(sandbox), f"{proxy.url}/afar-3.0-py3-none-any.whl"
    assert cloud.invoke(with_code(cloud, {"requirements.txt": url}), "afar") == "3.0"
    assert proxy.asked == [url], "Only a proxy is sent the whole URL"
    assert proxy.url not in str(cloud.invoke(cloud.function("import os", "return dict(os.environ)")))


@pytest.mark.parametrize(
    "text",
    [
        "",
        "# Nothing yet.\n",
        f"\ufeffBoto3>=1.0  # any\r\n\r\npsutil=={version('psutil')}\r\n",
        "boto3[crt]",
        "no-such-package; python_version < '3'",
    ],
)
def test_what_the_sandbox_has_is_not_installed(store, text):
    assert store.folder_for(zipped({"requirements.txt": text})) is None


@pytest.mark.parametrize("line", ["psutil==0.1", "aws-lambda-powertools[datadog]", "psutil = 7"])
def test_what_it_lacks_is_left_to_pip(store, line):
    with pytest.raises(CannotInstall, match=line[:6]):
        store.folder_for(zipped({"requirements.txt": line}))


def test_recruits_own_functions_take_the_sandboxs_versions(monkeypatch, tmp_path):
    (tmp_path / "entry_worker/src").mkdir(parents=True)
    (tmp_path / "entry_worker/src/requirements.txt").write_text("boto3==0.1\n")
    monkeypatch.setattr(packages, "STACKS", tmp_path)
    assert Packages(OFFLINE).folder_for(zipped({"requirements.txt": "boto3==0.1\n"})) is None


def test_it_installs_again_only_when_something_that_the_list_names_has_changed(store):
    def folder(release, code):
        [(name, content)] = wheel("ours", release).items()
        lists = {"requirements.txt": "-r base.txt  # for index.py", "base.txt": "--find-links wheels\nours"}
        return store.folder_for(zipped(lists | {f"wheels/{name}": content, "index.py": code}))

    first = folder("1.0", "before")
    assert folder("1.0", "after") == first
    assert [(each / "ours.py").read_text()[-4:-1] for each in (first, folder("1.1", "after"))] == ["1.0", "1.1"]
