"""The dialects by name."""

from cogg.substrates.dialects.base import Dialect, DialectName


def get_dialect(name: DialectName, *, allow_abstention: bool = False) -> Dialect:
    from cogg.substrates.dialects.compact import Compact
    from cogg.substrates.dialects.full import Full

    return (Compact if name == "compact" else Full)(allow_abstention=allow_abstention)
