"""A subject's Ed25519 signing key. It is kept in a file beside the store, and never in it."""

from pathlib import Path

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from cogg.kernel.failures import FailureClass, StoreError
from cogg.kernel.store import files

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
        files.make_private_folder(folder)
        files.write_private(key_path(folder, self.public), self.secret().hex().encode())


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


def load(folder: Path, public: str) -> SigningKey:
    path = key_path(folder, public)
    try:
        key = from_secret(bytes.fromhex(path.read_text()))
    except (OSError, ValueError):
        key = None
    if key is None or key.public != public:
        raise StoreError(
            FailureClass.AUTHORITY_REQUIRED,
            "SIGNING_KEY_MISSING",
            f"The subject's signing key is missing or unreadable, so nothing can be committed: {path}",
            action="Put the file back, or export the subject and restore it under a new key.",
        )
    return key
