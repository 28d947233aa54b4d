"""A runtime for always-on local agents that outlive any request, process or model.

Everything that the direct path needs is imported here, so that it works under a clock that is frozen afterwards.
"""

from cogg.loading import collector_paused

with collector_paused():
    from cogg.api.custody import verify_export
    from cogg.api.runtime import Runtime, open
    from cogg.api.steps import Admission
    from cogg.api.subject import Subject
    from cogg.api.texts import Attachment
    from cogg.kernel.actions.decisions import Cancellation
    from cogg.kernel.actions.journal import ActionStatus
    from cogg.kernel.beliefs.projection import Belief
    from cogg.kernel.chain.verify import Verification
    from cogg.kernel.failures import CoggError, ConfigError, ErrorEnvelope, FailureClass, StoreError
    from cogg.kernel.seam.evidence import Evidence, Packet, packet
    from cogg.kernel.seam.media import Media
    from cogg.kernel.seam.present import Item, Occasion, OccasionKind, Present
    from cogg.kernel.seam.proposal import Abstention, Action, Claim, Commitment, Note, Proposal, Wake
    from cogg.kernel.seam.substrate import Answer, SubstrateError, Usage
    from cogg.kernel.tick.results import TickResult, TickStatus
    from cogg.kernel.views.history import Replay, Timeline
    from cogg.kernel.views.status import Lifecycle, Status

__all__ = [
    "Abstention",
    "Action",
    "ActionStatus",
    "Admission",
    "Answer",
    "Attachment",
    "Belief",
    "Cancellation",
    "Claim",
    "CoggError",
    "Commitment",
    "ConfigError",
    "ErrorEnvelope",
    "Evidence",
    "FailureClass",
    "Item",
    "Lifecycle",
    "Media",
    "Note",
    "Occasion",
    "OccasionKind",
    "Packet",
    "Present",
    "Proposal",
    "Replay",
    "Runtime",
    "Status",
    "StoreError",
    "Subject",
    "SubstrateError",
    "TickResult",
    "TickStatus",
    "Timeline",
    "Usage",
    "Verification",
    "Wake",
    "open",
    "packet",
    "verify_export",
]
