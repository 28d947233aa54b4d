"""The export file: gzipped JSON Lines of the chain, the payloads and the journal. Projections are derived again.

The first line is a header, and each table is a line that names its columns and then a line for each row. The last line
has the SHA-256 of all the others, signed by the subject.
"""

import base64
import gzip
import hashlib
import json
import os
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, Literal

import sqlalchemy as sa
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from cogg.kernel import strict_json
from cogg.kernel.chain import keys, rows
from cogg.kernel.failures import CoggError, FailureClass
from cogg.kernel.store import schema
from cogg.kernel.store.database import Tx
from cogg.kernel.store.statements import Sql
from cogg.kernel.store.tables import KEPT, table
from cogg.kernel.values import Frozen, Progress

MAX_LINE = 64 * 2**20
_SIGNED = b"cogg export "  # no record starts so, which keeps the two kinds of signature apart
_BYTES = ("salt", "signature")


class Header(Frozen):
    format: Literal["cogg:export/v1"]
    revision: str
    subject: str
    tick: int
    head: str
    public_key: str
    sealed_key: str | None = None


class Trailer(Frozen):
    sha256: str
    signature: str | None = None


def invalid(problem: str) -> CoggError:
    return CoggError(FailureClass.VALIDATION_FAILED, "INVALID_EXPORT", f"The export cannot be used: {problem}.")


def write(tx: Tx, header: Header, key: keys.SigningKey | None, file: BinaryIO, progress: Progress | None) -> None:
    digest, done = hashlib.sha256(), 0
    total = sum(tx.scalar(Sql(sa.select(sa.func.count()).select_from(table(model)))) for model in KEPT)
    encoder = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=bytes.hex)
    with gzip.GzipFile("", "wb", 1, file, 0) as packed:

        def put(value: object) -> None:
            line = f"{encoder.encode(value)}\n".encode()
            digest.update(line)
            packed.write(line)

        put(header.model_dump())
        for model in KEPT:
            put({"table": table(model).name, "columns": table(model).columns.keys()})
            stored = tx.each(Sql[Any](sa.select(table(model)).order_by(*table(model).primary_key)))
            for done, row in enumerate(stored, done + 1):  # noqa: B020
                put(row)
                if progress and done % 5000 == 0:
                    progress(done, total)
        signature = key.sign(_SIGNED + digest.digest()).hex() if key else None
        put(Trailer(sha256=digest.hexdigest(), signature=signature).model_dump())


class Reader:
    """Reads an export in one pass. Nothing in it is trusted until `load` has returned."""

    def __init__(self, path: Path, file: BinaryIO, progress: Progress | None = None) -> None:
        self._size, self._file, self._progress = path.stat().st_size, file, progress
        self._digest = hashlib.sha256()
        self._lines = self._read()
        try:
            self.header = Header.model_validate(next(self._lines, None))
        except ValueError:
            raise invalid("it is not a file that `cogg export` wrote") from None
        if self.header.revision != schema.REVISION:
            raise invalid(f"it is in format {self.header.revision!r}, which a newer cogg wrote")

    def load(self, tx: Tx) -> bool:
        """Fill the tables, check that the file is whole, and return whether the subject signed it."""
        try:
            line = next(self._lines, None)
            for model in KEPT:
                names = table(model).columns.keys()
                if line != {"table": table(model).name, "columns": names}:
                    raise invalid(f"the table `{table(model).name}` is missing")
                while isinstance(line := next(self._lines, None), list):
                    row = dict(zip(names, line, strict=True))
                    row |= {name: bytes.fromhex(row[name]) for name in _BYTES if row.get(name)}
                    if column := rows.misfit(model, row):
                        raise invalid(f"`{table(model).name}.{column}` holds what cogg never writes there")
                    tx.insert(model, **row)
            trailer, digest = Trailer.model_validate(line), self._digest.digest()
            if trailer.sha256 != digest.hex() or next(self._lines, None) is not None:
                raise invalid("it was changed after it was written")
            signature = bytes.fromhex(trailer.signature or "")
            if signature and not keys.VerifyingKey(self.header.public_key).accepts(signature, _SIGNED + digest):
                raise invalid("its signature is wrong")
        except (ValueError, TypeError, OverflowError):
            raise invalid("it is cut short or damaged") from None
        return bool(signature)

    def _read(self) -> Iterator[object]:
        """The digest always covers the lines before the one that was last given."""
        try:
            with gzip.GzipFile(fileobj=self._file) as packed:
                for number, line in enumerate(iter(lambda: packed.readline(MAX_LINE), b"")):
                    strict_json.check_size(line)
                    yield json.loads(line)
                    self._digest.update(line)
                    if self._progress and number % 5000 == 0:
                        self._progress(self._file.tell(), self._size)
        except (gzip.BadGzipFile, EOFError, zlib.error, ValueError, RecursionError):
            raise invalid("it is cut short, damaged, or not a file that `cogg export` wrote") from None


def seal(key: keys.SigningKey, passphrase: str) -> str:
    salt, nonce = os.urandom(16), os.urandom(12)
    return base64.b64encode(salt + nonce + _cipher(passphrase, salt).encrypt(nonce, key.secret(), None)).decode()


def unseal(sealed: str, passphrase: str) -> keys.SigningKey:
    try:
        raw = base64.b64decode(sealed)
        return keys.from_secret(_cipher(passphrase, raw[:16]).decrypt(raw[16:28], raw[28:], None))
    except (InvalidTag, ValueError):
        raise CoggError(
            FailureClass.AUTHORITY_DENIED, "WRONG_PASSPHRASE", "The passphrase does not open the key."
        ) from None


def _cipher(passphrase: str, salt: bytes) -> AESGCM:
    secret = passphrase.encode(errors="surrogateescape")
    return AESGCM(hashlib.scrypt(secret, salt=salt, n=2**17, r=8, p=1, maxmem=2**28, dklen=32))
