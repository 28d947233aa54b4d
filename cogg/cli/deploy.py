"""`cogg deploy`: prefect.yaml, from cogg.yaml."""

from cogg.cli import output
from cogg.cli.options import PROJECT_DEFAULTS, ProjectOptions
from cogg.flows import deploying
from cogg.flows.config.load import load


def deploy(*, options: ProjectOptions = PROJECT_DEFAULTS) -> int:
    """Write cogg's deployments into prefect.yaml, for a Prefect server and worker that you run yourself."""
    project = load(options.config)
    path, changed = deploying.prefect_file(project), deploying.write_prefect_file(project)
    pool = project.config.runtime.prefect.work_pool

    def for_people(_: object) -> None:
        output.line(f"Wrote {path}." if changed else f"{path} is up to date.", " Next, in that folder:")
        output.line("  prefect deploy --all")
        output.line(f"  prefect worker start --type cogg --pool {pool}")

    return output.show({"file": path, "changed": changed}, for_people)
