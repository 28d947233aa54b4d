"""Printing a measurement beside its target."""


def row(name: str, value: str) -> None:
    print(f"{name:<58} {value}", flush=True)


def target(name: str, value: float, *, least: float | None = None, most: float | None = None, unit: str = "×") -> None:
    bound, met = (f"at least {least:g}", value >= least) if least is not None else (f"at most {most:g}", value <= most)
    row(name, f"{value:,.2f}{unit}  (target: {bound}{unit}, {'met' if met else 'MISSED'})")
