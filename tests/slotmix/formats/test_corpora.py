import csv
import hashlib
import http.server
import threading

import pytest

from slotmix import corpora, formats
from slotmix.errors import InputError

FILES = {"seq.in": b"to Oslo\n", "seq.out": b"O B-city\n", "label": b"fly\n"}


@pytest.fixture
def server(monkeypatch, tmp_path):
    """Stands in, on loopback, for the host of a three-file corpus."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            body = FILES[self.path.rpartition("/")[2]]
            self.send_response(404 if server.fault == "missing" else 200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write({"cut": body[:3], "corrupt": body.swapcase()}.get(server.fault, body))

        def log_message(self, *_):
            pass

    rows = [f"snips/train/{n} d/{n} {hashlib.sha256(b).hexdigest()}\n" for n, b in FILES.items()]
    (tmp_path / "registry").write_text("#\n" + "".join(rows))
    monkeypatch.setattr(corpora, "_REGISTRY", tmp_path / "registry")
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.fault = [], None
        monkeypatch.setenv("SLOTMIX_CORPUS_HOST", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("SLOTMIX_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_a_corpus_downloads_once_from_its_pinned_commit_with_credit(server, capsys):
    for _ in range(2):
        [sentence] = formats.read_sentences("corpus:snips/train")
        assert (sentence.tags, sentence.meta) == (["O", "B-city"], {"intent": "fly"})
    snips = corpora.CORPORA["snips"]
    assert server.asked == [f"/{snips.repository}/{snips.commit}/d/{name}" for name in FILES]
    assert capsys.readouterr().err.count("Coucke") == 1


@pytest.mark.parametrize(
    "fault, message",
    [("cut", "cannot download"), ("missing", "cannot download"), ("corrupt", "not the pinned")],
)
def test_a_bad_download_leaves_nothing_and_can_be_retried(server, tmp_path, fault, message):
    server.fault = fault
    with pytest.raises(InputError, match=message):
        corpora.locate("corpus:snips/train")
    assert not [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]
    server.fault = None
    assert (corpora.locate("corpus:snips/train") / "label").read_bytes() == FILES["label"]


def test_a_damaged_copy_is_fetched_again(server):
    (corpora.locate("corpus:snips/train") / "label").write_bytes(b"")
    assert (corpora.locate("corpus:snips/train") / "label").read_bytes() == FILES["label"]


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(InputError, match="snips/train, .*wnut17/dev, .*multi30k/test.de"):
        corpora.locate("corpus:nope")


def test_each_pin_is_the_published_file(data):
    with open(data / "SOURCES.tsv", encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    local = {
        (row["github_repo"], row["commit"], row["path_in_repo"]): data / row["file"]
        for row in rows
        if row["change"] == "unchanged"
    }
    for line in corpora._REGISTRY.read_text().splitlines()[1:]:
        name, path, digest = line.split()
        repository, commit, *_ = corpora.CORPORA[name.partition("/")[0]]
        assert hashlib.sha256(local[repository, commit, path].read_bytes()).hexdigest() == digest
