"""The part of a subject that forgets, and that moves it and its key."""

from pathlib import Path

from cogg.api import texts
from cogg.api.part import Part
from cogg.flows import forgetting
from cogg.flows.forgetting import Forgetting
from cogg.kernel import carrying
from cogg.kernel.carrying import Carried
from cogg.kernel.chain import rotation
from cogg.kernel.chain.rotation import KeyStatus
from cogg.kernel.chain.verify import Verification
from cogg.kernel.erasure.plan import Scope, Selector
from cogg.kernel.failures import ConfigError
from cogg.kernel.values import Progress


class Custody(Part):
    def forget(
        self,
        *,
        text: str | None = None,
        id: str | None = None,
        key: str | None = None,
        payload_only: bool = False,
        dry_run: bool = False,
        progress: Progress | None = None,
    ) -> Forgetting:
        """Erase every copy of a text, of a turn or note, or of a key's notes, and all that was derived from it.

        It cannot be undone. `dry_run` gives the plan, and `payload_only` leaves what was derived.
        """
        given = [it for it in (text, id, key) if it is not None]
        if len(given) != 1 or not (isinstance(given[0], str) and given[0].strip()):
            raise ConfigError("INVALID_ARGUMENT", "Name what to forget with one of `text`, `id` and `key`.")
        selector = Selector(text, id, key, Scope.PAYLOAD_ONLY if payload_only else Scope.SEMANTIC)
        result = forgetting.forget(self._assembly.seat(self.name), selector, dry_run=dry_run, progress=progress)
        if self._core.born and not dry_run:
            self._changed()
        return result

    def export(
        self,
        file: texts.File,
        *,
        passphrase: str | None = None,
        overwrite: bool = False,
        progress: Progress | None = None,
    ) -> Carried:
        """Write the subject to one file. Its private key goes along only under a passphrase."""
        if passphrase is not None and len(passphrase) < 8:
            raise ConfigError("INVALID_ARGUMENT", "A passphrase has at least 8 characters.")
        return carrying.export(self._core, Path(file), passphrase=passphrase, overwrite=overwrite, progress=progress)

    def restore(
        self,
        file: texts.File,
        *,
        passphrase: str | None = None,
        public_key: str | None = None,
        progress: Progress | None = None,
    ) -> Carried:
        """Become the subject in an export, which is verified first. This one must never have run."""
        done = carrying.restore(self._core, Path(file), passphrase=passphrase, public_key=public_key, progress=progress)
        self._changed()
        return done

    def key(self) -> KeyStatus:
        return rotation.status(self._core)

    def rotate_key(self) -> KeyStatus:
        """Sign a new key into the chain with the old one, which is then deleted."""
        return rotation.rotate(self._core)


def verify_export(
    file: texts.File, *, public_key: str | None = None, head: str | None = None, progress: Progress | None = None
) -> Verification:
    """Verify an export offline, with no cogg.yaml. `public_key` is a key that its subject is known by."""
    return carrying.check(Path(file), public_key=public_key, head=head, progress=progress)
