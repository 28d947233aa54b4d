"""`cogg doctor`."""

from cogg.api.doctor import Check, Diagnosis, checks
from cogg.cli import output
from cogg.cli.options import PROJECT_DEFAULTS, ProjectOptions


def doctor(*, options: ProjectOptions = PROJECT_DEFAULTS) -> int:
    """Check the config, the models, the servers and Prefect, and name each fix."""
    found = []
    for check in checks(options.config):
        found.append(check)
        if not options.json:
            _show(check)
    problems = sum(not check.ok for check in found)
    summary = f"Problems found: {problems}." if problems else "Nothing needs fixing."
    code = 2 if not found[0].ok else 1 if problems else 0
    return output.show(Diagnosis(ok=not problems, checks=tuple(found)), lambda _: output.line(summary), code=code)


def _show(check: Check) -> None:
    output.line(("ok    ", "green") if check.ok else ("FAIL  ", "bold red"), (f"{check.name}: ", "bold"), check.detail)
    if check.fix:
        output.line(("      fix: ", "yellow"), check.fix)
