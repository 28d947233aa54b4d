"""What a resident worker asks the store, to share a project's subjects with other workers."""

import logging

from cogg.flows.resident import assembly_of
from cogg.kernel.failures import CoggError
from cogg.schedules.sharing import Standing

log = logging.getLogger("prefect.workers.cogg")  # which a worker prints

_NOT_HERE = ("SIGNING_KEY_MISSING", "STORE_UNREACHABLE", "INVALID_DATABASE")
_refusals: dict[tuple[str, str], str] = {}
_workers: dict[str, set[int]] = {}


def standing(config: str, subject: str) -> Standing:
    try:
        assembly = assembly_of(config)
        core = assembly.core(subject)
        if assembly.stores.server is None or not core.born:
            return Standing.WELCOME
        with core.read() as tx:
            core.signing_key(tx)
        elsewhere = core.database.is_warm_elsewhere()
    except CoggError as error:
        if error.code not in _NOT_HERE:
            return Standing.WELCOME  # the run meets the same failure, and shows it
        if _refusals.get((config, subject)) != error.code:
            _refusals[config, subject] = error.code
            log.warning("This worker leaves the runs of %s to others (%s). %s", subject, error.code, error)
        return Standing.UNABLE
    _refusals.pop((config, subject), None)
    return Standing.SECOND if elsewhere else Standing.WELCOME


def has_lost_a_worker(config: str) -> bool:
    """Whether any worker, even this one, has lost its session since the last call, and with it perhaps a run."""
    try:
        server = assembly_of(config).stores.server
        now = server.workers() if server else set()
    except CoggError:
        return False
    before, _workers[config] = _workers.get(config, now), now
    return bool(before - now)
