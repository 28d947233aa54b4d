"""Opening the web page, and scraping /metrics, on a long history and on a short one."""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import httpx
from playwright.sync_api import Browser

from benchmarks import report
from benchmarks.history import history
from tests.web.browser import launched

_SHORT = 100
# What is on the screen once each view has been drawn.
_DRAWN = {"chat": ".bubble", "timeline": ".tick", "budget": ".gauge", "memory": ".entry"}
_WHEN_DRAWN = """selector => new Promise(resolve => {
  const look = () => document.querySelector(selector) ? resolve(performance.now()) : requestAnimationFrame(look);
  look();
})"""


@contextmanager
def served(folder: Path) -> Iterator[tuple[str, str]]:
    """The address of `cogg up`, and its token."""
    command = [str(Path(sys.executable).with_name("cogg")), "up", "--json"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as up:
        try:
            said = json.loads("".join(iter(lambda: up.stdout.readline().rstrip() or "}", "}")) + "}")
            yield said["api_url"], Path(said["token_file"]).read_text()
        finally:
            up.terminate()


def opening(browser: Browser, url: str, token: str, view: str) -> float:
    """Milliseconds from the navigation to the drawn view, with an empty cache."""
    stored = {"origin": url, "localStorage": [{"name": "cogg.token", "value": token}]}
    with browser.new_context(storage_state={"origins": [stored]}) as context:
        page = context.new_page()
        page.goto(f"{url}/#/physalia/{view}", wait_until="commit")
        return float(page.evaluate(_WHEN_DRAWN, _DRAWN[view]))


def scraping(http: httpx.Client, url: str, token: str) -> float:
    started = time.perf_counter()
    http.get(f"{url}/metrics", headers={"Authorization": f"Bearer {token}"}).raise_for_status()
    return 1000 * (time.perf_counter() - started)


def main(ticks: int = 100_000, repeats: int = 15) -> None:
    with (
        served(history(_SHORT)) as short,
        served(history(ticks)) as long,
        launched() as browser,
        httpx.Client(trust_env=False) as http,
    ):
        measures = {f"{view} opens": lambda *at, view=view: opening(browser, *at, view) for view in _DRAWN}
        for name, measure in (measures | {"/metrics answers": lambda *at: scraping(http, *at)}).items():
            rounds = [(measure(*short), measure(*long)) for _ in range(repeats)]
            few, many = map(median, zip(*rounds, strict=True))
            report.row(f"{name}, at {_SHORT} ticks and at {ticks:,}", f"{few:,.1f} ms, {many:,.1f} ms")
            report.target(f"{name}, the long history against the short", many / few, most=1.2)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ticks", type=int, default=100_000)
    parser.add_argument("--repeats", type=int, default=15)
    main(**vars(parser.parse_args()))
