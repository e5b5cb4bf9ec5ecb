import json
import shutil
import struct
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from huggingface_hub import constants
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import load_file, save_file
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors

from mek import encoders, vectors
from mek.analysis import coverage, select_embeddings
from mek.errors import MekError, MekWarning
from mek.text.tokenizer.subwords import WordSplitter
from mek.vectors import cache

pytestmark = pytest.mark.usefixtures("empty_cache")

BERT_NAME = "bert.embeddings.word_embeddings.weight"
BERT_PIECES = ["[UNK]", "[CLS]", "[SEP]", "a", "cat", "##s", "[", "]", "sep"]


def numbered(pieces):
    return {piece: number for number, piece in enumerate(pieces)}


def wordpiece():
    tokenizer = Tokenizer(models.WordPiece(numbered(BERT_PIECES), unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 1))
    tokenizer.decoder = decoders.WordPiece()
    tokenizer.add_special_tokens(BERT_PIECES[:3])
    tokenizer.enable_padding(length=8)
    tokenizer.enable_truncation(3)
    return tokenizer


def bpe(space):
    pieces = [space, "c", "a", "t", "s", "at", "cat", f"{space}cat"]
    return Tokenizer(models.BPE(numbered(pieces), [("a", "t"), ("c", "at"), (space, "cat")]))


def byte_level():
    tokenizer = bpe("Ġ")
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    return tokenizer


def sentencepiece_bpe(*steps):
    tokenizer = bpe("▁")
    tokenizer.normalizer = normalizers.Sequence([*steps, normalizers.Replace(" ", "▁")])
    tokenizer.decoder = decoders.Replace("▁", " ")
    return tokenizer


def unigram():
    pieces = ["<unk>", "▁", "▁a", "cat", "▁cat", "s"]
    tokenizer = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], 0))
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
    return tokenizer


def make_model(folder, tokenizer, name=BERT_NAME, dtype="float32", dim=4):
    """Writes a model's files, and returns a function from subwords to their expected vector."""
    folder.mkdir(exist_ok=True)
    tokenizer.save(str(folder / "tokenizer.json"))
    size = tokenizer.get_vocab_size()
    matrix = np.random.default_rng(0).integers(-64, 64, (size + 3, dim)) / 16  # 3 rows of padding
    others = {"a.position_embeddings.weight": np.ones((50_000, 4), dtype)}
    save_file({name: matrix.astype(dtype), **others}, folder / "model.safetensors")
    centred = matrix[:size] - matrix[:size].mean(axis=0)
    return lambda *pieces: centred[[tokenizer.token_to_id(piece) for piece in pieces]].mean(axis=0)


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, atol=1e-6)


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "tiny"


@pytest.mark.parametrize(
    ("tokenizer", "name", "pieces"),
    [
        (wordpiece(), BERT_NAME, ["cat", "##s"]),
        (byte_level(), "transformer.wte.weight", ["Ġcat", "s"]),
        (unigram(), "shared.weight", ["▁cat", "s"]),
        (sentencepiece_bpe(), "model.embed_tokens.weight", ["▁cat", "s"]),
        (sentencepiece_bpe(normalizers.Prepend("▁")), "embeddings", ["▁cat", "s"]),
    ],
)
def test_a_word_is_the_mean_of_its_centred_subwords(folder, tokenizer, name, pieces):
    mean = make_model(folder, tokenizer, name)
    table = vectors.load(f"hf:{folder}")
    assert (table.name, table.dim, table.covers_every_word) == ("hf:tiny", 4, True)
    assert_close(table.lookup(["cats", "", "cat"]), [mean(*pieces), np.zeros(4), mean(pieces[0])])
    assert "cat" in list(table.words())
    assert table.std == pytest.approx(table.lookup(list(table.words())).std(), rel=1e-4)


def test_threads_that_start_together_parse_the_tokeniser_once(folder, monkeypatch):
    mean, parsed = make_model(folder, wordpiece()), []
    table = vectors.load(f"hf:{folder}")

    def slow_splitter(*arguments):
        parsed.append(WordSplitter(*arguments))
        time.sleep(0.05)
        return parsed[-1]

    monkeypatch.setattr("mek.vectors.tokenizer_table.WordSplitter", slow_splitter)
    with ThreadPoolExecutor(4) as pool:
        assert_close(list(pool.map(table.lookup, [["cat"]] * 4)), [[mean("cat")]] * 4)
    assert len(parsed) == 1


def with_a_word_added(tokenizer):
    tokenizer.add_tokens(["ca"])
    return tokenizer


def cased():
    tokenizer = wordpiece()
    tokenizer.normalizer = normalizers.BertNormalizer(lowercase=False)
    return tokenizer


WORDS = ["cats", "Cats", "[SEP]", "cat" * 40, "cat-cats1"]


@pytest.mark.parametrize(
    "build", [wordpiece, cased, byte_level, unigram, lambda: with_a_word_added(byte_level())]
)
@given(st.lists(st.text("catsCA1 .[]é") | st.text("catC1.,:/-") | st.sampled_from(WORDS)))
def test_words_together_are_split_as_the_tokeniser_splits_each(build, words):
    splitter = WordSplitter(build())
    texts = [word and splitter.prefix + word for word in words]
    expected = [splitter.tokenizer.encode(one, add_special_tokens=False).ids for one in texts]
    assert splitter(words) == expected


def bytes_only():
    pieces = sorted(pre_tokenizers.ByteLevel.alphabet()) + ["at", "cat", "Ġcat"]
    tokenizer = Tokenizer(models.BPE(numbered(pieces), [("a", "t"), ("c", "at"), ("Ġ", "cat")]))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    return tokenizer


@pytest.mark.parametrize("tokenizer", [wordpiece(), unigram(), bytes_only()])
def test_coverage_counts_unknown_tokens_bytes_and_lone_letters_as_missing(folder, tokenizer):
    make_model(folder, tokenizer)
    table = vectors.load(f"hf:{folder}")
    words = ["cats", "a", "東", "cat東", "sss", ""]
    assert table.knows(words).tolist() == [True, True, False, False, False, False]
    assert coverage(table, ["cat", "cat", "cat", "東"]) == {"words": 1 / 2, "tokens": 3 / 4}


@pytest.mark.slow
def test_chinese_text_is_told_that_english_tables_do_not_fit(folder, tmp_path, train_toy):
    make_model(folder, bytes_only())
    data, tables = tmp_path / "zh.conll", [f"hf:{folder}"]
    data.write_text("北 B-LOC\n京 I-LOC\n有 O\ncat O\n\n我 O\n在 O\n京 B-LOC\n5 O\n\n" * 9, "utf-8")
    with pytest.warns(MekWarning, match="do not fit this text.*fasttext-zh"):
        model = train_toy("tagger", train=data, dev=data, embeddings=tables, epochs=1)
    (covered,) = json.loads((model.folder / "mek.json").read_bytes())["training"]["coverage"]
    assert (covered["words"], covered["tokens"]) == (2 / 7, 2 / 8)
    with pytest.warns(MekWarning) as caught:
        (covered,) = select_embeddings(tables, data)["tables"]
    assert (covered["words"], covered["tokens"]) == (2 / 7, 2 / 8)
    assert "do not fit this text" in str(caught[0].message)


def test_odd_words_get_vectors_whatever_their_company(folder):
    mean = make_model(folder, wordpiece())
    table = vectors.load(f"hf:{folder}")
    words = ["[SEP]", "a cats a cats", "東", "\ud800", "\u200b", "cat " * 3000]
    together = table.lookup(words)
    assert_close(together[:3], [mean("[", "sep", "]"), mean("a", "cat", "##s"), mean("[UNK]")])
    np.testing.assert_array_equal(together, [table[word] for word in words])
    assert table.lookup([]).shape == (0, 4)


@pytest.mark.parametrize("dtype", ["F16", "BF16"])
def test_half_precision_weights(folder, dtype):
    mean = make_model(folder, wordpiece(), dtype="float16" if dtype == "F16" else "float32")
    if dtype == "BF16":
        matrix = load_file(folder / "model.safetensors")[BERT_NAME]
        data = matrix.view("<u2")[:, 1::2].tobytes()
        entry = {"dtype": "BF16", "shape": matrix.shape, "data_offsets": [0, len(data)]}
        header = json.dumps({BERT_NAME: entry}).encode()
        (folder / "model.safetensors").write_bytes(struct.pack("<Q", len(header)) + header + data)
    assert_close(vectors.load(f"hf:{folder}")["cats"], mean("cat", "##s"))


def test_sharded_weights(folder):
    mean = make_model(folder, wordpiece())
    (folder / "model.safetensors").rename(folder / "second.safetensors")
    index = {"weight_map": {"head.weight": "first.safetensors", BERT_NAME: "second.safetensors"}}
    (folder / "model.safetensors.index.json").write_text(json.dumps(index), encoding="utf-8")
    assert_close(vectors.load(f"hf:{folder}")["cat"], mean("cat"))


@pytest.mark.parametrize(("build", "pieces"), [(wordpiece, "cat ##s"), (byte_level, "Ġcat s")])
def test_older_models_without_tokenizer_json(folder, build, pieces):
    mean = make_model(folder, build())
    (folder / "tokenizer.json").unlink()
    build().model.save(str(folder))
    assert_close(vectors.load(f"hf:{folder}")["cats"], mean(*pieces.split()))


@pytest.mark.parametrize(("splits", "pieces"), [(False, ["東京"]), (True, ["東", "京"])])
def test_a_vocab_txt_splits_chinese_words_as_its_settings_say(folder, splits, pieces):
    listed = [*BERT_PIECES, "東京", "東", "京"]
    tokenizer = Tokenizer(models.WordPiece(numbered(listed)))
    mean = make_model(folder, tokenizer)
    (folder / "tokenizer.json").unlink()
    tokenizer.model.save(str(folder))
    settings = json.dumps({"tokenize_chinese_chars": splits})
    (folder / "tokenizer_config.json").write_text(settings, encoding="utf-8")
    assert_close(vectors.load(f"hf:{folder}")["東京"], mean(*pieces))


def make_model2vec(folder, **tensors):
    folder.mkdir(parents=True, exist_ok=True)
    subwords = models.WordPiece(numbered(["[UNK]", "a", "b", "c"]), unk_token="[UNK]")
    (tokenizer := Tokenizer(subwords)).pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / "tokenizer.json"))
    save_file({name: np.array(one) for name, one in tensors.items()}, folder / "model.safetensors")


WEIGHTED = {"embeddings": [[0.0], [2], [6], [8]], "weights": [1, 1, 1, 0.5]}
SHARED = {"embedding.weight": [[4.0], [2]], "mapping": [0, 1, 0, 1], "weights": [0, 1, 1.5, 2]}


@pytest.mark.parametrize("place", ["", "0_StaticEmbedding"])
@pytest.mark.parametrize("tensors", [WEIGHTED, SHARED])
def test_model2vec_rows_are_mapped_and_weighted(folder, place, tensors):
    make_model2vec(folder / place, **tensors)  # either way 0, 2, 6 and 4, whose mean is 3
    assert vectors.load(f"hf:{folder}").lookup(["a", "b", "c"]).tolist() == [[-1], [3], [1]]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"mapping": [0, 1, 2, 1]}, "a mapping to rows that it lacks"),
        ({"mapping": [0.5] * 4}, "a damaged header"),
        ({"weights": [1.0]}, "fewer weights than subwords"),
    ],
)
def test_model2vec_tensors_that_do_not_fit(folder, change, message):
    make_model2vec(folder, **SHARED | change)
    with pytest.raises(MekError, match=f"model.safetensors: has {message}"):
        vectors.load(f"hf:{folder}")


@pytest.mark.parametrize(
    ("pieces", "message"),
    [
        ("[UNK]\n[CLS] [SEP]\n", "tokenizer.json: there is no such"),
        ("[UNK]\n[CLS]\n[SEP]\n\xff", "vocab"),
    ],
)
def test_a_damaged_vocab_txt_is_an_error(folder, pieces, message):
    make_model(folder, wordpiece())
    (folder / "tokenizer.json").unlink()
    (folder / "vocab.txt").write_bytes(pieces.encode("latin-1"))
    with pytest.raises(MekError, match=message):
        vectors.load(f"hf:{folder}")


@pytest.mark.parametrize("shard", ["../model.safetensors", "/model.safetensors", 7])
def test_a_shard_must_be_within_the_model(folder, shard):
    make_model(folder, wordpiece())
    (folder / "model.safetensors").rename(folder.parent / "model.safetensors")
    index = json.dumps({"weight_map": {BERT_NAME: shard}})
    (folder / "model.safetensors.index.json").write_text(index, encoding="utf-8-sig")
    with pytest.raises(MekError, match=r"index\.json: names a file outside"):
        vectors.load(f"hf:{folder}")


def test_a_saved_copy_needs_neither_model_nor_cache(folder, tmp_path, empty_cache):
    mean = make_model(folder, wordpiece())
    vectors.load(f"hf:{folder}").save(tmp_path / "copy", keep=lambda rank, word: False)
    shutil.rmtree(folder)
    shutil.rmtree(empty_cache)
    copy = vectors.open_table(tmp_path / "copy")
    np.testing.assert_allclose(copy["cats"], mean("cat", "##s"), atol=2e-3)
    definition = tmp_path / "copy" / "tokenizer.json"
    definition.write_bytes(definition.read_bytes().replace(b'n":"[UNK]', b'n":"[???]'))
    with pytest.raises(MekError, match=r"tokenizer\.json: cannot be read"):
        vectors.open_table(tmp_path / "copy").lookup(["東"])
    definition.write_bytes(b"{")
    with pytest.raises(MekError, match=r"tokenizer\.json: is cut short"):
        vectors.open_table(tmp_path / "copy")


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        ("tokenizer.json", None, "there is no such file"),
        ("tokenizer.json", lambda data: data[:50], "cannot be read"),
        ("model.safetensors", None, "there is no such file"),
        ("model.safetensors", lambda data: data[:50], "is cut short"),
        ("model.safetensors", lambda data: data[:-100], "is cut short"),
        ("model.safetensors", lambda data: b"version https://", "is not a safetensors file"),
        ("model.safetensors", lambda data: data.replace(b"word", b"bird"), "has no input embed"),
        ("model.safetensors", lambda data: data.replace(b"F32", b"I32"), "its embeddings are I32"),
        ("model.safetensors", lambda data: data.replace(b"shape", b"shope"), "has a damaged head"),
        (
            "model.safetensors",
            lambda data: data.replace(b"[12,4]", b"[12,2]"),
            "has a damaged head",
        ),
        ("tokenizer.json", lambda data: data.replace(b'n": "[UNK]', b'n": "?'), "cannot be read"),
    ],
)
def test_a_faulty_model_is_an_error_naming_the_file(folder, file, change, message):
    make_model(folder, wordpiece())
    vectors.load(f"hf:{folder}")
    if change:
        (folder / file).write_bytes(change((folder / file).read_bytes()))
    else:
        (folder / file).unlink()
    with pytest.raises(MekError, match=f"{file}: {message}"):
        vectors.load(f"hf:{folder}")


def upload(server, folder, revision="main"):
    for path in folder.iterdir():
        server.files[f"/org/tiny/resolve/{revision}/{path.name}"] = path.read_bytes()


@pytest.mark.parametrize("honours_ranges", [True, False])
def test_fetches_only_the_embeddings_and_only_once(folder, server, use_hub, honours_ranges):
    mean = make_model(folder, wordpiece())
    upload(server, folder)
    use_hub(server.url)
    server.honours_ranges = honours_ranges
    assert_close(vectors.load("hf:org/tiny")["cats"], mean("cat", "##s"))
    assert (server.sent < 5000) == honours_ranges
    server.files.clear()
    assert vectors.load("hf:org/tiny").name == "hf:org/tiny"


def test_a_table_that_mek_0_1_cached_is_rebuilt_once_the_hub_answers(
    folder, server, use_hub, monkeypatch
):
    use_hub(server.url)
    make_model2vec(folder, embeddings=WEIGHTED["embeddings"])  # all that it read
    upload(server, folder)
    with monkeypatch.context() as earlier:
        earlier.setattr(cache, "READERS_VERSION", "")
        vectors.load("hf:org/tiny")
    server.files.clear()
    with pytest.warns(MekWarning, match="the copy that an earlier mek converted"):
        assert vectors.load("hf:org/tiny")["c"] == 4
    make_model2vec(folder, **WEIGHTED)
    upload(server, folder)
    assert vectors.load("hf:org/tiny")["c"] == 1


def test_a_broken_transfer_of_a_chosen_revision_carries_on(folder, server, use_hub):
    mean = make_model(folder, wordpiece(), dim=8000)
    upload(server, folder, "v2")
    use_hub(server.url)
    server.breaks, server.refusals = 2, [503, 429]
    assert_close(vectors.load("hf:org/tiny@v2")["sep"], mean("sep"))


def put_in_hub_cache(folder, commit):
    repository = folder.parent / "hub" / "models--org--tiny"
    shutil.copytree(folder, repository / "snapshots" / commit)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(commit, encoding="ascii")
    return repository


def test_the_hub_clients_own_cache_works_offline(folder, use_hub, dead_url):
    mean = make_model(folder, wordpiece())
    put_in_hub_cache(folder, "a" * 40)
    use_hub(dead_url)
    assert_close(vectors.load("hf:org/tiny")["cat"], mean("cat"))


def test_the_hub_clients_own_cache_is_used_while_it_is_current(folder, server, use_hub):
    mean = make_model(folder, wordpiece())
    put_in_hub_cache(folder, "a" * 40)
    upload(server, folder)
    use_hub(server.url)
    server.headers = {"X-Repo-Commit": "a" * 40}
    assert_close(vectors.load("hf:org/tiny")["cat"], mean("cat"))
    assert server.sent == 1


@pytest.mark.parametrize("status", [429, 503])
def test_a_busy_hub_does_not_delay_a_cached_model(folder, server, use_hub, status):
    mean = make_model(folder, wordpiece())
    put_in_hub_cache(folder, "a" * 40)
    use_hub(server.url)
    server.refusals, server.headers = [status] * 9, {"Retry-After": "300"}
    assert_close(vectors.load("hf:org/tiny")["cat"], mean("cat"))
    assert not server.pauses


def test_what_the_cache_lacks_comes_from_the_cached_commit(folder, server, use_hub):
    mean = make_model(folder, wordpiece())
    upload(server, folder, "a" * 40)
    (folder / "model.safetensors").unlink()
    put_in_hub_cache(folder, "a" * 40)
    use_hub(server.url)
    server.refusals = [429, 429]
    assert_close(vectors.load("hf:org/tiny")["cat"], mean("cat"))


@pytest.mark.parametrize("lacked_weights", [False, True])
def test_a_stale_hub_cache_is_not_used(folder, server, use_hub, lacked_weights):
    make_model(folder, byte_level())
    (folder / "model.safetensors").unlink()
    repository = put_in_hub_cache(folder, "a" * 40)
    if lacked_weights:
        (repository / ".no_exist" / ("a" * 40)).mkdir(parents=True)
        (repository / ".no_exist" / ("a" * 40) / "model.safetensors").touch()
    mean = make_model(folder, wordpiece())
    upload(server, folder, "b" * 40)
    use_hub(server.url)
    server.headers = {"X-Repo-Commit": "b" * 40}
    assert_close(vectors.load("hf:org/tiny")["cats"], mean("cat", "##s"))


def test_a_cached_transformer_asks_nothing_of_the_hub(tiny_bert, folder, server, use_hub):
    put_in_hub_cache(shutil.copytree(tiny_bert, folder), "a" * 40)
    use_hub(server.url)
    server.refusals = [503]
    assert encoders.load("transformer:org/tiny").name == "transformer:org/tiny"
    assert server.refusals == [503]


def test_a_rate_limit_is_waited_out(folder, server, use_hub, caplog):
    make_model(folder, wordpiece())
    upload(server, folder)
    use_hub(server.url)
    server.refusals, server.headers = [429], {"RateLimit": '"resolvers";r=0;t=200'}
    assert vectors.load("hf:org/tiny").dim == 4
    assert server.pauses == [pytest.approx(200, abs=2)]
    assert "Rate limited" in caplog.text


@pytest.mark.parametrize(
    ("load", "prefix"), [(vectors.load, "hf:"), (encoders.load, "transformer:")]
)
def test_a_wrong_revision_is_named(server, use_hub, load, prefix):
    use_hub(server.url)
    server.headers = {"X-Error-Code": "RevisionNotFound"}
    with pytest.raises(vectors.DownloadError, match="has no revision v9"):
        load(f"{prefix}org/tiny@v9")


def test_a_rejected_certificate_is_named(use_hub, untrusted_url):
    use_hub(untrusted_url)
    with pytest.raises(vectors.DownloadError, match="certificate was rejected"):
        vectors.load("hf:org/tiny")


def test_fetches_through_a_socks_proxy(folder, server, use_hub, dead_url, socks_proxy):
    make_model(folder, wordpiece())
    upload(server, folder)
    use_hub(dead_url)
    assert vectors.load("hf:org/tiny").dim == 4


def test_a_proxy_of_an_unknown_kind_is_named(use_hub, dead_url, socks_proxy, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", dead_url.replace("http", "socks"))
    use_hub(dead_url)
    with pytest.raises(vectors.DownloadError, match="Unknown scheme for proxy.*ALL_PROXY"):
        vectors.load("hf:org/tiny")


def test_offline_is_a_download_error(use_hub, dead_url, server, monkeypatch):
    use_hub(dead_url)
    with pytest.raises(vectors.DownloadError, match=r"hf:org/tiny .*cannot be reached"):
        vectors.load("hf:org/tiny")
    assert not server.pauses
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(vectors.DownloadError, match="HF_HUB_OFFLINE"):
        vectors.load("hf:org/tiny")


@pytest.mark.parametrize(
    ("reply", "message"), [(401, "gated"), (404, "no such file"), (503, "503"), (b"<html>", "page")]
)
def test_a_refusal_is_a_download_error(server, use_hub, reply, message):
    use_hub(server.url)
    server.files["/org/tiny/resolve/main/tokenizer.json"] = reply
    with pytest.raises(vectors.DownloadError, match=message):
        vectors.load("hf:org/tiny")


def test_a_real_model():
    try:
        table = vectors.load("hf:sentence-transformers/all-MiniLM-L6-v2")
    except vectors.DownloadError as error:
        pytest.skip(f"needs the Hugging Face Hub: {error}")
    rows = table.lookup(["Paris", "London", "banana"])
    paris, london, banana = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    assert table.dim == 384
    assert paris @ london > paris @ banana + 0.1
