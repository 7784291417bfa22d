"""The metrics as functions of one batch. They keep no state and never sync."""

from .bleu import BleuStats, bleu_from_stats, bleu_stats, corpus_bleu, sentence_bleu
from .distinct import distinct_ngrams
from .gleu import corpus_gleu, sentence_gleu
from .leave_one_out import self_bleu
from .meteor import sentence_meteor
from .pairwise import pairwise_bleu
from .pool import pool_bleu
from .rouge import RougeScore, sentence_rouge
from .stems import build_stem_table
from .teacher_forcing import teacher_forced
from .token_rewards import bleu_token_rewards

__all__ = [
    "BleuStats",
    "RougeScore",
    "bleu_from_stats",
    "bleu_stats",
    "bleu_token_rewards",
    "build_stem_table",
    "corpus_bleu",
    "corpus_gleu",
    "distinct_ngrams",
    "pairwise_bleu",
    "pool_bleu",
    "self_bleu",
    "sentence_bleu",
    "sentence_gleu",
    "sentence_meteor",
    "sentence_rouge",
    "teacher_forced",
]
