"""The metrics as functions of one batch. They keep no state and never sync."""

from .scores.alignments import Alignment, Alignments, align
from .scores.bleu import BleuStats, bleu_from_stats, bleu_stats, corpus_bleu, pairwise_bleu, sentence_bleu
from .scores.chrf import corpus_chrf, pairwise_chrf, sentence_chrf
from .scores.cider import sentence_cider
from .scores.diversity import distinct_ngrams, self_bleu
from .scores.error_rate import corpus_error_rate, sentence_error_rate
from .scores.gleu import corpus_gleu, sentence_gleu
from .scores.meteor import build_stem_table, sentence_meteor
from .scores.pool_bleu import pool_bleu
from .scores.question_answering import sentence_exact_match, sentence_f1
from .scores.rouge import RougeScore, pairwise_rouge, sentence_rouge
from .scores.teacher_forcing import teacher_forced
from .scores.ter import corpus_ter, sentence_ter
from .scores.token_rewards import bleu_token_rewards

__all__ = [
    "Alignment",
    "Alignments",
    "BleuStats",
    "RougeScore",
    "align",
    "bleu_from_stats",
    "bleu_stats",
    "bleu_token_rewards",
    "build_stem_table",
    "corpus_bleu",
    "corpus_chrf",
    "corpus_error_rate",
    "corpus_gleu",
    "corpus_ter",
    "distinct_ngrams",
    "pairwise_bleu",
    "pairwise_chrf",
    "pairwise_rouge",
    "pool_bleu",
    "self_bleu",
    "sentence_bleu",
    "sentence_chrf",
    "sentence_cider",
    "sentence_error_rate",
    "sentence_exact_match",
    "sentence_f1",
    "sentence_gleu",
    "sentence_meteor",
    "sentence_rouge",
    "sentence_ter",
    "teacher_forced",
]
