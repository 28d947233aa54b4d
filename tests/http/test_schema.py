import os
import subprocess
import sys
from pathlib import Path

from tests.http.support import SECTIONS, configure
from tests.project import ECHO
from tests.schedules.support import Up

EXAMPLES = os.environ.get("COGG_TEST_EXAMPLES", "3")  # for each operation

# Left alone, nearly every generated request would name a subject that does not exist. A stream never ends.
SETTINGS = """
[parameters]
"path.name" = "physalia"

[[operations]]
include-operation-id = ["follow_subject", "follow_execution", "suspend"]
enabled = false
"""


def test_schemathesis_finds_no_5xx_and_no_answer_outside_the_schema(project):
    configure(project, substrates={"mind": SECTIONS["substrates"]["mind"]}).mind(ECHO)
    (project.folder / "schemathesis.toml").write_text(SETTINGS)
    up = Up(project)
    up.http.post("/v1/subjects/physalia/messages", json={"text": "hi"}).raise_for_status()
    done = subprocess.run(
        [
            *(Path(sys.executable).with_name("schemathesis"), "run", f"{up.said['api_url']}/openapi.json"),
            *("--header", f"Authorization: Bearer {up.token}"),
            *("--checks", "not_a_server_error,response_schema_conformance,status_code_conformance"),
            *("--phases", os.environ.get("COGG_TEST_PHASES", "fuzzing"), "--max-examples", EXAMPLES, "--seed", "1"),
            *("--suppress-health-check", "all", "--warnings", "off", "--request-timeout", "60"),
        ],
        cwd=project.folder,
        env=os.environ | {"no_proxy": "127.0.0.1"},
        capture_output=True,
        text=True,
    )
    print(done.stdout[-20_000:], done.stderr)
    assert done.returncode == 0
    assert project.open().verify().ok
