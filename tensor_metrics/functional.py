"""The metrics as functions of one batch. They keep no state and never sync."""

from .scores.alignments import Alignment, Alignments, align
from .scores.bleu import corpus_bleu, pairwise_bleu, sentence_bleu
from .scores.bleu_stats import BleuStats, bleu_from_stats, bleu_stats
from .scores.chrf import corpus_chrf, pairwise_chrf, sentence_chrf
from .scores.cider import sentence_cider
from .scores.diversity import distinct_ngrams, self_bleu
from .scores.error_rate import corpus_error_rate, sentence_error_rate
from .scores.gleu import corpus_gleu, sentence_gleu
from .scores.meteor import build_stem_table, sentence_meteor
from .scores.pool import pool_bleu
from .scores.rouge import RougeScore, sentence_rouge
from .scores.teacher_forcing import teacher_forced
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
    "distinct_ngrams",
    "pairwise_bleu",
    "pairwise_chrf",
    "pool_bleu",
    "self_bleu",
    "sentence_bleu",
    "sentence_chrf",
    "sentence_cider",
    "sentence_error_rate",
    "sentence_gleu",
    "sentence_meteor",
    "sentence_rouge",
    "teacher_forced",
]
