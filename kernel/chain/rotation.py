"""Changing the key that signs a subject's records."""

from cogg.kernel.chain import keys, log
from cogg.kernel.chain.records import Entry, KeyChange
from cogg.kernel.core import Core
from cogg.kernel.failures import ConfigError
from cogg.kernel.values import Frozen


class KeyStatus(Frozen):
    subject: str
    public_key: str
    can_sign: bool  # the private key is here


def status(core: Core) -> KeyStatus:
    if not core.born:
        raise ConfigError("NEVER_RUN", f"{core.name} has never run, so it has no key yet.")
    with core.read() as tx:
        public = tx.state.public_key
    return KeyStatus(subject=core.name, public_key=public, can_sign=bool(keys.find(core.keys_folder, public)))


def rotate(core: Core) -> KeyStatus:
    """The new key is on disk before the old one signs it in, and the old one is deleted only after that."""
    status(core)
    with core.write() as tx:
        old, new = core.signing_key(tx), keys.generate()
        new.save(core.keys_folder)
        log.append(tx, old, Entry(key=KeyChange(public_key=new.public)))
    keys.key_path(core.keys_folder, old.public).unlink(missing_ok=True)
    return status(core)
