"""A place where the manual and the notebooks run in seconds, with no network."""

import socket
import sys

import huggingface_hub
import matplotlib.figure
import pytest

from mixseq.tagging import TaggerSettings
from mixseq.translation import Search, Training
from slot_induction import GloveSettings, SlotSettings
from slotmix.settings import Settings
from slotmix_launch import cli

from .. import tiny

# What an example asks for is checked, and then shrunk to this. One size means one compilation.
SMALL = {
    GloveSettings: {"epochs": 2},
    SlotSettings: {"encoder_layer": 2, "max_utterances": 100, "clusters": 16, "width": 16}
    | {"rounds": 2, "steps": 2},
    TaggerSettings: {"steps": 20},
    Training: {"layers": 1, "width": 16, "hidden": 16, "heads": 1, "vocabulary_size": 1000}
    | {"batch_tokens": 512, "max_tokens": 2000, "reviews": 1},
    Search: {"beam": 2},
}


@pytest.fixture
def slotmix(capsys, monkeypatch):
    """What the console script prints."""

    def slotmix(*argv):
        monkeypatch.setattr(sys, "argv", ["slotmix", *argv])
        monkeypatch.setenv("COLUMNS", "100")
        cli.main()
        return capsys.readouterr()

    return slotmix


@pytest.fixture(scope="session")
def tiny_models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    tiny.write_bert(folder / "bert")
    tiny.write_gpt2(folder / "gpt2")
    return folder


@pytest.fixture
def sizes():
    """A test may take out the kinds of settings that it needs as they are."""
    return dict(SMALL)


@pytest.fixture
def sandbox(tiny_models, sizes, tmp_path, monkeypatch):
    """An empty working directory, tiny jobs, and a tiny random model for each hub name."""

    def from_cache(name, file, **_):
        path = tiny_models / ("gpt2" if "gpt2" in name else "bert") / file
        return str(path) if path.exists() else None

    def check_and_shrink(settings):
        check(settings)
        for kind, small in sizes.items():
            if isinstance(settings, kind):
                vars(settings).update(small)

    check = Settings.__post_init__
    monkeypatch.setattr(Settings, "__post_init__", check_and_shrink)
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", from_cache)
    # Laying out a report's charts would take a third of the time, and has tests of its own.
    monkeypatch.setattr(matplotlib.figure.Figure, "savefig", lambda _, to, **__: to.write("<svg/>"))
    for owner, name in [(socket, "getaddrinfo"), (socket.socket, "connect")]:
        monkeypatch.setattr(owner, name, lambda *_, **__: pytest.fail("it used the network"))
    monkeypatch.chdir(tmp_path)
    return tmp_path
