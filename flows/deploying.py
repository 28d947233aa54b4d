"""What a project deploys to Prefect. Prefect is not imported."""

from pathlib import Path

from cogg.flows.config.load import Project
from cogg.kernel.core import Core
from cogg.schedules import deployments
from cogg.schedules.deployments import Deployment


def deployments_of(project: Project) -> list[Deployment]:
    prefect = project.config.runtime.prefect
    return deployments.of(project.config.subjects, work_pool=prefect.work_pool, prefix=prefect.prefix)


def prefect_file(project: Project) -> Path:
    return project.root / "prefect.yaml"


def revised_prefect_file(project: Project) -> str | None:
    """The text that prefect.yaml should have, or None if it is current."""
    return deployments.revised(prefect_file(project), deployments_of(project), project.path.name)


def write_prefect_file(project: Project) -> bool:
    """Bring prefect.yaml up to date, and say whether that changed it."""
    text = revised_prefect_file(project)
    if text is not None:
        prefect_file(project).write_text(text, encoding="utf-8")
    return text is not None


def genesis(core: Core) -> str:
    """What tells this subject's store from any other. A subject that has none is born."""
    with core.read() if core.born else core.write() as tx:
        return tx.state.genesis
