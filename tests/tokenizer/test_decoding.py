import copy
import gc
import json
import pickle
import random
import weakref
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np
import pytest

from tensor_metrics import use_backend
from tensor_metrics.tokenizer.decoding import vocabulary_of
from tensor_metrics.words.splitting import Splitting
from tensor_metrics.words.texts import WRONG_ID
from tests.helpers.inputs import load_tokenizer

transformers = pytest.importorskip("transformers")
tokenizers = pytest.importorskip("tokenizers")
decoders = tokenizers.decoders

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

SENTENCES = [
    "Der Bär , so heißt es , frisst „Äpfel“ ! Do n't , it 's ' odd ' ?",
    "他昨天买了三本书 😀 собака спит\n\n  <|1.50|> <|x|> " + "=" * 70,
]
TOKENS = [
    *[
        "<unk>",
        "</s>",
        "a",
        "b",
        "s",
        "",
        ".",
        ",",
        "'",
        "n't",
        "▁",
        "▁a",
        "▁▁b▁",
        "▁.",
        "##",
        "##b",
        "##.",
        "|",
    ],
    *[
        "Ġ",
        "Ġa",
        "Ġ.",
        "Ã",
        "¤",
        "å",
        "Ń",
        "Ĺ",
        "字",
        "\ufffd",
        "a</w>",
        "▁a-piece-that-is-longer-than-24-bytes",
    ],
    *[f"<0x{byte:02X}>" for byte in b" a\n\xc3\xa4\xe5\xad\x97"],
]
BYTE_FALLBACK = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()]
# Each decoder, and whether a table can stand in for it.
DECODERS = {
    "none": (None, True),
    "metaspace": (decoders.Metaspace(), True),
    "metaspace without a prefix": (decoders.Metaspace(prepend_scheme="never"), True),
    "word piece": (decoders.WordPiece(), True),
    "byte level": (decoders.ByteLevel(), True),
    "gemma": (decoders.Sequence(BYTE_FALLBACK), True),
    "llama": (decoders.Sequence([*BYTE_FALLBACK, decoders.Strip(" ", 1, 0)]), True),
    "two spaces stripped": (decoders.Sequence([*BYTE_FALLBACK, decoders.Strip(" ", 2, 0)]), False),
    "ctc": (decoders.CTC(pad_token="<unk>"), False),
    "suffixes": (decoders.BPEDecoder(), False),
}


def small_tokenizer(decoder=None, tokens=TOKENS, kind=transformers.PreTrainedTokenizerFast):
    model = tokenizers.models.WordLevel({token: index for index, token in enumerate(tokens)}, "<unk>")
    backend = tokenizers.Tokenizer(model)
    if decoder is not None:
        backend.decoder = decoder
    return kind(tokenizer_object=backend, unk_token="<unk>", eos_token="</s>")


def decode(tokenizer, rows):
    ids = np.array([token for row in rows for token in [*row, -100]], np.int64)
    return vocabulary_of(tokenizer).decode(ids, np.cumsum([0, *(len(row) + 1 for row in rows)]))


def assert_decodes_as_itself(tokenizer, rows):
    expected = [tokenizer.decode([i for i in row if i >= 0], skip_special_tokens=True) for row in rows]
    # A few IDs go to the Rust decoder, and many through the table.
    for start in range(0, len(rows), 8):
        assert decode(tokenizer, rows[start : start + 8]).strings() == expected[start : start + 8]
    assert decode(tokenizer, [*rows, [-1] * 4000]).strings() == [*expected, ""]


def random_rows(*pools, count=600):
    generator = random.Random(1)
    return [[generator.choice(generator.choice(pools)) for _ in range(row % 9)] for row in range(count)]


def has_table(tokenizer):
    table = vocabulary_of(tokenizer)._current_table()
    return table is not None and table.pieces is not None


@pytest.mark.parametrize("name", ["google-t5/t5-small", "distilbert/distilgpt2", "openai/whisper-tiny"])
def test_real_tokenizers(name):
    tokenizer = load_tokenizer(name)
    encoded = tokenizer(SENTENCES).input_ids
    rows = [row[start:end] for row in encoded for start in range(6) for end in range(len(row) + 1)]
    rows += random_rows(range(-2, len(tokenizer) + 99), range(300), tokenizer.all_special_ids, *encoded)
    tokenizer.clean_up_tokenization_spaces_for_bpe_even_though_it_will_corrupt_output = True
    for tokenizer.clean_up_tokenization_spaces in (False, True):
        assert_decodes_as_itself(tokenizer, rows)
        assert has_table(tokenizer)
    if "whisper" in name:
        markers = ["<|startofprev|>", "<|startoftranscript|>", "<|0.00|>", "<|1.50|>", "Ġthe", "Ġ", "."]
        assert_decodes_as_itself(tokenizer, random_rows(tokenizer.convert_tokens_to_ids(markers)))


@pytest.mark.parametrize("backend", ["numba", "torch"])
@pytest.mark.parametrize("name", DECODERS)
def test_every_kind_of_decoder(name, backend):
    decoder, tabled = DECODERS[name]
    tokenizer = small_tokenizer(decoder)
    tokenizer.add_tokens(["two words", "é"])
    for tokenizer.clean_up_tokenization_spaces in (False, True):
        with use_backend(backend):
            assert_decodes_as_itself(tokenizer, random_rows(range(-1, len(tokenizer) + 2)))
            assert has_table(tokenizer) == tabled


def test_bytes_at_the_edges_of_utf8():
    edges = b"\x00\x7f\x80\x8f\x90\x9f\xa0\xbf\xc1\xc2\xdf\xe0\xed\xef\xf0\xf4\xf5"
    tokens = ["<unk>", "</s>", "a", *(f"<0x{byte:02X}>" for byte in edges)]
    tokenizer, ids = small_tokenizer(decoders.Sequence(BYTE_FALLBACK), tokens), range(3, len(tokens))
    tails = [[], [5], [10], [5, 5], [10, 10], [2]]
    assert_decodes_as_itself(tokenizer, [[*pair, *tail] for pair in product(ids, ids) for tail in tails])
    assert has_table(tokenizer)


def test_a_replaced_method_is_obeyed(monkeypatch):
    """The change shows on one rare row, which no probe would find."""
    rare = [2, 3, 3, 3, 2, 4, 4]

    class Subclass(transformers.PreTrainedTokenizerFast):
        def _decode(self, token_ids, **options):
            return "rare" if token_ids == rare else super()._decode(token_ids, **options)

    assert decode(small_tokenizer(kind=Subclass), [rare, [2, 3]]).strings() == ["rare", "a b"]
    tokenizer = small_tokenizer()
    assert decode(tokenizer, [rare]).strings() == ["a b b b a s s"]
    monkeypatch.setattr(type(tokenizer), "_decode", lambda self, token_ids, **options: "on the class")
    assert decode(tokenizer, [rare]).strings() == ["on the class"]
    monkeypatch.undo()
    tokenizer.decode = lambda ids, **options: "on the instance"
    assert decode(tokenizer, [rare]).strings() == ["on the instance"]


def test_a_decoder_written_in_python():
    class Shouting:
        def decode_chain(self, tokens):
            return [token.upper() for token in tokens]

    tokenizer = small_tokenizer()
    tokenizer.backend_tokenizer.decoder = decoders.Decoder.custom(Shouting())
    assert decode(tokenizer, [[2, 1, 3]]).strings() == ["AB"]


def test_tokenizers_written_in_python(tmp_path):
    (tmp_path / "vocab.json").write_text(json.dumps({"<pad>": 0, "<unk>": 1, "|": 2, "A": 3, "B": 4}))
    ctc = transformers.Wav2Vec2CTCTokenizer(str(tmp_path / "vocab.json"))
    rows = random_rows([-1, 0, 2, 3, 4], count=100)
    expected = [ctc.decode([token for token in row if token >= 0], group_tokens=False) for row in rows]
    assert decode(ctc, rows).strings() == expected
    assert decode(ctc, [[3, 1, 3, 8, 3, 3]]).strings() == ["AAAA"]
    assert decode(transformers.ByT5Tokenizer(), [[100, 5000, 101, 2**62, 1]]).strings() == ["ab"]


@pytest.mark.parametrize("name", ["metaspace", "ctc"])
def test_ids_of_any_size_are_skipped(name):
    rows = [[2, 2**31, 2**32 + 2, -(2**63), 2**63 - 2, 3], [2**40], []]
    tokenizer = small_tokenizer(DECODERS[name][0])
    for _ in ("building the table", "with the table built"):
        assert decode(tokenizer, rows).strings() == ["ab", "", ""]
    assert decode(small_tokenizer(DECODERS[name][0]), []).strings() == []


def test_a_wrong_token_survives_as_one_word(t5_tokenizer):
    for tokenizer in t5_tokenizer, transformers.ByT5Tokenizer():
        the, cat = tokenizer(["the", "cat"], add_special_tokens=False).input_ids
        texts = decode(tokenizer, [[*the, WRONG_ID, *cat], [WRONG_ID, WRONG_ID], [], [*cat, WRONG_ID]])
        ids, bounds, words = Splitting("13a").split(texts)
        assert ids.tolist() == [0, WRONG_ID, 1, WRONG_ID, WRONG_ID, 1, WRONG_ID]
        assert (bounds.tolist(), words()) == ([0, 3, 5, 5, 7], ["the", "cat"])


def test_changes_to_the_tokenizer_are_followed():
    tokenizer = small_tokenizer(decoders.Metaspace())
    rows, seen = [[2, 3, 4, len(tokenizer), TOKENS.index("▁a")]], []
    for change in (
        lambda: None,
        lambda: tokenizer.add_tokens(["new"]),
        lambda: tokenizer.add_special_tokens({"pad_token": "b"}),
        lambda: tokenizer.add_tokens(["new"], special_tokens=True),
        lambda: setattr(tokenizer.backend_tokenizer, "decoder", decoders.WordPiece()),
    ):
        change()
        assert_decodes_as_itself(tokenizer, rows)
        seen += decode(tokenizer, rows).strings()
    assert len(set(seen)) == 5


def test_a_token_that_becomes_special_among_many_is_followed():
    tokenizer = load_tokenizer("openai/whisper-tiny")
    tokenizer.add_tokens(["<laughs>"])
    rows = tokenizer(["the cat <laughs> sat"]).input_ids
    for token in (None, "<laughs>", "the"):
        tokenizer.add_tokens([token] if token else [], special_tokens=True)
        assert_decodes_as_itself(tokenizer, rows)
    assert decode(tokenizer, rows).strings() == [" cat  sat"]


def test_a_change_in_transformers_ends_in_its_own_decoding(monkeypatch):
    """A new version's method lies in the known module, so only the comparison with `decode` shows it."""
    tokenizer = small_tokenizer()
    known = type(tokenizer)._decode
    changed = eval("lambda self, token_ids, **options: 'changed'", {"__name__": known.__module__})
    monkeypatch.setattr(type(tokenizer), "_decode", changed)
    for _ in range(2):
        assert decode(tokenizer, [[2, 3]]).strings() == ["changed"]
    assert not has_table(tokenizer)


def test_one_table_is_built_late_and_shared():
    tokenizer = small_tokenizer(decoders.Metaspace())
    vocabulary = vocabulary_of(tokenizer)
    assert vocabulary._table is None
    with ThreadPoolExecutor(4) as pool:
        assert all(found is vocabulary for found in pool.map(vocabulary_of, [tokenizer] * 8))
        assert list(pool.map(lambda _: decode(tokenizer, [[2, 3]]).strings(), range(8))) == [["ab"]] * 8
    table = vocabulary._table
    assert copy.deepcopy(vocabulary)._current_table() is table
    loaded, loaded_tokenizer = pickle.loads(pickle.dumps((vocabulary, tokenizer)))
    assert loaded is vocabulary_of(loaded_tokenizer)
    assert loaded.decode(np.array([2, 3]), np.array([0, 2])).strings() == ["ab"]


def test_unused_tokenizers_are_let_go():
    held = vocabulary_of(small_tokenizer())
    dropped = weakref.ref(vocabulary_of(small_tokenizer()).tokenizer)
    for _ in range(20):
        vocabulary_of(small_tokenizer())
    gc.collect()
    assert dropped() is None
    assert vocabulary_of(held.tokenizer) is held


def test_a_name_is_not_a_tokenizer():
    with pytest.raises(TypeError, match="Did you mean tokenize='13a'"):
        vocabulary_of("13a")
