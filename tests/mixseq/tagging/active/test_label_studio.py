"""Two rounds through a real Label Studio. docs/annotation.md says how to run this."""

import json
import os
import secrets
import socket
import subprocess
import time
from pathlib import Path

import pytest

from slotmix import formats

PYTHON = os.environ.get("SLOTMIX_LABEL_STUDIO_PYTHON", "")
pytestmark = pytest.mark.skipif(not PYTHON, reason="SLOTMIX_LABEL_STUDIO_PYTHON is not set")

OFFLINE = {
    "COLLECT_ANALYTICS": "false",
    "LATEST_VERSION_CHECK": "false",
    "SENTRY_DSN": "",
    "FRONTEND_SENTRY_DSN": "",
}
# Starts the server only once its own settings show that it will not call home.
SERVE = f"""
import os, sys
from label_studio import server
sys.path.insert(0, server.LS_PATH)
os.environ["DJANGO_SETTINGS_MODULE"] = "label_studio.core.settings.label_studio"
from django.conf import settings
found = {{name: getattr(settings, name) for name in {list(OFFLINE)}}}
print(found, flush=True)
assert not any(found.values())
server.main()
"""


@pytest.fixture
def studio(tmp_path):
    """The server's address, and a user's name and password."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    user, password, log = "test@example.com", secrets.token_hex(8), tmp_path / "studio.log"
    flags = f"--internal-host 127.0.0.1 --port {port} --username {user} --password {password}"
    env = {**OFFLINE, "HOME": tmp_path, "BASE_DATA_DIR": tmp_path, "PYTHONUNBUFFERED": "1"}
    with log.open("w") as file:
        argv = [PYTHON, "-c", SERVE, "start", "--no-browser", *flags.split()]
        server = subprocess.Popen(argv, env=env, stdout=file, stderr=file, cwd=tmp_path)
    try:
        while f"http://127.0.0.1:{port}" not in log.read_text():
            assert server.poll() is None, log.read_text()
            time.sleep(0.5)
        yield f"http://127.0.0.1:{port}", user, password
    finally:
        server.kill()
        server.wait()


def test_two_rounds_show_suggestions_and_take_only_what_was_submitted(studio, call, tmp_path):
    sample = formats.read_sentences("sample:bookings_train.conll")
    pool = [{"id": f"u{n}", "text": f"😀 {s.text}"} for n, s in enumerate(sample[60:])]
    formats.write_lines(tmp_path / "pool.jsonl", map(json.dumps, pool))
    formats.write_sentences(tmp_path / "start.conll", sample[:60])
    export, workdir, suggested, submitted = tmp_path / "export.json", tmp_path / "run", {}, []
    flags = {"flagfile": "active_demo", "workdir": workdir, "pool": tmp_path / "pool.jsonl"}

    for number, labelled in enumerate([tmp_path / "start.conll", export]):
        batch = tmp_path / f"batch{number}.json"
        call("query", **flags, labelled=labelled, output=batch, size=4, types="allergy" * number)
        for task in json.loads(batch.read_bytes()):
            assert task["data"]["text"] not in suggested
            suggested[task["data"]["text"]] = [r["value"] for r in task["predictions"][0]["result"]]
        script = Path(__file__).with_name("label_studio_browser.py")
        argv = [PYTHON, script, *studio, batch, export]
        shown = json.loads(subprocess.run(argv, stdout=subprocess.PIPE, check=True).stdout)
        for text, spans in shown:
            assert spans == [value["text"] for value in suggested[text]]
        submitted += [text for text, _ in shown[:2]]

    summary = call("query", **flags, labelled=export)
    assert [summary[name] for name in ("sentences", "skipped", "waiting")] == [64, 2, 2]
    taken = formats.read_sentences(workdir / "labelled.jsonl")[60:]
    assert [sentence.text for sentence in taken] == submitted
    for sentence in taken:
        assert {"id": sentence.meta["id"], "text": sentence.text} in pool
        found = [(sentence.value(span), [span.label]) for span in sentence.spans]
        assert found == [(value["text"], value["labels"]) for value in suggested[sentence.text]]
    print(f"screenshots: {tmp_path}")
