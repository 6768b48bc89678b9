"""The ways to get Warren, each tried outside the checkout: package, archive, clone and module."""

import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
import textwrap
import tomllib

import kombu
import pytest

from harness import INTEROP, PATIENCE, running, wait_until, warren

pytestmark = [
    pytest.mark.skipif(
        sys.platform != "linux" or not shutil.which("dpkg-deb"), reason="needs Linux and dpkg"
    ),
    # The first build with -trimpath compiles every dependency again.
    pytest.mark.timeout(600),
]

CHECKOUT = INTEROP.parent
MODULE = "github.com/warrenmq/warren"
GO = os.environ.get("GO", "go")
STAMP = {"VERSION": "v1.2.3-rc.1", "COMMIT": "c0ffee", "SOURCE_DATE_EPOCH": "1700000000"}


def run(*command, **options):
    return subprocess.check_output(command, text=True, **options)


def example(page, word):
    """The first indented block of a page that has the word."""
    blocks = re.findall(r"^    .*\n(?:\n?    .*\n)*", (CHECKOUT / page).read_text(), re.MULTILINE)
    return textwrap.dedent(next(block for block in blocks if word in block))


def demonstrate(broker):
    """Runs the README's own lines, with the broker's ports in place of the standard ones."""
    subscribe, publish, result = example("README.md", "mosquitto_sub").splitlines()
    subscribe = [*shlex.split(subscribe.removesuffix("&")), "-p", str(broker.ports["mqtt"])]
    before, after = publish.split(":15672")
    publish = f"{before}:{broker.ports['http']}{after}"
    with running(*subscribe, stdout=subprocess.PIPE, text=True) as subscriber:

        def heard():
            # On a busy machine, the README's pause may be too short for the subscriber.
            run("sh", "-c", publish, env=os.environ | {"no_proxy": "*"})
            return subscriber.poll() is not None

        wait_until(heard, "the subscriber to get a message")
        assert subscriber.communicate()[0] == result.removeprefix("# ") + "\n"


def dist(directory, arch, stamp=STAMP, **options):
    command = [CHECKOUT / "packaging/dist.sh", directory, f"linux/{arch}"]
    return subprocess.run(
        command, env=os.environ | stamp, capture_output=True, text=True, **options
    )


@pytest.fixture(scope="module")
def arch():
    return run("dpkg", "--print-architecture").strip()


@pytest.fixture(scope="module")
def built(tmp_path_factory, arch):
    directory = tmp_path_factory.mktemp("dist")
    done = dist(directory, arch)
    assert done.returncode == 0, done.stderr
    return directory


@pytest.fixture(scope="module")
def root(tmp_path_factory, built, arch):
    """The package's files, with its own in DEBIAN."""
    directory = tmp_path_factory.mktemp("deb") / "root"
    run("dpkg-deb", "--raw-extract", built / f"warren_1.2.3~rc.1_{arch}.deb", directory)
    return directory


@pytest.fixture
def installed(root, tmp_path, monkeypatch):
    """A broker started as the unit says, but for its ports and data directory."""
    unit = (root / "usr/lib/systemd/system/warren.service").read_text()
    line = next(line for line in unit.splitlines() if line.startswith("ExecStart="))
    words = shlex.split(line.removeprefix("ExecStart="))
    program, verb, *flags = (f"{root}{word}" if word.startswith("/") else word for word in words)
    assert verb == "serve"
    monkeypatch.chdir(tmp_path)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("notify")
        systemd.settimeout(PATIENCE)
        monkeypatch.setenv("NOTIFY_SOCKET", "notify")
        with warren(tmp_path / "data", tmp_path / "log", *flags, program=program) as broker:
            assert systemd.recv(100) == b"READY=1"
            yield broker


def test_the_package_runs_the_demonstration(installed):
    demonstrate(installed)


@pytest.mark.skipif(not (CHECKOUT / ".git").exists(), reason="needs a git checkout")
def test_a_build_from_a_fresh_clone_runs_the_demonstration(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run("git", "clone", "--quiet", CHECKOUT, "clone")
    run("make", "-C", "clone", "build", "GOFLAGS=-buildvcs=true")
    program = shutil.move("clone/bin/warren", tmp_path / "warren")
    shutil.rmtree("clone")
    said = json.loads(run(program, "version", "--json"))
    assert said["commit"] == run("git", "rev-parse", "HEAD", cwd=CHECKOUT).strip()
    with warren(tmp_path / "data", tmp_path / "log", program=program) as broker:
        demonstrate(broker)


def test_another_module_runs_the_manuals_test(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "shop_test.go").write_text(example("docs/embedding.md", "package shop"))
    run(GO, "mod", "init", "example.com/shop")
    run(GO, "mod", "edit", "-require", f"{MODULE}@v0.0.0", "-replace", f"{MODULE}={CHECKOUT}")
    # Without cgo it reuses what make build compiled.
    said = run(GO, "test", "-mod=mod", "-v", env=os.environ | {"CGO_ENABLED": "0"})
    assert "--- PASS: TestOrders" in said


def test_docker_is_sent_every_package_that_the_program_needs():
    sent = re.findall(r"^!(.*)", (CHECKOUT / ".dockerignore").read_text(), re.MULTILINE)
    packages = run(GO, "list", "-deps", "./cmd/warren", cwd=CHECKOUT)
    needed = re.findall(rf"^{MODULE}/(\w+)", packages, re.MULTILINE)
    assert set(sent) == {"go.mod", "go.sum", *needed}


def test_people_and_clients_see_the_stamped_version(root, installed, arch):
    said = json.loads(run(root / "usr/bin/warren", "version", "--json"))
    assert said.items() >= {"version": "1.2.3-rc.1", "commit": "c0ffee"}.items()
    assert said["platform"] == f"linux/{arch}"
    with kombu.Connection(installed.amqp_url) as connection:
        assert connection.connection.server_properties["version"] == "1.2.3-rc.1"


def test_dpkg_keeps_the_settings_and_does_not_own_the_data(root):
    conffiles = (root / "DEBIAN/conffiles").read_text().split()
    assert conffiles == ["/etc/warren/warren.env", "/etc/warren/warren.toml"]
    assert (root / "etc/warren/warren.env").stat().st_mode & 0o077 == 0
    settings = run(root / "usr/bin/warren", "config", "--config", root / "etc/warren/warren.toml")
    assert tomllib.loads(settings).items() >= {"data_dir": "/var/lib/warren", "bind": ""}.items()
    assert not (root / "var").exists()


def test_the_archive_has_the_same_program(built, root, arch, tmp_path):
    assert run("sha256sum", "--check", "SHA256SUMS", cwd=built).count(": OK") == 2
    name = f"warren_1.2.3-rc.1_linux_{arch}"
    run("tar", "-xf", built / f"{name}.tar.gz", cwd=tmp_path)
    run("cmp", tmp_path / name / "warren", root / "usr/bin/warren")


def test_the_licences_of_libraries_come_along(root):
    compiled_in = run(GO, "version", "-m", root / "usr/bin/warren")
    modules = re.findall(r"^\tdep\t(\S+)", compiled_in, re.MULTILINE)
    assert "github.com/dgraph-io/badger/v4" in modules
    notices = root / "usr/share/doc/warren/third-party"
    assert [module for module in modules if not (notices / module).is_dir()] == []


def test_another_build_gives_the_same_bytes(built, arch, tmp_path):
    again = dist(tmp_path, arch, STAMP | {"TZ": "Asia/Tokyo"}, umask=0o077)
    assert again.stdout == (built / "SHA256SUMS").read_text(), again.stderr


def test_a_version_that_clients_could_not_parse_is_refused(arch, tmp_path):
    done = dist(tmp_path, arch, STAMP | {"VERSION": "nightly"})
    assert done.returncode == 1
    assert "nightly is not like 1.2.3" in done.stderr
