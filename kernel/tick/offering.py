"""Which tools a present offers."""

from typing import NamedTuple

from cogg.kernel import clock, notices
from cogg.kernel.actions.catalogue import NO_TOOLS, Catalogue
from cogg.kernel.chain.records import Entry, EventType
from cogg.kernel.core import Core
from cogg.kernel.seam.present import Block, Channel, Occasion, OccasionKind
from cogg.kernel.seam.substrate import Capability, Profile
from cogg.kernel.seam.tools import Tool
from cogg.kernel.store import payloads
from cogg.kernel.store.tables import Inbox

_NEEDED = 2  # of the best matches, which a context must show in order to go on
_RECENT_NOTICES = 50


class Offer(NamedTuple):
    tools: tuple[Tool, ...] = ()  # best first
    needed: tuple[Tool, ...] = ()

    def is_met_by(self, first: Block) -> bool:
        """Only the first block of a context shows tools. Whether they still serve."""
        wanted = self.needed if Channel.TOOLS in first.truncated else self.tools
        return all(it in self.tools for it in first.tools) and all(it in first.tools for it in wanted)


def catalogue_for(core: Core, row: Inbox, profile: Profile) -> Catalogue:
    usable = Capability.USE_TOOL in profile.capabilities and row.kind != OccasionKind.MEMORY_PRESSURE
    if not (usable and core.kit.toolboxes):
        return NO_TOOLS
    catalogue = core.kit.catalogue()
    for name, error in catalogue.unavailable.items():
        _tell_daily(core, f"The tools of `{name}` cannot be reached ({error.code}). `cogg doctor` says why.")
    return catalogue


def offer(catalogue: Catalogue, occasion: Occasion, profile: Profile) -> Offer:
    if not (catalogue.tools and profile.window):
        return Offer(catalogue.tools)
    relevant = catalogue.relevant(
        (occasion.result.request if occasion.result else occasion.text or occasion.reason) or ""
    )
    names = {tool.name for tool in relevant}
    return Offer((*relevant, *(it for it in catalogue.tools if it.name not in names)), tuple(relevant[:_NEEDED]))


def _tell_daily(core: Core, news: str) -> None:
    with core.read() as tx:
        recent = (it for it in notices.newest(tx, limit=_RECENT_NOTICES) if tx.now - it.at < clock.DAY)
        if any(payloads.read(tx, it.text) == news for it in recent):
            return
    with core.write() as tx:
        core.append(tx, notices.tell(tx, Entry(), EventType.TOOLS_UNAVAILABLE, news))
