import pickle
import random
import sys
import unicodedata
from dataclasses import dataclass, replace
from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tensor_metrics import use_backend
from tensor_metrics.words import numbering as interning
from tensor_metrics.words.schemes import (
    CHRF_CHARACTERS,
    CHRF_CHARACTERS_AND_SPACES,
    CHRF_WORDS,
    EARLIER_SCHEMES,
    SCHEMES,
)
from tensor_metrics.words.splitting import Splitting, _sacrebleu_tokenizer
from tensor_metrics.words.stemming import stems_of
from tensor_metrics.words.texts import BREAK_ID, WRONG_ID, Texts
from tensor_metrics.words.unicode_ranges import CHINESE, NUMBERS, PUNCTUATION, SYMBOLS, is_unspaced

regex = pytest.importorskip("regex")
sacrebleu = pytest.importorskip("sacrebleu")
rouge_tokenize = pytest.importorskip("rouge_score.tokenize")
PORTER = pytest.importorskip("nltk.stem.porter").PorterStemmer()

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

EVERYTHING = "".join(map(chr, range(0x110000)))
SCRIPTS = ["Han", "Hiragana", "Katakana", "Thai", "Lao", "Khmer", "Myanmar"]
UNSPACED = "[" + "".join(rf"\p{{Script={name}}}" for name in SCRIPTS) + "]"
# What Unicode says has no look of its own, but for letters, music and what parts words; and a few more.
ONLY_SHAPES = regex.compile(
    r"(?V1)[[\p{Default_Ignorable_Code_Point}--[\p{L}\p{Cn}\u200b\u2061-\u2064\U0001d173-\U0001d17a]]"
    r"\u0640\u07fa\u180a\u070f\U00013430-\U0001343f]"
)


def sacrebleu_words(name):
    metric = sacrebleu.BLEU(tokenize=name)
    return lambda text: metric._preprocess_segment(text).split()


def words(text):
    pattern = rf"{UNSPACED}\p{{M}}*|(?:(?!{UNSPACED})[\p{{L}}\p{{M}}\p{{Nd}}])+"
    text = unicodedata.normalize("NFC", ONLY_SHAPES.sub("", text))
    return regex.findall(pattern, text.lower().replace("i\u0307", "i"))


def multilingual(text):
    return regex.sub(rf"{UNSPACED}\p{{M}}*", r" \g<0> ", " ".join(ORACLES["13a"](text))).split()


ORACLES = {
    **{name: sacrebleu_words(name) for name in ("13a", "none", "intl", "zh", "char")},
    "words": words,
    "multilingual": multilingual,
    "unspaced": lambda text: regex.sub(rf"{UNSPACED}\p{{M}}*", r" \g<0> ", text).split(),
    "rouge-score": lambda text: rouge_tokenize.tokenize(text, None),
    "characters": lambda text: list(text.strip()),
    CHRF_CHARACTERS: lambda text: list("".join(text.split())),
    CHRF_CHARACTERS_AND_SPACES: list,
    CHRF_WORDS: sacrebleu.CHRF()._remove_punctuation,
}

DELICATE = [
    *"aB19..,,--  \n\n\t\r\x00\x1c\x85\xa0\u2028\u3000\u200b'\"(&<;_/",
    *"ΣσİIßẞÅ\u212a\u212bǅeéя\u0301\u0323\u0344\u0f73\u1100\u1161\u11a8가٣²😀\ufe0f\ud83d\ude00",
    *"\u200c\u200d\xad\u0640\u0307—€",
    *"字かカー〇。ก\u0e31\u0e48๓។\u3099\uf900\U00020000",
    *["<skipped>", "<SKIPPED>", "<skip", "ped>", "-\n", "&quot;", "&amp;", "&AMP;", "lt;", "&lt;", "&gt;"],
    *["running", "Ponies", "sixteen-bytes-long", "0123456789abcdef"],
]
# Python and the regex module may know different versions of Unicode.
assigned = st.characters(exclude_categories=["Cn"]).filter(
    lambda character: regex.match(rf"\p{{{unicodedata.category(character)}}}", character)
)
texts = st.lists(st.sampled_from(DELICATE) | assigned, max_size=12).map("".join)
batches = st.lists(texts, max_size=5)


@pytest.fixture(params=["numba", "torch"])
def backend(request):
    with use_backend(request.param):
        yield


def tokens(splitting, texts):
    ids, bounds, words = splitting.split(texts if isinstance(texts, Texts) else Texts.of(texts))
    assert ids.dtype == bounds.dtype == np.int64
    assert (bounds[0], bounds[-1]) == (0, len(ids))
    spell = chr
    if words is not None:
        known = words()
        assert len(set(known)) == len(known)
        assert set(ids.tolist()) - {WRONG_ID, BREAK_ID} == set(range(len(known)))
        spell = known.__getitem__
    spelled = [token if token >= BREAK_ID else spell(token) for token in ids.tolist()]
    return [spelled[start:end] for start, end in pairwise(bounds)]


def interleaved(parts, mark):
    return [token for part in parts for token in [mark, *part]][1:]


def with_wrong_tokens(rows):
    """Texts from rows of strings, with a wrong token between the strings, in the saved format."""
    units = [interleaved([map(ord, part) for part in row], 0x110000) for row in rows]
    flat = np.array([unit for row in units for unit in row], np.int64)
    return Texts.restored(flat, np.cumsum([0, *map(len, units)]))


@pytest.mark.parametrize("name", ORACLES)
@given(batch=batches, lowercase=st.booleans())
def test_each_splitter_equals_its_oracle(name, batch, lowercase):
    expected = [ORACLES[name](text.lower() if lowercase else text) for text in batch]
    for backend in ("numba", "torch"):
        with use_backend(backend):
            assert tokens(Splitting(name, lowercase=lowercase), batch) == expected


@pytest.mark.parametrize("lowercase", [False, True])
@pytest.mark.parametrize("name", [name for name in SCHEMES if name not in EARLIER_SCHEMES])
def test_dense_mixtures_of_delicate_characters(name, lowercase):
    generator = random.Random(0)
    batch = ["".join(generator.choices(DELICATE, k=generator.randrange(9))) for _ in range(2000)]
    expected = [ORACLES[name](text.lower() if lowercase else text) for text in batch]
    assert tokens(Splitting(name, lowercase=lowercase), batch) == expected


@pytest.mark.parametrize("name", ["13a", "intl", "zh"])
def test_every_short_mix_of_digits_points_and_dashes(name):
    batch = ["".join(text) for text in product("1.-a $", repeat=5)] + ["1" + ",." * n + "1" for n in range(6)]
    batch += ["".join(text) for text in product("1.字\u3000", repeat=4)] + [".", "1.", ".1", "-"]
    assert tokens(Splitting(name), batch) == list(map(ORACLES[name], batch))


def test_zh_isolates_the_same_code_points_as_sacrebleu():
    is_chinese = sacrebleu.BLEU(tokenize="zh").tokenizer._is_chinese_char.__wrapped__
    assert [each for each in EVERYTHING if each in CHINESE] == list(filter(is_chinese, EVERYTHING))


@pytest.mark.parametrize(("category", "members"), [("N", NUMBERS), ("P", PUNCTUATION), ("S", SYMBOLS)])
def test_intl_has_the_same_categories_as_sacrebleu(category, members):
    assert [each for each in EVERYTHING if each in members] == regex.findall(rf"\p{{{category}}}", EVERYTHING)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("İlk İSTANBUL i\u0307lk I\u0307lk", "ilk istanbul ilk ilk"),
        ("Bundes\xadtag Auf\u200clage no\u2060break \ufeffstart", "bundestag auflage nobreak start"),
        ("می\u200cخواهم كتـــاب ש\u200fלום", "میخواهم كتاب שלום"),
        ("क्\u200dष ශ්\u200dරී e\u200d\u0301", "क्ष ශ්රී é"),
        ("葛\U000e0100 ❤\ufe0f 👩\u200d🔬 ـــ", "葛"),
        ("one\u200btwo 2\u20623", "one two 2 3"),
    ],
)
@pytest.mark.parametrize("lowercase", [False, True])
def test_words_are_not_split_by_what_only_shapes_them(text, expected, lowercase):
    assert tokens(Splitting("words", lowercase=lowercase), [text]) == [expected.split()]


def test_characters_and_spaced_words_are_jiwers():
    jiwer = pytest.importorskip("jiwer")
    batch = ["  close  a Window, 字\xa0 ", "okay"]
    assert tokens(Splitting("characters"), batch) == jiwer.cer_default(batch)
    assert tokens(Splitting("none"), batch) == jiwer.wer_default(batch)


def test_what_the_tables_assume_of_unicode():
    everything = "".join(chr(code) for code in range(0x20000) if unicodedata.category(chr(code)) != "Cn")
    assert list(filter(is_unspaced, everything)) == regex.findall(UNSPACED, everything)
    assert [letter for letter in everything if len(letter.lower()) != 1] == ["İ"]
    batch = [f"a{character}b" for character in regex.findall(r"[\p{Cf}\p{DI}\p{Lm}\p{Po}]", everything)]
    assert tokens(Splitting("words"), batch) == list(map(words, batch))
    assert everything.lower().lower() == everything.lower()
    decomposed = [unicodedata.normalize("NFD", character) for character in everything]
    assert tokens(Splitting("words"), [text for text in decomposed if len(text) > 1]) == [
        words(text) for text in decomposed if len(text) > 1
    ]


def test_a_long_run_of_marks_is_composed_as_python_does():
    text = "a" + "".join(random.Random(0).choices("\u0301\u0323\u0f73\u0344\u0e48" * 30 + "=≠\u0338", k=3000))
    assert tokens(Splitting("words"), [text]) == [words(text)]


def test_words_stay_apart_when_all_their_hashes_collide(backend, monkeypatch):
    batch = [" ".join("x" * size + end for size in range(34) for end in ("", "\0", "y", "é"))] * 2
    monkeypatch.setattr(interning, "_KEYS", np.zeros_like(interning._KEYS))
    assert tokens(Splitting("none"), batch) == [text.split() for text in batch]


@given(batch=batches, name=st.sampled_from(list(ORACLES)), normalize=st.sampled_from([None, str.swapcase]))
def test_lines_are_split_each_by_itself(batch, name, normalize):
    splitting = Splitting(name, normalize, sentences=True)
    lines = [[ORACLES[name]((normalize or str)(line)) for line in text.split("\n")] for text in batch]
    found = tokens(splitting, batch)
    assert found == [interleaved(row, BREAK_ID) for row in lines]
    if splitting.breaks_keep_words:
        unbroken = [[token for token in row if token != BREAK_ID] for row in found]
        assert unbroken == tokens(replace(splitting, sentences=False), batch)


def test_sentences_are_found_before_the_text_is_changed():
    splitting = Splitting(
        "none", lambda text: text.replace(".", ""), True, sentences=regex.compile(r"[A-Z][^.]*\.").findall
    )
    assert tokens(splitting, ["A b. C\nd.", "", "E."]) == [["a", "b", BREAK_ID, "c", "d"], [], ["e"]]
    assert not splitting.breaks_keep_words
    assert not Splitting("13a", sentences=True).breaks_keep_words
    assert Splitting("words", use_stemmer=True, sentences=True).breaks_keep_words


@given(
    rows=st.lists(st.lists(texts, min_size=1, max_size=3), max_size=4),
    name=st.sampled_from([*(name for name in ORACLES if name != "characters"), str.split]),
    normalize=st.sampled_from([None, str.swapcase]),
    sentences=st.sampled_from([False, True, str.splitlines]),
)
def test_a_wrong_token_is_one_word_between_its_neighbours(rows, name, normalize, sentences):
    splitting = Splitting(name, normalize, sentences=sentences)
    expected = [interleaved(tokens(splitting, row), WRONG_ID) for row in rows]
    assert tokens(splitting, with_wrong_tokens(rows)) == expected


@pytest.mark.parametrize("sentences", [False, True, lambda text: [text]])
def test_characters_keep_the_spaces_around_a_wrong_token(backend, sentences):
    found = tokens(
        Splitting("characters", sentences=sentences), with_wrong_tokens([[" a ", " b "], ["", ""]])
    )
    assert found == [["a", " ", WRONG_ID, " ", "b"], [WRONG_ID]]


@given(batch=batches)
def test_stemming_is_rouge_scores(batch):
    batch = [*batch, "Workers painted the fences; a worker is painting. It was news, skies dying"]
    expected = [rouge_tokenize.tokenize(text, PORTER) for text in batch]
    assert tokens(Splitting("rouge-score", use_stemmer=True), batch) == expected


@given(
    st.lists(
        st.lists(
            st.sampled_from(["y" * 23, "Y", "b", "a", "İ", "ing", "ational", "ness", "es", "ll"]), max_size=9
        ).map("".join)
        | texts
    )
)
def test_stems_are_nltks(batch):
    assert stems_of(batch) == list(map(PORTER.stem, batch))


def test_a_huge_word_is_stemmed():
    assert stems_of(["y" * 200_000 + "ings"]) == ["y" * 199_999 + "i"]


@given(batches, batches)
def test_texts_keep_any_string(first, second):
    both = Texts.of(first).joined(Texts.of(second))
    assert both.strings() == first + second
    assert Texts.restored(both.codes.astype(np.int64), both.bounds).strings() == first + second
    assert tokens(Splitting("none"), Texts(both.codes, both.bounds[len(first) :])) == list(
        map(str.split, second)
    )


def test_the_saved_format_is_code_points():
    assert Texts.of(["a\0", "😀\ud800"]).codes.tolist() == [97, 0, 0x1F600, 0xD800]
    for units, bounds in ([-1], [0, 1]), ([0x110001], [0, 1]), ([97], [0, 2]), ([97], [0, 5, 1]):
        with pytest.raises(ValueError, match="damaged"):
            Texts.restored(np.array(units), np.array(bounds))


@dataclass
class Unhashable:
    def __call__(self, text):
        return tuple(text.split("|"))


def test_a_splitting_is_a_value():
    for tokenize in ("13a", "intl", Unhashable()):
        splitting = Splitting(tokenize, str.strip, use_stemmer=True)
        assert {splitting: 1}[pickle.loads(pickle.dumps(splitting))] == 1
    assert Splitting(lambda text: [text]) != Splitting(lambda text: [text])
    assert tokens(Splitting(Unhashable()), ["a b||a b"]) == [["a b", "", "a b"]]


def test_a_large_batch_with_new_characters_in_late_rows():
    batch = [f"Row {row} &amp; {chr(0xA000 + row % 999)}{'long' * (row % 9)}." for row in range(12_000)]
    assert tokens(Splitting("13a"), batch) == list(map(ORACLES["13a"], batch))


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"tokenize": "13A"}, ValueError, "'13a'.*'words'.*'intl'"),
        ({"tokenize": None}, ValueError, "choose one of"),
        ({"tokenize": ["13a"]}, ValueError, "choose one of"),
        ({"normalize": "NFC"}, ValueError, "no-punctuation.*squad.*answer"),
        ({"normalize": True}, TypeError, "callable"),
        ({"sentences": "\n"}, TypeError, "sent_tokenize"),
        ({"lowercase": 1}, TypeError, "True or False"),
        ({"use_stemmer": "porter"}, TypeError, "True or False"),
        ({"tokenize": str.lower}, TypeError, "tokenize returned 'a b'.*list of strings"),
        ({"tokenize": lambda text: [1]}, TypeError, "list of strings"),
        ({"sentences": lambda text: None}, TypeError, "split_sentences returned None"),
        ({"normalize": str.split}, TypeError, "must return a string"),
    ],
)
def test_bad_options_name_the_fix(options, error, message):
    with pytest.raises(error, match=message):
        Splitting(**{"tokenize": "13a", **options}).split(Texts.of(["a b"]))


def test_bad_text_and_misplaced_tokenizers_are_refused(t5_tokenizer):
    with pytest.raises(TypeError, match="None where a string belongs"):
        Texts.of(["a", None])
    with pytest.raises(TypeError, match="belongs in tokenizer="):
        Splitting(t5_tokenizer)


def test_all_of_sacrebleus_names_are_offered():
    with pytest.raises(ValueError) as error:
        Splitting("unknown")
    assert all(repr(name) in str(error.value) for name in sacrebleu.BLEU.TOKENIZERS)


def test_the_extras_are_needed_only_where_they_are_used(monkeypatch):
    for module in ("sacrebleu", "sacrebleu.metrics", "nltk.stem.porter", "regex"):
        monkeypatch.setitem(sys.modules, module, None)
    _sacrebleu_tokenizer.cache_clear()
    for name in ("13a", "intl", "zh"):
        assert tokens(Splitting(name, use_stemmer=True), ["ponies, b"]) == [["poni", ",", "b"]]
    assert tokens(Splitting("char"), ["a, b"]) == [["a", ",", "b"]]
    with pytest.raises(ImportError, match="pip install sacrebleu"):
        Splitting("ja-mecab")
