"""Model files: whole, damaged, newer and inconsistent."""

from dataclasses import replace

import numpy as np
import pytest

import nbcore
from nbcore import InputError, storage
from nbcore.family import Stats
from tests.nbcore.samples import FACES, close, counts, learned, mixed


def test_a_model_comes_back_the_same(tmp_path):
    frame = mixed()
    model = learned(frame).with_options(alpha=0.5, class_prior={"a": 0.2, "b": 0.3, "c": 0.5})
    model.save(tmp_path / "model.nb")
    loaded = nbcore.load(tmp_path / "model.nb")
    assert (loaded.schema, loaded.options, loaded.rows) == (model.schema, model.options, 120)
    assert np.array_equal(loaded.predict_proba(frame), model.predict_proba(frame))
    assert nbcore.from_bytes(model.blank().to_bytes()).merge(loaded).to_bytes() == model.to_bytes()


@pytest.mark.parametrize("labels", [[False, True], [-1, 2**60], [1.0, 2.0], ["1", "é"]])
@pytest.mark.parametrize("face", FACES)
def test_named_estimators_and_their_labels_come_back(face, labels):
    X, y = counts(classes=2)
    model = face().fit(X, np.array(labels)[y])
    loaded = nbcore.from_bytes(model.to_bytes())
    assert type(loaded) is face
    assert repr(loaded.classes_.tolist()) == repr(labels)
    close(loaded.predict_proba(X), model.predict_proba(X))


def test_any_damage_is_found():
    data = nbcore.GaussianNB().fit(*counts(6, 1, 2)).to_bytes()
    for at in range(len(data)):
        for damaged in data[:at], data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]:
            with pytest.raises(InputError, match=r"damaged|newer"):
                nbcore.from_bytes(damaged)


def test_a_newer_file_says_so(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(storage, "VERSION", 2)
        data = learned(mixed()).to_bytes()
    with pytest.raises(InputError, match="newer version, 2"):
        nbcore.from_bytes(data)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda stats: Stats(stats.values[:, :, 1:], stats.levels),
        lambda stats: Stats(stats.values[:, 1:], stats.levels),
        lambda stats: Stats(stats.values * np.nan, stats.levels),
        lambda stats: Stats(-stats.values, stats.levels),
        lambda stats: Stats(stats.values, [own[::-1] for own in stats.levels] or [["extra"]]),
    ],
)
def test_statistics_that_do_not_fit_are_refused_despite_a_good_checksum(spoil):
    model = learned(mixed())
    for at in range(len(model._summary.stats)):
        stats = list(model._summary.stats)
        stats[at] = spoil(stats[at])
        with pytest.raises(InputError, match="statistics don't fit"):
            nbcore.from_bytes(model._with(replace(model._summary, stats=stats)).to_bytes())


def test_a_small_file_cannot_claim_a_vast_model():
    model = nbcore.CategoricalNB().fit(*counts())
    data = storage.encode("CategoricalNB", model._settings() | {"width": 10**8}, model._summary)
    with pytest.raises(InputError, match="too many columns"):
        nbcore.from_bytes(data)


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    path = tmp_path / "model.nb"
    path.write_bytes(b"old")
    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(OSError, match=r"model\.nb"):
        learned(mixed()).save(path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]
