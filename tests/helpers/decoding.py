"""Checks scores on real tokenizers' IDs against outside tools on the decoded texts."""

import random

import sacrebleu
from rouge_score.rouge_scorer import RougeScorer
from sacrebleu.metrics import CHRF

from tensor_metrics import functional
from tensor_metrics.text import TextBLEU

from .inputs import close, padded

TOKENIZERS = [
    "google-t5/t5-small",
    "distilbert/distilgpt2",
    "facebook/bart-large-cnn",
    "openai/whisper-tiny",
    "google-bert/bert-base-multilingual-cased",
    "FacebookAI/xlm-roberta-base",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
]


def with_unknown(tokenizer, rows):
    """The text of references, in which the unknown token stays as a letter that no language writes."""
    unknown = tokenizer.unk_token_id
    if unknown in (None, tokenizer.eos_token_id):
        return tokenizer.batch_decode(rows, skip_special_tokens=True)
    skipped = set(tokenizer.all_special_ids) - {unknown}
    texts = tokenizer.batch_decode([[token for token in row if token not in skipped] for row in rows])
    return [text.replace(tokenizer.unk_token, "ꙮ") for text in texts]


def check_against_decoding(tokenizer, preds, target):
    """`preds` and `target` are rows of IDs with nothing after their end."""
    decoded = tokenizer.batch_decode(preds, skip_special_tokens=True), with_unknown(tokenizer, target)
    bleu = sacrebleu.corpus_bleu(decoded[0], [decoded[1]], force=True).score / 100
    scorer = RougeScorer(["rouge2", "rougeL"], use_stemmer=True)
    rouges = list(map(scorer.score, decoded[1], decoded[0]))
    output = padded(preds, fill=tokenizer.pad_token_id if tokenizer.pad_token else -100)
    for references in (padded(target), decoded[1]):
        assert TextBLEU(tokenizer=tokenizer, tokenize="13a")(output, references).item() == close(bleu)
        for key in ("rouge2", "rougeL"):
            options = {"tokenizer": tokenizer, "tokenize": "rouge-score", "use_stemmer": True}
            ours = functional.sentence_rouge(output, references, key, **options).fmeasure
            assert ours.tolist() == close([each[key].fmeasure for each in rouges])
    chrf = functional.corpus_chrf(output, target, tokenizer=tokenizer, word_order=2)
    assert chrf.item() == close(CHRF(word_order=2).corpus_score(decoded[0], [decoded[1]]).score / 100)
    return bleu


def cut_and_random_rows(tokenizer, rows, seed=0):
    generator = random.Random(seed)
    ordinary = [token for token in range(len(tokenizer)) if token != tokenizer.eos_token_id]
    cut = [row[: generator.randint(1, len(row))] for row in rows]
    return cut, [[*row[: len(row) // 2], *generator.choices(ordinary, k=9)] for row in rows]
