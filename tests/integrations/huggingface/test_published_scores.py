"""Real T5 and Whisper output in `Seq2SeqTrainer`, against decoding it and calling the usual scorers."""

import jiwer
import numpy as np
import pytest
import sacrebleu
import torch
from nltk.tokenize import PunktSentenceTokenizer
from rouge_score.rouge_scorer import RougeScorer

from tensor_metrics import MetricCollection, TensorLength, TrainerMetrics
from tensor_metrics.text import TextBLEU, TextROUGE, TextWER
from tests.helpers.inputs import close, load_tokenizer
from tests.helpers.translator import REFERENCES, SOURCES, t5

transformers = pytest.importorskip("transformers")
pytestmark = pytest.mark.filterwarnings("ignore")

ROUGE_KEYS = ["rouge1", "rouge2", "rougeL", "rougeLsum"]
ARTICLES = {
    "The council met on Monday. It voted to close the old bridge for repairs. Drivers must use the "
    "tunnel until May. The mayor's office said that the work will cost $4.5 million.": "Drivers are "
    "using the tunnel until May. The council closed the bridge. Repairs cost $4.5 million.",
    "Heavy rain flooded several streets in the café district. Nobody was hurt! Shops reopened on Friday "
    "after volunteers cleared the mud.": "Volunteers cleared mud and shops reopen. Rains flood the cafés.",
    "The team won its third title on Sunday. Fans celebrated all night.": "Fans celebrate a third title.",
}


def predict(folder, model, tokenizer, rows, scores, collator=None, length=40):
    """Our scores, the predicted IDs, and both sides as text."""
    trainer = transformers.Seq2SeqTrainer(
        model,
        transformers.Seq2SeqTrainingArguments(
            folder, use_cpu=True, predict_with_generate=True, generation_max_length=length,
            per_device_eval_batch_size=2,
        ),
        data_collator=collator or transformers.DataCollatorForSeq2Seq(tokenizer),
        processing_class=tokenizer,
        compute_metrics=TrainerMetrics(MetricCollection(scores)),
    )  # fmt: skip
    *sides, logged = trainer.predict(rows)
    sides = [np.where(side == -100, tokenizer.pad_token_id, side) for side in sides]
    texts = [
        [text.strip() for text in tokenizer.batch_decode(side, skip_special_tokens=True)] for side in sides
    ]
    return {name: logged[f"test_{name}"] for name in scores}, sides[0], *texts


def mean_rouge(preds, target, keys):
    scorer = RougeScorer(keys, use_stemmer=True)
    rows = [scorer.score(reference, pred) for pred, reference in zip(preds, target, strict=True)]
    return {key: np.mean([row[key].fmeasure for row in rows]) for key in keys}


def test_translation(tmp_path, t5_tokenizer):
    rows = [
        t5_tokenizer(source, text_target=target) for source, target in zip(SOURCES, REFERENCES, strict=True)
    ]
    scores = {
        "bleu": TextBLEU(tokenizer=t5_tokenizer),
        "gen_len": TensorLength(tokenizer=t5_tokenizer),
        "with_eos": TensorLength(pad_token_id=t5_tokenizer.pad_token_id, eos_token_id=None),
    }
    ours, ids, preds, target = predict(tmp_path, t5(), t5_tokenizer, rows, scores)
    bleu, length = sacrebleu.corpus_bleu(preds, [target]).score / 100, (ids != 0).sum(1).mean()
    assert ours == close({"bleu": bleu, "gen_len": length - 1, "with_eos": length})
    assert 0.2 < bleu < 1


def test_summarisation(tmp_path, t5_tokenizer):
    rows = [t5_tokenizer(f"summarize: {text}", text_target=summary) for text, summary in ARTICLES.items()]
    sentences = PunktSentenceTokenizer().tokenize
    options = {"tokenizer": t5_tokenizer, "tokenize": "rouge-score", "use_stemmer": True}
    scores = {key: TextROUGE(key, **options) for key in ROUGE_KEYS[:3]}
    scores["rougeLsum"] = TextROUGE("rougeLsum", split_sentences=sentences, **options)
    ours, _, *sides = predict(tmp_path, t5(), t5_tokenizer, rows, scores)
    expected = mean_rouge(*(["\n".join(sentences(text)) for text in side] for side in sides), ROUGE_KEYS)
    assert ours == close(expected)
    assert expected["rougeLsum"] > expected["rougeL"] > expected["rouge2"] > 0


@pytest.mark.parametrize("timestamps", [False, True])
def test_whisper(tmp_path, timestamps):
    name = "openai/whisper-tiny"
    tokenizer, model = (
        load_tokenizer(name),
        transformers.WhisperForConditionalGeneration.from_pretrained(name),
    )
    model.generation_config.update(language="en", task="transcribe", return_timestamps=timestamps)
    time = np.arange(32_000) / 16_000
    sounds = [np.random.default_rng(0).normal(size=32_000) / 9, np.sin(1400 * time) * np.sin(9 * time)]
    features = transformers.WhisperFeatureExtractor()(sounds, sampling_rate=16_000)["input_features"]
    spoken = ["Thank you, Mr. Smith, you're twenty-one.", "I'm going to the next one. Oh, you!"]
    labels = tokenizer(spoken, padding=True, return_tensors="pt")
    labels = labels["input_ids"].masked_fill(labels["attention_mask"] == 0, -100)
    rows = [
        {"input_features": torch.tensor(f), "labels": row} for f, row in zip(features, labels, strict=True)
    ]
    scores = {
        "wer": TextWER(tokenizer=tokenizer, normalize=tokenizer.normalize),
        "raw": TextWER(tokenizer=tokenizer),
        "bleu": TextBLEU(tokenizer=tokenizer, tokenize="char"),
        "rouge1": TextROUGE("rouge1", tokenizer=tokenizer, use_stemmer=True, tokenize="rouge-score"),
    }
    ours, ids, preds, target = predict(
        tmp_path, model, tokenizer, rows, scores, transformers.default_data_collator, length=14
    )
    expected = {
        "wer": jiwer.wer(*([tokenizer.normalize(text) for text in side] for side in (target, preds))),
        "raw": jiwer.wer(target, preds),
        "bleu": sacrebleu.corpus_bleu(preds, [target], tokenize="char").score / 100,
    }
    assert ours == close(expected | mean_rouge(preds, target, ["rouge1"]))
    assert any(preds)
    assert (ids >= tokenizer.convert_tokens_to_ids("<|0.00|>")).any() == timestamps
