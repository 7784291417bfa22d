"""The frames of CTC models. The tokenizer for Parakeet is a small one of its class."""

from itertools import groupby

import jiwer
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from tensor_metrics import MetricCollection, TensorErrorRate, TensorLength
from tensor_metrics.functional import bleu_token_rewards, sentence_error_rate, teacher_forced
from tensor_metrics.rewards import ErrorRateReward
from tensor_metrics.text import TextCER, TextROUGE, TextWER
from tensor_metrics.tokenizer.ctc import model_decides
from tests.helpers.inputs import NO_RULE, close, load_tokenizer, padded


@pytest.fixture(scope="module")
def wav2vec2():
    return load_tokenizer("facebook/wav2vec2-base-960h")


def word_tokenizer(kind, decoder="Metaspace"):
    tokenizers, transformers = pytest.importorskip("tokenizers"), pytest.importorskip("transformers")
    words = {word: at for at, word in enumerate(["<pad>", "<unk>", "▁very", "▁good"])}
    backend = tokenizers.Tokenizer(tokenizers.models.WordLevel(words, "<unk>"))
    backend.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace()
    backend.decoder = getattr(tokenizers.decoders, decoder)()
    return getattr(transformers, kind)(tokenizer_object=backend, pad_token="<pad>", unk_token="<unk>")


def frames_of(labels):
    return [0, *(frame for token in labels for frame in (token, token, 0))]


@given(st.lists(st.lists(st.sampled_from([0, 0, 3, 4, -100]), max_size=8), min_size=1, max_size=4))
def test_a_bare_pad_is_the_blank(frames):
    collapsed = [[it for it, _ in groupby(each for each in row if each >= 0) if it] for row in frames]
    target = [[3, 3, 4]] * len(frames)
    expected = sentence_error_rate(collapsed, target, **NO_RULE).tolist()
    for form in (list, padded, lambda rows: padded(rows).int().T.contiguous().T):
        assert (
            sentence_error_rate(form(frames), padded(target), pad_token_id=0, ctc=True).tolist() == expected
        )


def test_frames_on_every_back_end(device):
    frames, labels = padded([frames_of([3, 3, 4])], device), padded([[3, 3, 4]], device)
    assert TensorErrorRate(pad_token_id=0, eos_token_id=0, ctc=True).to(device)(frames, labels) == 0
    assert TensorErrorRate(pad_token_id=0, eos_token_id=None).to(device)(frames, labels) == 1
    assert bleu_token_rewards(frames, labels, pad_token_id=0, ctc=True).count_nonzero() == 3


@pytest.mark.parametrize("form", [list, padded])
@pytest.mark.parametrize("said", ["HELLO ALL", "HELLOALL", "HELO  AL L", "|HELLO ALL|"])
def test_wav2vec2_on_ids_equals_jiwer_on_text(wav2vec2, form, said):
    labels, frames = [wav2vec2.encode("HELLO ALL")], [frames_of(wav2vec2.encode(said))]
    expected = jiwer.cer("HELLO ALL", wav2vec2.decode(frames[0]))
    for kind in (TensorErrorRate, TextCER):
        assert kind(tokenizer=wav2vec2)(form(frames), form(labels)) == close(expected)
        assert kind(tokenizer=wav2vec2, ctc=False)(form(labels), form(labels)) == 0
    for options in ({}, {"tokenize": "characters"}):
        assert ErrorRateReward(wav2vec2, **options).score(form(frames), form(labels)) == close([1 - expected])
    assert TensorLength(tokenizer=wav2vec2)(form(frames)) == len(wav2vec2.decode(frames[0]))


def test_encoded_text_is_not_frames(wav2vec2):
    assert ErrorRateReward(wav2vec2, tokenize=None).score(["ALL"], ["ALL"]) == [1]


def test_an_unknown_label_stays_and_matches_nothing(wav2vec2):
    labels = [wav2vec2.encode("A CAFÉ É B")]
    for said, edits in (("A CAFE E B", 2), ("A CAF B", 3), ("A CAFÉ É B", 2)):
        frames = [frames_of(wav2vec2.encode(said))]
        for kind in (TensorErrorRate, TextCER):
            assert kind(tokenizer=wav2vec2)(frames, labels) == close(edits / 10)
        assert TextWER(tokenizer=wav2vec2)(frames, labels) == 0.5
        assert TextROUGE("rouge1", tokenizer=wav2vec2, measure="recall")(frames, labels) == 0.5


@pytest.mark.parametrize("kind", [TensorErrorRate, TextWER])
def test_a_tokenizer_that_serves_transducers_too(kind):
    tokenizer, labels = word_tokenizer("ParakeetTokenizer"), [[2, 2, 3]]
    assert kind(tokenizer=tokenizer, ctc=False)(labels, labels) == 0
    assert kind(tokenizer=tokenizer, ctc=True)([frames_of(labels[0])], labels) == 0
    assert TextWER(tokenizer=tokenizer)(["very very good"], labels) == 0
    for score in (kind(tokenizer=tokenizer), ErrorRateReward(tokenizer).score):
        with pytest.raises(ValueError, match="Pass ctc=True"):
            score(padded(labels), padded(labels))


@pytest.mark.parametrize(("kind", "length"), [(TensorErrorRate, 4), (TextWER, 3)])
def test_any_tokenizer_can_serve_ctc(kind, length):
    metric = kind(tokenizer=word_tokenizer("PreTrainedTokenizerFast"), ctc=True, reduction="none")
    assert metric([frames_of([2, 2, 3])] * 2, [[2, 2, 3], [2, 1, 2, 3]]).tolist() == close([0, 1 / length])
    assert "ctc:True" in metric.signature


def test_a_ctc_decoder_keeps_double_letters():
    metric = TextCER(tokenizer=word_tokenizer("PreTrainedTokenizerFast", "CTC"))
    assert metric([frames_of([2, 2])], ["▁very▁very"]) == 0


@pytest.mark.parametrize("kind", [TensorErrorRate, TextWER])
@pytest.mark.parametrize("tokenizer", ["ParakeetTokenizer", "PreTrainedTokenizerFast"])
def test_the_model_decides_unless_the_option_does(kind, tokenizer):
    tokenizer = word_tokenizer(tokenizer)
    for is_ctc in (True, False):
        collection = MetricCollection(
            {str(ctc): kind(tokenizer=tokenizer, ctc=ctc) for ctc in (None, False, True)}
        )
        with model_decides(is_ctc):
            for _ in range(2):
                collection.update(padded([[2, 2, 3]]), padded([[2, 3]]))
        scores = {name: score.item() for name, score in collection.compute().items()}
        assert scores == {"None": 0 if is_ctc else 0.5, "False": 0.5, "True": 0}


def test_refusals():
    with pytest.raises(ValueError, match="needs the blank"):
        TensorErrorRate(**NO_RULE, ctc=True)
    with pytest.raises(TypeError, match="True or False"):
        TensorErrorRate(**NO_RULE, ctc="yes")
    with pytest.raises(ValueError, match="not teacher-forced"):
        teacher_forced(torch.zeros(1, 1, 3), [[2]], shift=False, pad_token_id=0, ctc=True)
