"""Finding a tick's run in Prefect. The chain does not name it, since Prefect's database may be lost."""

from cogg.api.daemon import Daemon
from cogg.kernel.values import Frozen

_MOST_ALIKE = 50


class Run(Frozen):
    id: str | None = None
    url: str | None = None  # in Prefect's UI
    why_not: str | None = None


def of_tick(daemon: Daemon, subject: str, tick: int) -> Run:
    genesis, link = daemon.subject(subject).status().genesis, daemon.link
    if link is None:
        return Run(why_not="Off, as `runtime.orchestrator` is `direct`.")
    from prefect.client.schemas.filters import FlowRunFilter, FlowRunFilterName
    from prefect.client.schemas.sorting import FlowRunSort

    name, alike = f"{subject} tick {tick}:", None
    if link.up:
        with link.trying():
            named = FlowRunFilter(name=FlowRunFilterName(like_=name))
            alike = link.client.read_flow_runs(
                flow_run_filter=named, sort=FlowRunSort.START_TIME_DESC, limit=_MOST_ALIKE
            )
    if alike is None:
        return Run(why_not="Prefect is down just now.")
    # Other projects may share the server, and the subject's name.
    run = next((it for it in alike if it.name.startswith(name) and it.parameters.get("genesis") == genesis), None)
    if run is None:
        return Run(why_not="Prefect has no finished run of this tick.")
    with link.settings():
        from prefect.settings import get_current_settings

        ui = daemon.prefect_ui_url or get_current_settings().ui_url or link.address.url.removesuffix("/api")
    return Run(id=str(run.id), url=f"{ui.rstrip('/')}/runs/flow-run/{run.id}")
