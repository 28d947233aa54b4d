import cogg
from cogg.api.chats import Chats, Try


def test_a_retry_finds_its_message_after_a_restart_but_not_from_another_place_in_the_history(project):
    def send(place, retries):
        with cogg.open(project.config) as runtime:
            return Chats(runtime).send(Try("physalia", "100% _sure_", (), place, retries)).tick

    assert [send(0, 0), send(0, 1), send(2, 1), send(0, None), send(0, 2)] == [1, 1, 2, 3, 3]
