import dataclasses
import json
import os
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import mek
from mek.contextual.elmo_files import write_elmo
from mek.contextual.subwords import cut_windows
from mek.encoders import cache
from mek.encoders.sources import open_copy
from tests.contextual_models import ELMO, random_tensors, write_transformer
from tests.encoders.record import REFERENCE, TEXT

TEXTS = [["Ana", "loves", "Rome", "."], [], ["\ud800", "", "\u200b", "[SEP]", "x" * 900], ["Oslo"]]


@pytest.fixture(scope="module")
def encoders(tiny_elmo, tiny_cove, tiny_bert):
    folders = {"elmo": tiny_elmo, "cove": tiny_cove, "transformer": tiny_bert}
    return {kind: mek.encoders.load(f"{kind}:{folder}") for kind, folder in folders.items()}


@pytest.fixture(params=["elmo", "cove", "transformer"])
def encoder(request, encoders):
    return encoders[request.param]


@pytest.mark.parametrize("bits", [32, 8])
def test_any_text_gets_the_same_vectors_alone_and_in_a_batch(encoder, bits):
    encoder = encoder.reduced(bits)
    for text, vectors in zip(TEXTS, encoder.encode(TEXTS), strict=True):
        assert vectors.shape == (len(text), encoder.layers, encoder.dim)
        assert np.abs(vectors).sum(axis=(1, 2)).all()
        assert_allclose(encoder.encode([text])[0], vectors, atol=2e-3)


def assert_close_in_8_bits(encoder):
    exact, rounded = (np.concatenate(one.encode(TEXTS)) for one in (encoder, encoder.reduced()))
    errors = (rounded - exact).astype(float).std(axis=(0, 2))
    assert errors.any() and (errors < 0.04 * exact.astype(float).std(axis=(0, 2))).all()


def test_8_bits_give_nearly_the_vectors_of_32(encoder):
    assert_close_in_8_bits(encoder)


@pytest.mark.parametrize(
    "choices",
    [
        {"layers": 2, "cell_clip": 0.4, "projection_clip": 0.3, "activation": "tanh"},
        {"layers": 2, "skip_connections": False, "projection_dim": 8, "highways": 0},
    ],
)
def test_8_bits_follow_elmos_options(choices, tmp_path):
    options = dataclasses.replace(ELMO, **choices)
    write_elmo(tmp_path, options, random_tensors(options.shapes()))
    assert_close_in_8_bits(mek.encoders.load(f"elmo:{tmp_path}"))


@pytest.mark.parametrize("bits", [32, 8])
def test_fewer_blocks_give_the_lower_layers(bits, encoders, tmp_path, monkeypatch):
    monkeypatch.setenv("MEK_CACHE", str(tmp_path))
    whole, cut = (encoders["transformer"].reduced(bits, blocks) for blocks in (0, 1))
    (expected,) = whole.encode(TEXTS[:1])
    assert_array_equal(cut.encode(TEXTS[:1])[0], expected[:, :2])
    for one, top in ((whole, 2), (cut, 1)):
        assert_array_equal(cache.CachedEncoder(one, 1).encode(TEXTS[:1])[0], expected[:, [top]])
    with pytest.raises(mek.MekError, match="has 2 blocks, so it cannot run 3"):
        whole.reduced(bits, 3)


def test_only_a_transformer_reads_across_a_break(encoder):
    joined, alone = encoder.encode([["Ana", "loves", "\n", "Rome"], ["Ana", "loves"]])
    assert not joined[2].any()
    assert np.allclose(joined[:2], alone, atol=2e-3) == (encoder.kind != "transformer")


def test_a_copy_has_the_same_identity(encoder, tmp_path):
    encoder.save(tmp_path)
    assert mek.encoders.load(f"{encoder.kind}:{tmp_path}").identity == encoder.identity


@pytest.mark.parametrize("kind", ["bert", "distilbert", "roberta"])
def test_transformers_agree_with_hugging_faces_code(kind, encoders, tmp_path):
    encoder = encoders["transformer"]
    if kind != "bert":
        encoder = mek.encoders.load(f"transformer:{write_transformer(tmp_path, kind)}")
    subwords = np.array(json.loads(REFERENCE.read_bytes())[kind])
    words = [subwords[0], subwords[1:4].mean(axis=0), subwords[4]]
    assert_allclose(encoder.encode([TEXT])[0], words, atol=2e-3)
    assert_allclose(encoder.reduced().encode([TEXT])[0], words, atol=0.04)


def test_chinese_words_stay_whole_if_the_model_says_so_but_not_in_an_old_copy(tiny_bert, tmp_path):
    folder = shutil.copytree(tiny_bert, tmp_path / "bert")
    (folder / "tokenizer.json").unlink(missing_ok=True)
    (folder / "vocab.txt").write_text("[UNK]\n[CLS]\n[SEP]\n東京\n東\n京\n", encoding="utf-8")
    (folder / "tokenizer_config.json").write_bytes(b'{"tokenize_chinese_chars": false}')
    (copy := tmp_path / "copy").mkdir()
    (source := mek.encoders.load(f"transformer:{folder}")).save(copy)
    new, old = (open_copy(one, "transformer:bert") for one in (copy, folder))
    ids = [one._subwords.split([["東京"]])[0][0].tolist() for one in (source, new, old)]
    assert ids == [[3], [3], [4, 5]]
    assert old.identity != source.identity


def test_a_long_text_is_read_in_windows(encoders):
    encoder, text = encoders["transformer"], ["Ana", "loves", "Rome", "Omar", "hates"] * 12
    windows = cut_windows(len(text), 24)
    whole, *parts = encoder.encode([text, *(text[one.start : one.stop] for one in windows)])
    for window, part in zip(windows, parts, strict=True):
        assert_allclose(whole[window.kept], part[np.array(window.kept) - window.start], atol=2e-3)


@given(st.integers(0, 3000), st.integers(1, 510))
def test_windows_fit_and_keep_each_subword_once_with_context(length, size):
    windows = cut_windows(length, size)
    assert [at for window in windows for at in window.kept] == list(range(length))
    for start, stop, kept in windows:
        assert 0 <= start <= stop <= min(length, start + size)
        assert kept.start == 0 or kept.start - start >= size // 8
        assert kept.stop == length or stop - kept.stop >= size // 8


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            {"intermediate_size": 16},
            r"layer.0.intermediate.dense.weight has shape \(12, 8\).*\(16, 8\)",
        ),
        ({"num_hidden_layers": 1}, r"tensor encoder.layer.1.*for which config.json has no place"),
        ({"model_type": "gpt2"}, "model_type is 'gpt2'.*hf:MODEL"),
        ({"num_attention_heads": 3}, "config.json: lacks one of the model's sizes"),
    ],
)
def test_a_transformer_that_does_not_fit_its_config(change, message, tiny_bert, tmp_path):
    config = shutil.copytree(tiny_bert, tmp_path / "bert") / "config.json"
    config.write_text(json.dumps(json.loads(config.read_bytes()) | change), encoding="utf-8")
    with pytest.raises(mek.MekError, match=message):
        mek.encoders.load(f"transformer:{config.parent}")


@pytest.mark.parametrize(
    "source", ["elmo:", "bert:x", "cove:no/such", "transformer:no/such/folder"]
)
def test_a_bad_source_is_named(source):
    with pytest.raises(mek.MekError, match=source.removeprefix("cove:")):
        mek.encoders.load(source)


def test_the_cache_reads_a_text_once_and_mends_itself(encoders, tmp_path, monkeypatch):
    encoder, read = encoders["elmo"], []
    wanted, encode = encoder.encode(TEXTS), encoder.encode
    monkeypatch.setenv("MEK_CACHE", str(tmp_path))
    monkeypatch.setattr(cache, "_SHARD_TOKENS", 4)
    monkeypatch.setattr(encoder, "encode", lambda texts: read.extend(texts) or encode(texts))

    def check():
        for found, own in zip(
            cache.CachedEncoder(encoder, 1).encode(TEXTS * 2), wanted * 2, strict=True
        ):
            assert_allclose(found, own[:, -1:], atol=2e-3)

    cache.CachedEncoder(encoder, 1).encode(TEXTS[:1])
    check()
    check()
    assert read == TEXTS
    for shard in tmp_path.rglob("*.npy"):
        shard.write_bytes(shard.read_bytes()[:-2])
    check()
    assert_array_equal(list(map(len, read)), list(map(len, TEXTS * 2)))


def test_the_least_recently_used_vectors_go_but_never_those_in_use(encoders, tmp_path, monkeypatch):
    encoder, read = encoders["elmo"], []
    encode = encoder.encode
    monkeypatch.setattr(encoder, "encode", lambda texts: read.extend(texts) or encode(texts))
    monkeypatch.setenv("MEK_CACHE", str(tmp_path))

    def use(word):
        for path in tmp_path.rglob("*.npy"):  # a minute passes
            os.utime(path, (0, path.stat().st_mtime - 60))
        return cache.CachedEncoder(encoder, 1).encode([[word] * 100])

    use("a")
    assert (tmp_path / "encoded").stat().st_mode & 0o077 == 0
    (shard,) = tmp_path.rglob("*.npy")
    monkeypatch.setenv("MEK_ENCODED_GB", str(2.5 * shard.stat().st_size / 1e9))
    for word in "bacab":
        use(word)
    assert "".join(text[0] for text in read) == "abcb"
    assert len(list(tmp_path.rglob("*.*"))) == 4

    monkeypatch.setenv("MEK_ENCODED_GB", "0")
    held = [use(word) for word in "adad"]
    assert "".join(text[0] for text in read) == "abcbd"
    assert_array_equal(held[0], held[2])
    assert len(list(tmp_path.rglob("*.npy"))) == 2

    monkeypatch.setenv("MEK_ENCODED_GB", "20GB")
    with pytest.raises(mek.MekError, match="MEK_ENCODED_GB must be a number"):
        use("e")


def test_too_little_room_is_told_before_the_work(encoders, tmp_path, monkeypatch):
    monkeypatch.setenv("MEK_CACHE", str(tmp_path))
    usage = shutil.disk_usage(tmp_path)._replace(free=9)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    with pytest.raises(mek.MekError, match="is free.*MEK_CACHE.*--mix=last"):
        cache.CachedEncoder(encoders["elmo"], 2).encode(TEXTS)
    (found,) = cache.CachedEncoder(encoders["elmo"], 1, must_keep=False).encode(TEXTS[:1])
    assert_array_equal(found, encoders["elmo"].encode(iter(TEXTS[:1]))[0][:, -1:])
