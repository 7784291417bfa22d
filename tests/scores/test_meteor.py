"""METEOR against NLTK."""

from hypothesis import given
from hypothesis import strategies as st
from nltk.stem import PorterStemmer

from tensor_metrics import TensorMETEOR
from tensor_metrics.functional import build_stem_table, sentence_meteor
from tests.helpers import oracles
from tests.helpers.gpu import fewer_if_interpreted
from tests.helpers.inputs import RULE, batches, close, padded


@given(
    batch=batches(),
    options=st.sampled_from(
        [{}, {"alpha": 0.5, "beta": 1.5, "gamma": 1}, {"alpha": 1, "beta": 0}, {"alpha": 0}]
    ),
    stems=st.sampled_from([None, [0, 0, 0, 0, 0, 1, 1], [9, 9, 9, 5, -1, 5, -1]]),
)
@fewer_if_interpreted
def test_meteor(device, batch, options, stems):
    def stem(word):
        known = stems and word.isdigit() and int(word) < len(stems) and stems[int(word)] >= 0
        return f"stem {stems[int(word)]}" if known else word

    scores = sentence_meteor(*(padded(side, device) for side in batch), stem_table=stems, **options, **RULE)
    expected = [oracles.meteor(*row, stem, **options) for row in zip(*oracles.cleaned(*batch), strict=True)]
    assert scores.tolist() == close(expected)


def test_stem_table_from_a_tokenizer(gpt2_tokenizer):
    table = build_stem_table(gpt2_tokenizer, PorterStemmer())
    sentences = ["The cats were running home", "the cat runs home"]
    preds, target = gpt2_tokenizer(sentences)["input_ids"]
    metric = TensorMETEOR(tokenizer=gpt2_tokenizer, stem_table=table)
    expected = oracles.meteor(sentences[0].split(), [sentences[1].split()], PorterStemmer().stem)
    assert metric([preds], [target]).item() == close(expected)
    assert sentence_meteor([preds], [target], tokenizer=gpt2_tokenizer) < expected / 2
