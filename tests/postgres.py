"""A throwaway PostgreSQL cluster on loopback, for tests and benchmarks."""

import ctypes
import itertools
import os
import pwd
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

MISSING = "PostgreSQL 14 or newer and psycopg are needed: install the server, as with `apt-get install postgresql`"

_ACCESS = "local all admin trust\nhost all cogg 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n"
_SET_PARENT_DEATH_SIGNAL = 1


def programs():
    """The folder of the server's programs, which Debian keeps off the path."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3]))
    found = shutil.which("initdb") or (debian and debian[-1])
    return Path(found).resolve().parent if found and find_spec("psycopg") else None


class Cluster:
    """The role `cogg` owns the databases and has no other privilege. `durable` leaves fsync on."""

    def __init__(self, *, durable=False):
        self.folder = Path(tempfile.mkdtemp(prefix="cogg-postgres-"))
        self.data, self.log = self.folder / "data", self.folder / "log"
        self._numbers = itertools.count()
        self._options = {"cwd": self.folder}
        if os.geteuid() == 0:  # the server refuses to run as root
            nobody = pwd.getpwnam("nobody")
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
            self._options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        initdb = [programs() / "initdb", "--no-sync", "--no-locale", "-E", "UTF8", "-U", "admin", self.data]
        subprocess.run(initdb, check=True, capture_output=True, **self._options)
        (self.data / "pg_hba.conf").write_text(_ACCESS)
        self._settings = [f"--port={self.port}", "-h", "127.0.0.1", "-k", self.folder, *["-F"] * (not durable)]
        self.start()
        self.ask("CREATE ROLE cogg LOGIN")

    def start(self):
        import psycopg

        prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else lambda *_: None
        with self.log.open("ab") as log:
            self._process = subprocess.Popen(
                [programs() / "postgres", "-D", self.data, *self._settings],
                stderr=log,
                preexec_fn=lambda: prctl(_SET_PARENT_DEATH_SIGNAL, int(signal.SIGQUIT)),
                **self._options,
            )
        for _ in range(3000):
            try:
                return self.ask("SELECT 1")
            except psycopg.OperationalError:
                if self._process.poll() is not None:
                    break
                time.sleep(0.02)
        raise RuntimeError(f"PostgreSQL did not start:\n{self.log.read_text()}")

    def stop(self, *, crash=False):
        self._process.send_signal(signal.SIGQUIT if crash else signal.SIGINT)
        self._process.wait(60)

    def close(self):
        self.stop(crash=True)
        shutil.rmtree(self.folder)

    def connect(self, url="postgres"):
        """As the administrator, to the database of this URL."""
        import psycopg

        name = url.rpartition("/")[2]
        return psycopg.connect(host=str(self.folder), port=self.port, user="admin", dbname=name, autocommit=True)

    def ask(self, query, url="postgres"):
        with self.connect(url) as connection:
            cursor = connection.execute(query)
            return cursor.fetchall() if cursor.description else None

    def create(self):
        """Make an empty database, and return its URL."""
        name = f"project_{next(self._numbers)}"
        self.ask(f"CREATE DATABASE {name} OWNER cogg")
        return f"postgresql://cogg@127.0.0.1:{self.port}/{name}"

    def drop(self, url):
        self.ask(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    def files(self, url):
        """The folder of the database's tables and indexes, with all that they hold written out."""
        self.ask("CHECKPOINT")
        ((number,),) = self.ask("SELECT oid FROM pg_database WHERE datname = current_database()", url)
        return self.data / "base" / str(number)
