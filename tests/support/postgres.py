"""A real PostgreSQL and PgBouncer of our own, in a temporary folder, on loopback."""

import os
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

import pytest

from tests.support.ports import reserved_port

UNPRIVILEGED = 65534  # nobody: PostgreSQL refuses to run as root


def _find_programs():
    on_path = shutil.which("initdb")
    found = [Path(on_path)] if on_path else sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    if not found:
        pytest.skip("needs PostgreSQL; on Debian: `sudo apt-get install postgresql`")
    return found[-1].resolve().parent


def _unprivileged(folder):
    """Arguments for Popen."""
    if os.geteuid() != 0:
        return {"cwd": folder}
    os.chown(folder, UNPRIVILEGED, UNPRIVILEGED)
    return {"cwd": folder, "user": UNPRIVILEGED, "group": UNPRIVILEGED, "extra_groups": []}


class Postgres:
    def __init__(self, folder, *, fsync):
        self.port = reserved_port()
        self._programs, self._folder, self._numbers = _find_programs(), Path(folder), count(1)
        self._process = None
        self._how = _unprivileged(folder) | {"env": {"PGDATA": "data", "LC_ALL": "C"}}
        self._run("initdb", "--username=thinkwheel", "--auth=trust", "--no-sync", "--encoding=UTF8")
        with (self._folder / "data" / "postgresql.conf").open("a") as settings:
            settings.write(f"port = {self.port}\nlisten_addresses = '127.0.0.1'\n")
            settings.write(f"unix_socket_directories = ''\nfsync = {fsync}\n")

    @property
    def log(self):
        return (self._folder / "log").read_text()

    def start(self):
        """Returns once it takes connections."""
        if self._process is not None:
            return
        # Not by pg_ctl, which would detach it: a signal that ends the tests must end it too.
        with (self._folder / "log").open("a") as log:
            self._process = subprocess.Popen(
                [self._programs / "postgres"], stdout=log, stderr=log, **self._how
            )
        probe = [self._programs / "pg_isready", "-q", "--dbname", self._url("postgres")]
        while subprocess.run(probe).returncode:
            assert self._process.poll() is None, self.log
            time.sleep(0.02)

    def stop(self, mode="fast"):
        """With "immediate" it is a crash, and the next start recovers from the log."""
        if self._process is not None:
            self._process.send_signal({"fast": signal.SIGINT, "immediate": signal.SIGQUIT}[mode])
            self._process.wait()
            self._process = None

    def new_database(self):
        """The URL of an empty one, for `--store`."""
        name = f"game_{next(self._numbers)}"
        self.sql(self._url("postgres"), f"CREATE DATABASE {name}")
        return self._url(name)

    def sql(self, url, statement):
        """Its rows, as lists of text."""
        text = self._run("psql", "-XAtq", "--field-separator=\t", "--command", statement, url)
        return [line.split("\t") for line in text.splitlines()]

    def _url(self, database):
        return f"postgresql://thinkwheel@127.0.0.1:{self.port}/{database}"

    def _run(self, program, *arguments, input=None):
        run = subprocess.run(
            [self._programs / program, *arguments],
            input=input,
            capture_output=True,
            text=True,
            **self._how,
        )
        assert run.returncode == 0, f"{program} failed: {run.stdout}{run.stderr}"
        return run.stdout


@contextmanager
def running_postgres(*, fsync=True):
    with TemporaryDirectory(prefix="thinkwheel-postgres-") as folder:
        server = Postgres(folder, fsync=fsync)
        try:
            server.start()
            yield server
        finally:
            server.stop("immediate")


@contextmanager
def pgbouncer(url, mode):
    """The URL of the same database through a pooler, which is told to ignore no parameter."""
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
    if program is None:
        pytest.skip("needs PgBouncer; on Debian: `sudo apt-get install pgbouncer`")
    direct, port = urlsplit(url).port, reserved_port()
    with TemporaryDirectory(prefix="thinkwheel-pgbouncer-") as folder:
        Path(folder, "users").write_text('"thinkwheel" ""\n')
        Path(folder, "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={direct}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            f"auth_type = trust\nauth_file = users\npool_mode = {mode}\n"
            "application_name_add_host = 1\nlog_connections = 0\nlog_disconnections = 0\n"
        )
        with subprocess.Popen(
            [program, "pgbouncer.ini"], stderr=subprocess.PIPE, text=True, **_unprivileged(folder)
        ) as process:
            try:
                assert any("process up" in line for line in process.stderr)
                yield url.replace(f":{direct}/", f":{port}/")
            finally:
                process.kill()


@pytest.fixture(scope="session")
def postgres():
    """Tests crash the database and never the machine, so they need not wait for the disk."""
    with running_postgres(fsync=False) as server:
        yield server


@pytest.fixture
def postgres_url(postgres):
    """An empty database. A test may stop the server, and need not start it again."""
    postgres.start()
    return postgres.new_database()
