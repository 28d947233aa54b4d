from cogg.kernel import clock
from cogg.kernel.chain import log
from cogg.kernel.views.metrics import Tally
from tests.project import wait_for


def test_a_tally_reads_only_the_records_that_are_new_to_it(project, monkeypatch):
    subject, read, parse = project.open(), [], log.parse
    for number in range(60):
        subject.message(f"Message {number}")
    core = subject._core
    tally = Tally(since := clock.now() + 1)
    wait_for(lambda: clock.now() > since)
    monkeypatch.setattr(log, "parse", lambda row: read.append(row.seq) or parse(row))
    tally.catch_up(core)
    assert len(read) < 10
    subject.message("One more")
    read.clear()
    tally.catch_up(core)
    assert (len(read), tally.external_ticks, sum(tally.ticks.counts)) == (1, 1, 1)
