"""The page, in a real browser, against a real `cogg up`."""

import itertools
import re

import pytest
from playwright.sync_api import expect

from cogg.api import presence
from tests.project import Project, wait_for
from tests.schedules.support import MIND, QUICK, Up, free_port
from tests.web.browser import CHROMIUM, launched

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="No chromium is on PATH.")
expect.set_options(timeout=30_000)

VIEWS = ("chat", "timeline", "wakes", "budget", "memory", "beliefs", "approvals")
MARKUP = "<script>document.title = 'ran'</script><img src=x onerror=alert(1)><b>bold</b>"
ACTING = f"""{MIND}
plain = respond

def respond(present):
    said = present.occasion.text or ""
    if said.startswith(("append ", "stall ")):
        tool, _, line = said.partition(" ")
        return {{"kind": "tool_action", "action": {{"tool": tool, "args": {{"line": line, "id": 2**53 - 1}}}}}}
    if said == "hurry":
        return {{"kind": "wait", "wakes": [{{"kind": "after", "after": "1m", "reason": "Look again"}}]}}
    return plain(present)

def append(line: str, id: int) -> str:
    with (HERE / "lines").open("a") as lines:
        print(line, file=lines)
    return "appended"

def stall(line: str, id: int) -> str:
    time.sleep(5)
    return "late"
"""
NAMES = [f"s{number}" for number in range(20)]
unused = iter(NAMES)


def direct():
    return {"orchestrator": "direct", "semantic": False, "api": {"port": free_port()}}


@pytest.fixture(scope="module")
def browser():
    with launched() as made:
        yield made


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    with Project(tmp_path_factory.mktemp("page")) as project:
        project.mind(ACTING).configure(
            runtime=direct(),
            limits=QUICK,
            tools={
                "append": {"kind": "python", "call": "mind:append"},
                "stall": {"kind": "python", "call": "mind:stall", "timeout": "200ms"},
            },
            subjects={name: {"tools": {"append": "ask", "stall": "allow"}} for name in NAMES}
            | {"spaced": {"limits": {"min_internal_wake_interval_ms": 600_000}}},
        )
        project.up = Up(project)
        yield project


@pytest.fixture
def subject(home, request):
    """One that no other test has used."""
    made = home.open(getattr(request, "param", None) or next(unused))
    yield made
    assert made.verify().ok


@pytest.fixture
def tab(browser):
    """Whatever a test does, the page throws nothing, breaks no rule of its policy and asks no other server."""
    faults, hosts = [], set()
    with browser.new_context() as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda it: "Content Security Policy" in it.text and faults.append(it.text))
        page.on("request", lambda it: hosts.add(it.url.split("/")[2]))
        yield page
    assert (faults, len(hosts)) == ([], 1)


@pytest.fixture
def page(home, subject, tab):
    tab.goto(presence.link(home.data_dir))
    tab.get_by_label("Subject").select_option(subject.name)
    expect(tab.get_by_text(f"Say hello to {subject.name}", exact=True)).to_be_visible()
    return tab


def send(page, text):
    page.get_by_label("Message", exact=True).fill(text)
    page.keyboard.press("Enter")


def visit(page, view):
    page.get_by_role("navigation").get_by_role("link", name=view).click()
    expect(page.locator(f"#to-{view}")).to_have_attribute("aria-current", "page")
    expect(page.get_by_role("main")).not_to_have_attribute("aria-busy", "true")


def press(page, name):
    page.get_by_role("button", name=name).click()


def bubbles(page):
    return page.locator(".bubble .text")


def test_a_link_signs_one_browser_in_and_the_token_does_too(home, tab):
    tab.goto(link := presence.link(home.data_dir))
    expect(tab.get_by_label("Message", exact=True)).to_be_focused()
    assert "code=" not in tab.url
    tab.reload()
    press(tab, "Sign out")
    tab.goto(link)
    expect(tab.get_by_role("alert")).to_contain_text("used already")
    for token in ("wrong", home.up.token):
        expect(tab.get_by_role("heading", name="Sign in to cogg")).to_be_visible()
        tab.get_by_label("Or paste the token").fill(token)
        tab.keyboard.press("Enter")
        if token == "wrong":
            expect(tab.get_by_role("alert")).to_contain_text("missing or wrong")
    expect(tab.get_by_label("Message", exact=True)).to_be_visible()


def test_a_conversation_is_shown_once_and_in_order_wherever_it_was_held(home, subject, page):
    (hang := home.folder / "hang").touch()
    send(page, "hang on")
    expect(page.locator(".thinking")).to_be_visible()
    expect(bubbles(page)).to_have_text(["hang on"])
    hang.unlink()
    expect(bubbles(page)).to_have_text(["hang on", "Heard: hang on"])
    subject.message("from a terminal")
    send(page, "quiet")
    whole = ["hang on", "Heard: hang on", "from a terminal", "Heard: from a terminal", "quiet"]
    for _ in range(2):
        expect(page.get_by_text("No reply")).to_be_visible()
        expect(bubbles(page)).to_have_text(whole)
        page.reload()


def test_many_messages_behind_a_slow_tick_are_all_stored_and_leave_the_page_working(home, subject, page):
    (hang := home.folder / "hang").touch()
    try:
        for number in range(8):  # more than a browser's connections to a server
            send(page, f"hang {number}")
            wait_for(lambda: len(subject.inbox()) > number)  # noqa: B023
        visit(page, "budget")
    finally:
        hang.unlink()
    visit(page, "chat")
    expect(bubbles(page)).to_have_text([f"{who}hang {number}" for number in range(8) for who in ("", "Heard: ")])


def test_a_message_that_is_set_aside_stays_where_it_was_sent(subject, page):
    for text in ("first", "invalid", "last"):
        subject.message(text)
    expect(page.get_by_role("button", name="Retry")).to_be_visible()
    expect(bubbles(page)).to_have_text(["first", "Heard: first", "invalid", "last", "Heard: last"])


def test_a_long_text_is_shown_a_part_at_a_time(subject, page):
    subject.message("quiet " + "word " * 5000 + "end")
    for _ in range(2):
        expect(bubbles(page)).not_to_contain_text("end")
        press(page, "Show more")
    expect(bubbles(page)).to_have_text(re.compile("word end$"))


def test_a_draft_outlasts_a_look_at_another_subject(subject, page):
    page.get_by_label("Message", exact=True).fill("half a thought")
    for name, draft in (("spaced", ""), (subject.name, "half a thought")):
        page.get_by_label("Subject").select_option(name)
        expect(page.get_by_placeholder(f"Message {name}")).to_have_value(draft)


def test_a_reminder_arrives_by_itself(page):
    send(page, "remind 1s stretch")
    expect(page.locator(".unprompted .text")).to_have_text("Heard: stretch")


def test_a_file_goes_with_a_message(page):
    page.locator("input[type=file]").set_input_files({"name": "list.txt", "mimeType": "text/plain", "buffer": b"eggs"})
    send(page, "shopping")
    expect(page.locator(".theirs .text")).to_have_text("Heard: shopping [File: list.txt] eggs")


def test_a_message_that_is_not_answered_says_why_and_can_be_dropped(subject, page):
    press(page, "Suspend")
    expect(page.locator(".lifecycle")).to_contain_text("suspended")
    send(page, "later")
    expect(page.get_by_text("Stored, and not answered yet")).to_be_visible()
    visit(page, "wakes")
    press(page, "Drop")
    wait_for(lambda: not subject.inbox())
    press(page, "Resume")
    expect(page.locator(".lifecycle")).to_contain_text("waiting external")


def test_an_approval_shows_the_exact_call_and_has_one_effect(home, page):
    send(page, "append milk\u202e")
    call = page.get_by_role("article")
    expect(call.locator("pre")).to_have_text(re.compile(r'"line": "milk\\u202e"'))
    expect(call).to_contain_text(str(2**53 - 1))
    assert not (home.folder / "lines").exists()
    call.get_by_role("button", name="Approve").dblclick()
    expect(page.locator(".theirs .text")).to_contain_text("appended")

    send(page, "append eggs")
    expect(page.locator("#to-approvals .badge")).to_have_text("1")
    visit(page, "approvals")
    press(page, "Deny")
    expect(page.locator(".tag")).to_have_text(["denied", "succeeded"])
    assert (home.folder / "lines").read_text() == "milk\u202e\n"


def test_an_unknown_outcome_is_settled_by_a_person(subject, page):
    send(page, "stall now")
    expect(page.get_by_role("article")).to_contain_text("Unknown outcome of stall")
    press(page, "It succeeded")
    expect(page.get_by_role("article")).to_have_count(0)
    assert subject.actions()[0].state == "succeeded"


def test_forgetting_shows_its_plan_first_and_then_clears_the_page(subject, page):
    subject.message("My locker is zanzibar.")
    subject.message("I like tea.")
    visit(page, "memory")
    page.get_by_role("searchbox").fill("zanzibar")
    page.keyboard.press("Enter")
    dialog = page.get_by_role("dialog")
    for confirmed in (False, True):
        assert subject.recall("zanzibar").items
        press(page, "Forget these words everywhere")
        expect(dialog).to_contain_text("My locker is zanzibar.")
        press(page, "Forget for good") if confirmed else page.keyboard.press("Escape")
    expect(dialog.get_by_role("heading")).to_have_text("Forgotten")
    press(page, "Close")
    visit(page, "chat")
    expect(bubbles(page)).to_have_text(["[erased]", "[erased]", "I like tea.", "Heard: I like tea."])
    subject.forget(text="tea")  # from elsewhere, while it is on the screen
    expect(bubbles(page)).to_have_text(["[erased]"] * 4)


def test_notes_and_beliefs_have_their_history(subject, page):
    for city in ("Leeds", "York"):
        subject.add_note("home", f"Ada lives in {city}.")
        subject.claim("ada", "city", city, by="ada")
    subject.claim("bo", "team", "Red", by="bo")
    visit(page, "memory")
    page.get_by_text("History (2 versions)").click()
    expect(page.locator(".history .text")).to_have_text(["Ada lives in York.", "Ada lives in Leeds."])
    visit(page, "beliefs")
    page.get_by_role("searchbox").fill("leeds")
    page.keyboard.press("Enter")
    expect(page.locator("ul.card > li > .text")).to_have_text(["York accepted"])
    page.get_by_text("History (2 claims)").click()
    expect(page.locator(".history .text")).to_contain_text(["York", "Leeds"])


def test_the_timeline_pages_back_and_a_tick_opens_into_its_replay(subject, page):
    for number in range(1, 61):
        subject.message(f"number {number}")
    visit(page, "timeline")
    expect(page.locator(".tick")).to_have_count(50)
    page.get_by_label("Tick").fill("3")
    page.keyboard.press("Enter")
    expect(page.locator(".tick[open] dl").first).to_contain_text(subject.replay(3).id)
    expect(page.get_by_text("Off, as runtime.orchestrator is direct")).to_be_visible()
    press(page, "Older ticks")
    expect(page.locator(".ticks").last.locator(".tick")).to_have_count(60)
    page.goto(f"{page.url}/61")
    expect(page.get_by_role("alert")).to_contain_text("no commit at tick 61")


@pytest.mark.parametrize("subject", ["spaced"], indirect=True)
def test_the_chart_shows_a_wake_that_was_granted_later_than_asked(subject, page):
    subject.message("hurry")
    subject.add_wake("Water the plants", after="2h")
    visit(page, "wakes")
    late, punctual = (page.locator(".chart li").nth(place) for place in (0, 1))
    expect(late).to_contain_text("later than asked · minimum interval")

    def middle(row, mark):
        return row.locator(mark).evaluate(
            "it => Math.round((box => box.x + box.width / 2)(it.getBoundingClientRect()))"
        )

    places = [middle(row, mark) for row in (late, punctual) for mark in (".asked", ".granted")]
    assert places[0] < places[1] < places[2] == places[3]
    press(page, "Cancel Water the plants")
    expect(page.locator(".chart li")).to_have_count(1)


def test_a_gauge_shows_what_was_used(subject, page):
    visit(page, "budget")
    gauge = page.get_by_role("meter", name="Own ticks, last hour", exact=True)
    expect(gauge).to_have_attribute("aria-valuenow", "0")
    subject.event("The door opened.")
    expect(gauge).to_have_attribute("aria-valuenow", "1")
    expect(gauge).to_have_attribute("aria-valuemax", "20")


def test_markup_stays_text_and_long_words_fit_a_phone_in_every_view(subject, page):
    text = MARKUP + "x" * 100
    subject.message(text)
    subject.message(f"append {text}")
    subject.claim(text, text, text, by="ada")
    subject.add_wake(text, after="1h")
    page.set_viewport_size({"width": 340, "height": 700})
    overflowing = (
        "[...document.querySelectorAll('html, main, .scroller')].filter(it => it.scrollWidth > it.clientWidth)"
    )
    for view in VIEWS:
        visit(page, view)
        if view != "budget":
            expect(page.get_by_role("main")).to_contain_text(MARKUP)
        page.evaluate("document.querySelectorAll('details').forEach(it => it.open = true)")
        expect(page.locator("details .body:empty")).to_have_count(0)
        assert (page.locator("main :is(script, img)").count(), page.evaluate(f"{overflowing}.length")) == (0, 0), view
    assert page.title() == f"{subject.name} · cogg"


def test_it_works_by_keyboard_alone(page):
    def tab_to(selector, key="Tab"):
        for _ in itertools.takewhile(lambda _: not page.locator(f"{selector}:focus").count(), range(30)):
            page.keyboard.press(key)
        expect(page.locator(selector)).to_be_focused()

    tab_to("#message")
    page.keyboard.type("two")
    page.keyboard.press("Shift+Enter")
    page.keyboard.type("lines\n")
    expect(bubbles(page)).to_have_text(["two\nlines", "Heard: two\nlines"])
    tab_to("#to-timeline", "Shift+Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#tick-1")).to_be_visible()
    tab_to("#tick-1 > summary")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Attempts")).to_be_visible()


def test_hidden_tabs_leave_their_connections_to_the_newest_which_counts_unread_speech(subject, page):
    hide = "Object.defineProperty(document, 'hidden', {value: true})"
    for _ in range(6):  # with the first, one more than a browser's connections to a server
        page.evaluate(hide)
        page, url = page.context.new_page(), page.url
        page.goto(url)
        expect(page.get_by_text("Say hello")).to_be_visible()
    page.evaluate(hide)
    subject.message("hello")
    expect(page).to_have_title(f"(1) {subject.name} · cogg")


def test_after_a_restart_it_reconnects_and_a_message_that_was_not_sent_goes_once(project, tab):
    up = Up(project.mind(MIND).configure(runtime=direct()))
    tab.goto(presence.link(project.data_dir))
    expect(tab.get_by_text("Say hello")).to_be_visible()
    up.stop()
    expect(tab.get_by_text("Reconnecting")).to_be_visible()
    send(tab, "are you there")
    expect(tab.get_by_text("Not sent")).to_be_visible()
    project.open().message("meanwhile")
    Up(project)
    expect(tab.get_by_text("Reconnecting")).to_have_count(0)
    press(tab, "Send again")
    expect(bubbles(tab)).to_have_text(["meanwhile", "Heard: meanwhile", "are you there", "Heard: are you there"])
