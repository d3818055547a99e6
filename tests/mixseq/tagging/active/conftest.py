import pytest

from slotmix import formats

from ..conftest import toy_sentences


@pytest.fixture(scope="session")
def gold():
    """Labelled sentences by text."""
    return {sentence.text: sentence for sentence in toy_sentences(120, seed=0)}


@pytest.fixture(scope="session")
def small(encoder):
    return {
        "encoder": encoder,
        "recase": False,
        "steps": 60,
        "learning_rate": 0.01,
        "dropout": 0.1,
        "folds": 0,
    }


@pytest.fixture
def query(call, small, gold, tmp_path, monkeypatch):
    """The command, in a folder that has the pool, with an id and an intent for each sentence."""
    monkeypatch.chdir(tmp_path)
    rows = (f'u{number},ask,"{text}"' for number, text in enumerate(gold))
    formats.write_lines("pool.csv", ["id,intent,Frage", *rows])
    usual = {"flagfile": "active", "workdir": "run", "pool": "pool.csv", "size": 12, **small}
    return lambda **flags: call("query", **(usual | {"text_column": "Frage"} | flags))
