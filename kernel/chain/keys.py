"""A subject's Ed25519 signing key. It is kept in a file or handed over in the environment, and never in the store."""

import os
import re
from contextlib import suppress
from pathlib import Path

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from cogg.kernel.failures import FailureClass, StoreError
from cogg.kernel.store import files
from cogg.kernel.store.database import unwritable

VARIABLE = "COGG_SIGNING_KEYS"  # the contents of any number of key files
_TAG = "ed25519:"


class SigningKey:
    def __init__(self, private: Ed25519PrivateKey) -> None:
        self._private = private
        self.public = _TAG + private.public_key().public_bytes_raw().hex()

    def sign(self, message: bytes) -> bytes:
        return self._private.sign(message)

    def secret(self) -> bytes:
        return self._private.private_bytes_raw()

    def save(self, folder: Path) -> None:
        try:
            files.make_private_folder(folder)
            files.write_private(key_path(folder, self.public), self.secret().hex().encode())
        except OSError as error:
            raise unwritable(folder, error.strerror) from error


class VerifyingKey:
    def __init__(self, public: str) -> None:
        self._key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(public.removeprefix(_TAG)))

    def accepts(self, signature: bytes, message: bytes) -> bool:
        try:
            self._key.verify(signature, message)
        except InvalidSignature:
            return False
        return True


def generate() -> SigningKey:
    return SigningKey(Ed25519PrivateKey.generate())


def from_secret(secret: bytes) -> SigningKey:
    return SigningKey(Ed25519PrivateKey.from_private_bytes(secret))


def tagged(public: str) -> str:
    return _TAG + public.strip().lower().removeprefix(_TAG)


def key_path(folder: Path, public: str) -> Path:
    return folder / f"{public.removeprefix(_TAG)[:16]}.key"


def find(folder: Path, public: str) -> SigningKey | None:
    text = os.environ.get(VARIABLE, "")
    with suppress(OSError, ValueError):
        text = f"{key_path(folder, public).read_text()} {text}"
    found = (from_secret(bytes.fromhex(secret)) for secret in re.findall("[0-9a-f]{64}", text))
    return next((key for key in found if key.public == public), None)


def load(folder: Path, public: str) -> SigningKey:
    if (key := find(folder, public)) is None:
        path = key_path(folder, public)
        raise StoreError(
            FailureClass.AUTHORITY_REQUIRED,
            "SIGNING_KEY_MISSING",
            f"The subject's signing key is missing or unreadable, so nothing can be committed: {path}",
            action=f"Put the file there or its content in {VARIABLE}. If it is lost, export and restore.",
        )
    return key
