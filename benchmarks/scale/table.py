"""What is timed. A name in a call, or a `$name` elsewhere, is made anew for each run by `scene.NEEDS`."""

CALLS = """
status() ; next_due() ; inbox() ; open_occasions() ; tick() ; suspend() ; resume()
message(text) ; message(text, key=new) ; message(text, attach=[picture]) ; message("count") ; wake()
submit(text) ; event(text) ; invoke(MESSAGE, text, ANYHOW) ; wait_for(invoked) ; stop_waiting(invoked)
retry(held) ; drop(held) ; cancel(held)
bind([], occasion=held) ; admit(substrate=awaited) ; respond(admitted) ; reject(admitted)
commit(admitted, {"kind": "null"}) ; execution("5") ; outcome("5") ; follow_execution("5") ; follow(5)
timeline() ; timeline(before=50) ; replay(50) ; replay(newest) ; contexts() ; contexts(before=50)
wakes() ; add_wake(text, after="1d", key="wake") ; cancel_wake(wake)
watches() ; watch(text, when={"event": "backup"}, key="watch") ; cancel_watch(watch)
tools() ; unreachable_tools() ; approvals() ; unknown_outcomes() ; actions(4)
approve(action) ; deny(action) ; settle(lost, succeeded=True)
self_state() ; update_self(profile=text) ; grant_self_update(held)
recall(text) ; recall("the garden") ; recall("what did I say today?")
embed() ; import_turns([turn]) ; import_file(turns)
notes(limit=5) ; notes(limit=5, before=100) ; notes(type="rule") ; notes(review=True) ; note_history("note.20")
add_note(new, text) ; correct_note(note, text) ; pin_note(note, pinned=False) ; close_note(note) ; revalidate(doubted)
belief("plant 0", "height", as_of=99) ; beliefs(limit=1, as_of=99) ; beliefs("fern") ; beliefs("nobody")
claim(new, "colour", "green") ; merges() ; merge(entity, entity) ; unmerge(merged) ; media(1) ; media_file(media)
skills(limit=1) ; skill(tried) ; add_skill(new, text, family="chores") ; open_trial(skill) ; begin_attempt(tried)
skill_attempts(tried) ; record_outcome(attempt, "success") ; review_skill(tried) ; withdraw_skill(tried)
explain_skill(judged) ; skill_decision(50) ; key() ; rotate_key()
"""

COMMANDS = """
init $file ; schema ; doctor ; status ; inbox ; tick ; suspend ; resume ; message "$text" ; wake ; event "$text"
inbox retry $held ; inbox drop $held ; cancel $held ; timeline ; replay 50
wakes ; wakes add "$text" --after 1d --key wake ; wakes cancel $wake
watches ; watches add "$text" --event backup --key watch ; watches cancel $watch
tools ; approvals ; actions --limit 4 ; approve $action ; deny $action ; actions settle $lost succeeded
self ; self profile "$text" ; self commit promise "$text" ; recall "$text" ; import $turns
memory --limit 5 ; memory list --review ; memory history note.20
memory add $new "$text" ; memory correct $note "$text"
memory pin $note --off ; memory close $note ; memory revalidate $doubted
media --limit 1 ; media save $media $file ; media retry $media
beliefs fern ; beliefs fern height ; beliefs claim $new colour green ; beliefs merges
beliefs merge $entity $entity ; beliefs unmerge $merged
skills --limit 1 ; skills list --limit 1 ; skills add $new "$text" --family chores ; skills trial $skill
skills begin $tried ; skills attempts $tried ; skills outcome $attempt success ; skills review $tried
skills withdraw $tried ; skills explain $judged ; keys ; keys rotate
"""

PROCESSES = 'status ; message "$text" ; chat ; up'

# `~` is the subject's own path. A stream is read as far as its first event.
ROUTES = """
GET / ; GET /static/main.js ; GET /health ; GET /metrics ; GET /v1 ; GET /v1/models ; GET /v1/models/physalia
POST /v1/sessions {"code": "$code"}
GET /v1/subjects?limit=1 ; POST /v1/subjects {"name": "$new", "substrates": ["echo"]}
GET ~ ; PUT /v1/subjects/$made {"substrates": ["echo"]}
DELETE /v1/subjects/$made ; POST /v1/subjects/$made/substrates {"name": "spare"}
DELETE /v1/subjects/$made/substrates/spare
GET ~/state ; GET ~/inbox ; POST ~/ticks ; POST ~/changes ; POST ~/suspend ; POST ~/resume
POST ~/messages {"text": "$text"} ; POST ~/events {"text": "$text"} ; POST ~/wake ; GET ~/events?after=5
POST /v1/chat/completions {"model": "physalia", "messages": [{"role": "user", "content": "$text"}]}
POST ~/inbox/$held/retry ; DELETE ~/inbox/$held ; GET /v1/executions/execution:physalia:5
GET /v1/executions/execution:physalia:5/events ; POST /v1/executions/execution:physalia:$held/cancel
GET ~/timeline ; GET ~/timeline/50 ; GET ~/timeline/50/run ; GET ~/contexts
GET ~/wakes ; POST ~/wakes {"reason": "$text", "after": "1d", "key": "wake"} ; DELETE ~/wakes?key=$wake
GET ~/watches ; POST ~/watches {"reason": "$text", "when": {"event": "backup"}, "key": "watch"}
DELETE ~/watches?key=$watch ; GET ~/approvals ; GET ~/actions?limit=3 ; GET ~/self
POST ~/approvals/$action/approve ; POST ~/approvals/$action/deny ; POST ~/actions/$lost/settle {"succeeded": true}
GET ~/recall?query=garden
POST ~/turns {"turns": [{"id": "$new", "at": "2026-01-01", "speaker": "A", "text": "$text"}]}
GET ~/notes?limit=5 ; GET ~/notes?limit=5&cursor=100 ; GET ~/notes/history?key=note.20
POST ~/notes {"key": "$new", "text": "$text"} ; POST ~/notes/close {"key": "$note"}
POST ~/notes/revalidate {"key": "$doubted"} ; GET ~/beliefs?entity=fern ; GET ~/belief?entity=fern&predicate=height
POST ~/claims {"subject": "$new", "predicate": "colour", "value": "green"} ; GET ~/media?limit=1 ; GET ~/media/$media
GET ~/skills?limit=1 ; POST ~/skills {"name": "$new", "text": "$text", "family": "chores"}
POST ~/skills/trials {"name": "$skill"} ; GET ~/skills/attempts?skill=$tried ; POST ~/skills/attempts {"name": "$tried"}
POST ~/skills/attempts/$attempt/outcomes {"status": "success"} ; POST ~/skills/review {"name": "$tried"}
POST ~/skills/withdraw {"name": "$tried"} ; GET ~/skills/verdict?skill=$judged
"""

# These read or write the whole history, so they may grow with it. Each runs once.
WHOLE_COMMANDS = """
verify ; verify --rebuild ; export $archive --overwrite ; verify $exported ; restore $exported --config $unborn
forget --text $secret ; forget --key $secret ; forget --text $secret --yes
"""
# The same jobs again, which the longest history is spared.
WHOLE_CALLS = "verify() ; export(file) ; restore(exported) ; forget(text=secret)"
WHOLE_ROUTES = 'GET ~/verify ; POST ~/forget {"text": "$secret", "confirm": true}'

UNTIMED = {
    "cogg link": "it opens no store",
    "cogg deploy": "it opens no store",
    "cogg experiment": "it runs on throwaway subjects",
}


def entries(*tables: str) -> list[str]:
    return [entry.strip() for table in tables for line in table.splitlines() for entry in line.split(";") if entry]
