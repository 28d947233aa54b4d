import json
import re
import shutil
import ssl
import subprocess
from datetime import timedelta
from pathlib import Path

import freezegun
import httpx
import pytest

from cogg.api.sessions import Sessions
from tests.http.support import events, refusal, until
from tests.project import wait_for
from tests.schedules.support import client, free_port

NGINX = shutil.which("nginx", path="/usr/sbin:/usr/bin:/usr/local/bin:/opt/homebrew/bin")


def code_of(link):
    return link.partition("/#code=")[2]


def test_a_link_signs_in_once_and_shows_nobody_the_token(home, up):
    link = home.call("link", "--json").json["page_url"]
    with client(up.said["api_url"]) as browser:
        assert refusal(browser.get("/v1", headers={"Authorization": f"Bearer {code_of(link)}"})) == (401, "BAD_TOKEN")
        first, again = (browser.post("/v1/sessions", json={"code": code_of(link)}) for _ in range(2))
        session = first.json()["token"]
        assert refusal(again) == (401, "BAD_CODE")
        assert refusal(browser.post("/v1/sessions", json={"code": session})) == (401, "BAD_CODE")
        assert refusal(browser.post("/v1/sessions", json={"code": "x" * 2000}))[0] == 413
        assert browser.get("/v1", headers={"Authorization": f"Bearer {session}"}).is_success
        assert browser.post("/v1/sessions", json={"code": code_of(up.said["page_url"])}).is_success
        assert not browser.cookies
    assert up.token not in link + session + json.dumps(up.said)


def test_codes_and_sessions_end_with_time_and_with_the_token():
    with freezegun.freeze_time("2027-03-01") as time:
        sessions = Sessions("token", 1)
        used, late = (code_of(sessions.link("http://localhost")) for _ in range(2))
        session, _ = sessions.open(used)
        restarted = Sessions("token", 2)
        assert (restarted.open(used), restarted.admits(session)) == (None, True)
        assert not Sessions("another", 1).admits(session)
        assert not sessions.admits(f"f{session}")
        time.tick(timedelta(hours=1))
        assert (sessions.open(late), sessions.admits(session)) == (None, True)
        time.tick(timedelta(days=30))
        assert not sessions.admits(session)


def test_every_route_but_a_few_needs_the_token(up):
    paths = up.http.get("/openapi.json").json()["paths"]
    with client(up.said["api_url"]) as stranger:
        let_in = {
            (method, path)
            for path, methods in paths.items()
            for method in methods
            if stranger.request(method, re.sub(r"\{\w+\}", "physalia", path)).status_code != 401
        }
        assert stranger.get("/static/%2e%2e/v1/subjects").status_code == 404
    assert let_in == {("get", "/health"), ("post", "/v1/sessions")}


def test_a_refusal_names_what_was_wrong(up, at):
    def said(response):
        return response.json()["error"]["message"]

    assert "'192.0.2.1:7474'" in said(up.http.get("/v1", headers={"Host": "192.0.2.1:7474"}))
    assert "'http://localhost:3000'" in said(up.http.get("/v1", headers={"Origin": "http://localhost:3000"}))
    assert "under /v1" in said(up.http.post("/chat/completions"))
    for body, cause in ((b'{"text": "hi"', "character 13"), (b'{"text": "caf\xe9"}', "UTF-8")):
        assert cause in said(up.http.post(f"{at}/messages", content=body, headers={"Content-Type": "application/json"}))


def test_the_log_is_json_and_holds_nothing_that_a_caller_wrote(up, name, at):
    secret = "kumquat"
    reply = up.http.post(
        f"{at}/messages", json={"text": secret, "correlation_id": secret}, headers={"Idempotency-Key": secret}
    ).json()
    up.http.post(f"{at}/messages", json={"text": f"invalid {secret}"})
    up.http.get(f"{at}/recall?query={secret}")
    up.http.get(f"/{secret}")
    error = up.http.post(f"/v1/subjects/{secret}/messages", json={"text": secret}).json()["error"]
    text = wait_for(lambda: error["error_id"] in (it := up.log.read_text()) and it)
    assert secret not in text
    assert up.token not in text
    lines = [json.loads(line) for line in text.splitlines()]
    request = next(it for it in lines if it.get("execution_id") == reply["execution_id"])
    assert (request["route"], request["status"]) == ("/v1/subjects/{name}/messages", 200)
    assert {it["event"] for it in lines if it.get("subject") == name} == {"request", "commit", "failure"}


@pytest.mark.skipif(not NGINX, reason="nginx is not installed")
def test_the_manuals_nginx_recipe_carries_sign_in_messages_and_the_stream(home, up, at, project):
    folder, port = project.folder, free_port()
    certificate = "-subj /CN=cogg.example -addext subjectAltName=DNS:cogg.example -keyout key.pem -out cert.pem"
    make = f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes {certificate}"
    subprocess.run(make.split(), cwd=folder, check=True, capture_output=True)
    recipe = re.search(r"```nginx\n(.*?)```", (Path(__file__).parents[2] / "docs/http.md").read_text(), re.S)[1]
    here = {
        "listen 443": f"listen 127.0.0.1:{port}",
        "/etc/ssl/cogg": str(folder),
        ":7474": f":{up.http.base_url.port}",
    }
    for old, new in here.items():
        assert old in recipe
        recipe = recipe.replace(old, new)
    scratch = "".join(f"{it}_temp_path {it};" for it in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    main = f"daemon off; master_process off; pid pid; events {{}} http {{ access_log access.log; {scratch} {recipe} }}"
    (folder / "nginx.conf").write_text(main)
    nginx = project.enter_context(subprocess.Popen([NGINX, "-p", folder, "-c", "nginx.conf", "-e", "error.log"]))
    project.callback(nginx.kill)
    wait_for(lambda: (folder / "pid").exists() or nginx.poll() is not None)
    assert nginx.poll() is None, (folder / "error.log").read_text()

    def named(request):
        request.extensions["sni_hostname"] = "cogg.example"

    address = f"cogg.example:{port}"
    options = {
        "verify": ssl.create_default_context(cafile=folder / "cert.pem"),
        "headers": httpx.Headers({"Host": address, "Origin": f"https://{address}"}),
        "event_hooks": {"request": [named]},
    }
    link = home.call("link", "--url", f"https://{address}").out.strip()
    assert link.startswith(f"https://{address}/#code=")
    with client(f"https://127.0.0.1:{port}", **options) as phone:
        assert refusal(phone.get(f"{at}/state")) == (401, "BAD_TOKEN")  # although the proxy calls from loopback
        session = phone.post("/v1/sessions", json={"code": code_of(link)}).json()["token"]
        phone.headers["Authorization"] = f"Bearer {session}"
        assert refusal(phone.get("/v1", headers={"Origin": "https://other.example"})) == (403, "FOREIGN_ORIGIN")
        assert refusal(phone.get("/v1", headers={"Host": "other.example"})) == (403, "FOREIGN_HOST")
        with events(phone, f"{at}/events") as stream:
            next(stream)
            padded = b'{"text": "hi"}' + b" " * 2**21  # more than nginx takes by default
            assert phone.post(f"{at}/messages", content=padded, headers={"Content-Type": "application/json"}).is_success
            assert until(stream, "final_result")["payload"]["speech"] == "Heard: hi"
    logged = (folder / "access.log").read_text()
    assert not [secret for secret in (code_of(link), session, up.token) if secret in logged]
