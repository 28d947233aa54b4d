from cogg.schedules import server
from tests.schedules.support import free_port


def test_a_server_is_outgrown_only_while_it_runs_past_the_limit(tmp_path, monkeypatch):
    prefect = server.Server(tmp_path, free_port(), "user:password")
    prefect.start()
    try:
        assert not prefect.outgrown
        monkeypatch.setattr(server, "MOST_MEMORY", 1)
        assert prefect.outgrown
    finally:
        prefect.stop()
    assert not prefect.outgrown
