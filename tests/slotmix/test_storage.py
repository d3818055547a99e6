import os

import numpy as np
import pytest
import safetensors.numpy

from slotmix import storage
from slotmix.errors import InputError
from slotmix.runtime import trees

ARRAYS = {
    "transposed": np.arange(6.0).reshape(2, 3).T,
    "scalar": np.array(7, np.uint64),
    "empty": np.zeros((3, 0), np.float32),
    "mask": np.array([True, False]),
}


def same(arrays):
    return arrays.keys() == ARRAYS.keys() and all(
        np.array_equal(arrays[name], array) and arrays[name].dtype == array.dtype
        for name, array in ARRAYS.items()
    )


def test_a_model_comes_back_as_it_was_saved(tmp_path):
    storage.save_model(tmp_path / "new", "toy", ARRAYS, words=["台北", "\ud800"])
    arrays, about = storage.load_model(tmp_path / "new", "toy")
    assert same(arrays) and about["words"] == ["台北", "\ud800"]
    assert storage.model_task(tmp_path / "new") == "toy"
    with pytest.raises(InputError, match="--task=toy, not --task=slots"):
        storage.load_model(tmp_path / "new", "slots")


def test_no_cut_and_no_flipped_bit_goes_unnoticed(tmp_path):
    storage.save_model(tmp_path, "toy", ARRAYS)
    path = tmp_path / storage.MODEL_FILE
    whole = path.read_bytes()
    cuts = [whole[:size] for size in range(0, len(whole), 7)]
    flips = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in range(len(whole))]
    for damaged in cuts + flips:
        path.write_bytes(damaged)
        try:
            arrays, about = storage.load_model(tmp_path, "toy")
        except InputError as error:
            assert str(path) in str(error)
        else:
            assert same(arrays) and about == {"format_version": 2, "task": "toy"}


def test_a_newer_a_foreign_or_a_missing_model_is_named(tmp_path):
    with pytest.raises(InputError, match="no model.safetensors"):
        storage.model_task(tmp_path)
    safetensors.numpy.save_file({"weight": np.ones(2)}, tmp_path / storage.MODEL_FILE)
    with pytest.raises(InputError, match="not from slotmix"):
        storage.model_task(tmp_path)
    storage.save_model(tmp_path, "toy", {}, format_version=storage.FORMAT_VERSION + 1)
    with pytest.raises(InputError, match="newer slotmix"):
        storage.model_task(tmp_path)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    storage.write_text(tmp_path / "a", "old")
    with pytest.raises(KeyboardInterrupt), storage.replacing(tmp_path / "a") as scratch:
        scratch.write_text("ne")
        raise KeyboardInterrupt
    assert os.listdir(tmp_path) == ["a"] and (tmp_path / "a").read_text() == "old"
    with pytest.raises(InputError, match="cannot write"):
        storage.write_text(tmp_path / "a/b", "new")


def test_a_file_keeps_its_links_and_its_permissions(tmp_path):
    (tmp_path / "private").touch(0o600)
    (tmp_path / "link").symlink_to("private")
    storage.write_text(tmp_path / "link", "new")
    assert (tmp_path / "private").read_text() == "new"
    assert (tmp_path / "private").stat().st_mode & 0o777 == 0o600


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    storage.save_model("~/run", "toy", ARRAYS)
    assert same(storage.load_model("~/run", "toy")[0]) and os.listdir() == ["home"]


def test_a_tree_is_restored_only_into_its_own_shape():
    tree = {"layer": [np.ones(2), {"bias": np.zeros(3)}]}
    arrays = trees.flatten(tree)
    assert list(arrays) == ["layer/0", "layer/1/bias"]
    assert trees.unflatten(arrays, like=tree)["layer"][1]["bias"] is tree["layer"][1]["bias"]
    for other in ({"layer": [np.ones(5)]}, {"other": np.ones(2)}):
        with pytest.raises(InputError, match="do not fit"):
            trees.unflatten(arrays, like=other)
