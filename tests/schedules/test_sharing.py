import pytest

from cogg.schedules.sharing import HEAD_START, Offer, Standing, choose

NOW = 100_000
STANDINGS = {"mine": Standing.WELCOME, "new": Standing.WELCOME, "theirs": Standing.SECOND, "locked": Standing.UNABLE}


@pytest.mark.parametrize(
    ("overdue", "taken"),
    [
        ({"theirs": HEAD_START - 1, "new": -3000}, ["new"]),
        ({"theirs": HEAD_START}, ["theirs"]),
        ({"new": HEAD_START - 1000, "mine": 0}, ["mine", "new"]),
        ({"mine": 0, "theirs": HEAD_START + 1000}, ["theirs", "mine"]),
        ({"locked": NOW}, []),
        ({"mine": NOW, None: 0}, [None, "mine"]),
    ],
)
def test_which_runs_a_worker_takes(overdue, taken):
    offers = [Offer(subject, NOW - late, "cogg.yaml", subject) for subject, late in overdue.items()]
    chosen = choose(offers, {("cogg.yaml", "mine")}, lambda _, subject: STANDINGS[subject], NOW)
    assert [offer.run for offer in chosen] == taken
