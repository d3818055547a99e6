import json

import pytest


@pytest.fixture
def save(tmp_path):
    """Writes text or bytes exactly as given, or a list of records as JSON Lines."""

    def save(name, contents, encoding="utf-8"):
        if isinstance(contents, list):
            contents = "".join(json.dumps(record) + "\n" for record in contents)
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(contents if isinstance(contents, bytes) else contents.encode(encoding))
        return path

    return save


@pytest.fixture(scope="session")
def values():
    """The (text, label) of each span of a sentence, or None if it is not labelled."""

    def values(sentence):
        if sentence.spans is None:
            return None
        return [(sentence.value(span), span.label) for span in sentence.spans]

    return values
