# Written by `python -m tools.make_stubs`. Edit the source, not this file.
"""The metrics as functions of one batch. They keep no state and never sync."""

import torch
from collections.abc import Callable
from collections.abc import Iterable
from collections.abc import Sequence
from tensor_metrics.scores.alignments import Alignment as Alignment
from tensor_metrics.scores.alignments import Alignments as Alignments
from tensor_metrics.scores.bleu import BleuStats as BleuStats
from tensor_metrics.scores.meteor import build_stem_table as build_stem_table
from tensor_metrics.scores.rouge import RougeScore as RougeScore
from tensor_metrics.support.public_calls import Tokens
from torch import Tensor
from typing import Any
from typing import Literal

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

def align(
    preds: Tokens,
    target: Tokens,
    tokenize: str | Callable[[str], list[str]] | None = "auto",
    *,
    normalize: str | Callable[[str], str] | None = None,
    lowercase: bool = False,
    use_stemmer: bool = False,
    extract: str | Callable[[str], str | None] | None = None,
    tokenizer: Any = None,
    pad_token_id: int | Literal["unset"] | None = "unset",
    eos_token_id: int | Iterable[int] | Literal["unset"] | None = "unset",
    unk_token_id: int | None = None,
    ignore_token_ids: int | Iterable[int] | None = None,
    ctc: bool | None = None,
    preds_mask: Tokens | None = None,
    target_mask: Tokens | None = None,
) -> Alignments:
    """Align each prediction with its reference, choosing among equal alignments as jiwer does.

    Of several references, a row takes the one with the lowest error rate. Needs RapidFuzz.

    >>> result = align(["we all sail in friday"], ["we sail on friday night"])
    >>> print(result[0])
    REF: we *** sail on friday night
    HYP: we all sail in friday *****
            I        S         D
    >>> result.confusions()["on", "in"], result.hits
    (1, tensor([3]))

    Args:
        preds: `(batch, length)` token IDs, or a list of rows: of IDs, of words, strings or conversations.
            One string is a batch of one, and a dict holds rows by ID.
        target: Each prediction's reference, in the forms of `preds`, or several for each:
            `(batch, references, length)`, or a list of lists of rows.
        tokenize: None scores token IDs, or lists of words, as they are. Otherwise each row is a sentence,
            as a string or as IDs to decode, and this splits it: "13a" or another of sacreBLEU's names,
            "words", "multilingual", "unspaced", "rouge-score", "characters", or a function from a string
            to its words. "auto" is "none", with a check that it suits the data. A function that is
            given strings on both sides takes "auto" by itself.
        normalize: What runs before `tokenize`: a function from string to string, or a name.
            "no-punctuation" deletes Unicode's punctuation, as jiwer's `RemovePunctuation` does. "squad" is
            SQuAD 1.1's normalisation of answers. "answer" ignores case, articles, the punctuation of
            prose and how a number is spelt, and keeps signs and operators.
        lowercase: Whether to lowercase text first.
        use_stemmer: Whether to compare the Porter stems of words, as rouge-score does.
        extract: How the answer is found. By default it is what follows the reasoning, on both sides, without
            a lone pair of `<answer>` tags. "boxed", "answer-tag" and "####" take the last such markup after
            the reasoning: a prediction without it has no answer, and a reference needs none. A function
            gets a prediction's whole text, and gives its answer or None. References are then used whole, so
            `str` scores all the text.
        tokenizer: A Hugging Face tokenizer or processor, or a tokenizer's name or folder. Its EOS and the end
            of a chat turn end a row, and its other special IDs are dropped. With `tokenize`, it decodes IDs.
        pad_token_id: The ID of padding, which is dropped, or None if there is none. Token IDs need
            `tokenizer`, or both this and `eos_token_id`.
        eos_token_id: The ID or IDs that end a row, besides the tokenizer's, or None if there is none.
        unk_token_id: An ID that keeps its position and matches nothing.
        ignore_token_ids: More IDs to drop, whatever other role they have.
        ctc: Whether predicted IDs are CTC frames, whose repeats merge unless the pad ID parts them. By
            default the tokenizer says, or in a Trainer the model. IDs that are already collapsed need False.
        preds_mask: Shaped like `preds`, and True or 1 at the positions to keep.
        target_mask: Shaped like `target`, and True or 1 at the positions to keep.
    """

def bleu_from_stats(
    stats: BleuStats,
    *,
    reduction: Literal["none", "corpus"] = "none",
    n_gram: int | None = None,
    weights: Sequence[float] | None = None,
    convention: Literal["sacrebleu", "nltk"] = "sacrebleu",
    smoothing: Literal["auto", "none", "floor", "add-k", "exp", "method4"] = "auto",
    smoothing_value: float | None = None,
    effective_order: bool | None = None,
    brevity_weight: float = 1.0,
    score_dtype: torch.dtype = torch.float32,
) -> Tensor:
    """Score counts that are at hand, under any options.

    Args:
        stats: What `bleu_stats` or `compute_stats` returned.
        reduction: "none" scores each row, and "corpus" their sum.
        n_gram: The highest order: that of `stats`, or the length of `weights`.
        weights: One for each order, not negative and not normalised; uniform by default.
        convention: Whose BLEU to equal. They differ on short rows and in their defaults.
        smoothing: What stands in for an order without matches. "auto" is "exp", or with NLTK "none".
        smoothing_value: The floor (0.1) or the k of add-k (1).
        effective_order: Whether to leave out the orders that a short prediction cannot have. By default
            only sacreBLEU's sentence scores do.
        brevity_weight: The exponent of the brevity penalty. Below 1, short predictions lose less.
        score_dtype: The dtype of the result. Counts are exact, and formulas work in float64, whatever it is.
    """

def bleu_stats(
    preds: Tokens,
    target: Tokens,
    *,
    n_gram: int | None = None,
    tokenize: str | Callable[[str], list[str]] | None = None,
    normalize: str | Callable[[str], str] | None = None,
    lowercase: bool = False,
    use_stemmer: bool = False,
    extract: str | Callable[[str], str | None] | None = None,
    tokenizer: Any = None,
    pad_token_id: int | Literal["unset"] | None = "unset",
    eos_token_id: int | Iterable[int] | Literal["unset"] | None = "unset",
    unk_token_id: int | None = None,
    ignore_token_ids: int | Iterable[int] | None = None,
    ctc: bool | None = None,
    preds_mask: Tokens | None = None,
    target_mask: Tokens | None = None,
) -> BleuStats:
    """Each row's counts, for `bleu_from_stats` to score.

    Args:
        preds: `(batch, length)` token IDs, or a list of rows: of IDs, of words, strings or conversations.
            One string is a batch of one, and a dict holds rows by ID.
        target: Each prediction's reference, in the forms of `preds`, or several for each:
            `(batch, references, length)`, or a list of lists of rows.
        n_gram: The highest order; 4 by default.
        tokenize: None scores token IDs, or lists of words, as they are. Otherwise each row is a sentence,
            as a string or as IDs to decode, and this splits it: "13a" or another of sacreBLEU's names,
            "words", "multilingual", "unspaced", "rouge-score", "characters", or a function from a string
            to its words. "auto" is "13a", with a check that it suits the data. A function that is
            given strings on both sides takes "auto" by itself.
        normalize: What runs before `tokenize`: a function from string to string, or a name.
            "no-punctuation" deletes Unicode's punctuation, as jiwer's `RemovePunctuation` does. "squad" is
            SQuAD 1.1's normalisation of answers. "answer" ignores case, articles, the punctuation of
            prose and how a number is spelt, and keeps signs and operators.
        lowercase: Whether to lowercase text first.
        use_stemmer: Whether to compare the Porter stems of words, as rouge-score does.
        extract: How the answer is found. By default it is what follows the reasoning, on both sides, without
            a lone pair of `<answer>` tags. "boxed", "answer-tag" and "####" take the last such markup after
            the reasoning: a prediction without it has no answer, and a reference needs none. A function
            gets a prediction's whole text, and gives its answer or None. References are then used whole, so
            `str` scores all the text.
        tokenizer: A Hugging Face tokenizer or processor, or a tokenizer's name or folder. Its EOS and the end
            of a chat turn end a row, and its other special IDs are dropped. With `tokenize`, it decodes IDs.
        pad_token_id: The ID of padding, which is dropped, or None if there is none. Token IDs need
            `tokenizer`, or both this and `eos_token_id`.
        eos_token_id: The ID or IDs that end a row, besides the tokenizer's, or None if there is none.
        unk_token_id: An ID that keeps its position and matches nothing.
        ignore_token_ids: More IDs to drop, whatever other role they have.
        ctc: Whether predicted IDs are CTC frames, whose repeats merge unless the pad ID parts them. By
            default the tokenizer says, or in a Trainer the model. IDs that are already collapsed need False.
        preds_mask: Shaped like `preds`, and True or 1 at the positions to keep.
        target_mask: Shaped like `target`, and True or 1 at the positions to keep.
    """

def bleu_token_rewards(
    preds: Tokens,
    target: Tokens,
    *,
    n_gram: int | None = None,
    weights: Sequence[float] | None = None,
    convention: Literal["sacrebleu", "nltk"] = "sacrebleu",
    smoothing: Literal["auto", "none", "floor", "add-k", "exp", "method4"] = "auto",
    smoothing_value: float | None = None,
    effective_order: bool | None = None,
    brevity_weight: float = 1.0,
    tokenizer: Any = None,
    pad_token_id: int | Literal["unset"] | None = "unset",
    eos_token_id: int | Iterable[int] | Literal["unset"] | None = "unset",
    unk_token_id: int | None = None,
    ignore_token_ids: int | Iterable[int] | None = None,
    ctc: bool | None = None,
    preds_mask: Tokens | None = None,
    target_mask: Tokens | None = None,
    score_dtype: torch.dtype = torch.float32,
) -> Tensor:
    """What each token adds to the sentence BLEU of the prefix before it, shaped like `preds`.

    Dropped positions get 0, so a row sums to its `sentence_bleu`. Ragged rows are padded with 0.

    >>> bleu_token_rewards([[0, 5, 6]], [[5, 6]], pad_token_id=0, eos_token_id=None)
    tensor([[0.0000, 0.3679, 0.6321]])

    Args:
        preds: `(batch, length)` token IDs, or a list of rows: of IDs, of words, strings or conversations.
            One string is a batch of one, and a dict holds rows by ID.
        target: Each prediction's reference, in the forms of `preds`, or several for each:
            `(batch, references, length)`, or a list of lists of rows.
        n_gram: The highest order: 4, or the length of `weights`.
        weights: One for each order, not negative and not normalised; uniform by default.
        convention: Whose BLEU to equal. They differ on short rows and in their defaults.
        smoothing: What stands in for an order without matches. "auto" is "exp", or with NLTK "none".
        smoothing_value: The floor (0.1) or the k of add-k (1).
        effective_order: Whether to leave out the orders that a short prediction cannot have. By default
            only sacreBLEU's sentence scores do.
        brevity_weight: The exponent of the brevity penalty. Below 1, short predictions lose less.
        tokenizer: A Hugging Face tokenizer or processor, or a tokenizer's name or folder. Its EOS and the end
            of a chat turn end a row, and its other special IDs are dropped. With `tokenize`, it decodes IDs.
        pad_token_id: The ID of padding, which is dropped, or None if there is none. Token IDs need
            `tokenizer`, or both this and `eos_token_id`.
        eos_token_id: The ID or IDs that end a row, besides the tokenizer's, or None if there is none.
        unk_token_id: An ID that keeps its position and matches nothing.
        ignore_token_ids: More IDs to drop, whatever other role they have.
        ctc: Whether predicted IDs are CTC frames, whose repeats merge unless the pad ID parts them. By
            default the tokenizer says, or in a Trainer the model. IDs that are already collapsed need False.
        preds_mask: Shaped like `preds`, and True or 1 at the positions to keep.
        target_mask: Shaped like `target`, and True or 1 at the positions to keep.
        score_dtype: The dtype of the result. Counts are exact, and formulas work in float64, whatever it is.
    """

def corpus_bleu(
    preds: Tokens,
    target: Tokens,
    *,
    n_gram: int | None = None,
    weights: Sequence[float] | None = None,
    convention: Literal["sacrebleu", "nltk"] = "sacrebleu",
    smoothing: Literal["auto", "none", "floor", "add-k", "exp", "method4"] = "auto",
    smoothing_value: float | None = None,
    effective_order: bool | None = None,
    brevity_weight: float = 1.0,
    tokenize: str | Callable[[str], list[str]] | None = None,
    normalize: str | Callable[[str], str] | None = None,
    lowercase: bool = False,
    use_stemmer: bool = False,
    extract: str | Callable[[str], str | None] | None = None,
    tokenizer: Any = None,
    pad_token_id: int | Literal["unset"] | None = "unset",
    eos_token_id: int | Iterable[int] | Literal["unset"] | None = "unset",
    unk_token_id: int | None = None,
    ignore_token_ids: int | Iterable[int] | None = None,
    ctc: bool | None = None,
    preds_mask: Tokens | None = None,
    target_mask: Tokens | None = None,
    score_dtype: torch.dtype = torch.float32,
) -> Tensor:
    """The BLEU of all the rows' statistics together, as a scalar.

    Args:
        preds: `(batch, length)` token IDs, or a list of rows: of IDs, of words, strings or conversations.
            One string is a batch of one, and a dict holds rows by ID.
        target: Each prediction's reference, in the forms of `preds`, or several for each:
            `(batch, references, length)`, or a list of lists of rows.
        n_gram: The highest order: 4, or the length of `weights`.
        weights: One for each order, not negative and not normalised; uniform by default.
        convention: Whose BLEU to equal. They differ on short rows and in their defaults.
        smoothing: What stands in for an order without matches. "auto" is "exp", or with NLTK "none".
        smoothing_value: The floor (0.1) or the k of add-k (1).
        effective_order: Whether to leave out the orders that a short prediction cannot have. By default
            only sacreBLEU's sentence scores do.
        brevity_weight: The exponent of the brevity penalty. Below 1, short predictions lose less.
        tokenize: None scores token IDs, or lists of words, as they are. Otherwise each row is a sentence,
            as a string or as IDs to decode, and this splits it: "13a" or another of sacreBLEU's names,
            "words", "multilingual", "unspaced", "rouge-score", "characters", or a function from a string
            to its words. "auto" is "13a", with a check that it suits the data. A function that is
            given strings on both sides takes "auto" by itself.
        normalize: What runs before `tokenize`: a function from string to string, or a name.
            "no-punctuation" deletes Unicode's punctuation, as jiwer's `RemovePunctuation` does. "squad" is
            SQuAD 1.1's normalisation of answers. "answer" ignores case, articles, the punctuation of
            prose and how a number is spelt, and keeps signs and operators.
        lowercase: Whether to lowercase text first.
        use_stemmer: Whether to compare the Porter stems of words, as rouge-score does.
        extract: How the answer is found. By default it is what follows the reasoning, on both sides, without
            a lone pair of `<answer>` tags. "boxed", "answer-tag" and "####" take the last such markup after
            the reasoning: a prediction without it has no answer, and a reference needs none. A function
            gets a prediction's whole text, and gives its answer or None. References are then used whole, so
            `str` scores all the text.
        tokenizer: A Hugging Face tokenizer or processor, or a tokenizer's name or folder. Its EOS and the end
            of a chat turn end a row, and its other special IDs are dropped. With `tokenize`, it decodes IDs.
        pad_token_id: The ID of padding, which is dropped, or None if there is none. Token IDs need
            `tokenizer`, or both this and `eos_token_id`.
        eos_token_id: The ID or IDs that end a row, besides the tokenizer's, or None if there is none.
        unk_token_id: An ID that keeps its position and matches nothing.
        ignore_token_ids: More IDs to drop, whatever other role they have.
        ctc: Whether predicted IDs are CTC frames, whose repeats merge unless the pad ID parts them. By
            default the tokenizer says, or in a Trainer the model. IDs that are already collapsed need False.
        preds_mask: Shaped like `preds`, and True or 1 at the positions to keep.
        target_mask: Shaped like `target`, and True or 1 at the positions to keep.
        score_dtype: The dtype of the result. Counts are exact, and formulas work in float64, whatever it is.
    """

def corpus_chrf(
    preds: Tokens,
    target: Tokens,
    *,
    char_order: int = 6,
    word_order: int = 0,
    beta: float = 2.0,
    whitespace: bool = False,
    eps_smoothing: bool = False,
    tokenize: str | Callable[[str], list[str]] | None = "auto",
    normalize: str | Callable[[str], str] | None = None,
    lowercase: bool = False,
    use_stemmer: bool = False,
    extract: str | Callable[[str], str | None] | None = None,
    tokenizer: Any = None,
    pad_token_id: int | Literal["unset"] | None = "unset",
    eos_token_id: int | Iterable[int] | Literal["unset"] | None = "unset",
    unk_token_id: int | None = None,
    ignore_token_ids: int | Iterable[int] | None = None,
    ctc: bool | None = None,
    preds_mask: Tokens | None = None,
    target_mask: Tokens | None = None,
    score_dtype: torch.dtype = torch.float32,
) -> Tensor:
    """The score of all the rows' counts together, as a scalar.

    sacreBLEU's chrF ÷ 100.

    Args:
        preds: `(batch, length)` token IDs, or a list of rows: of IDs, of words, strings or conversations.
            One string is a batch of one, and a dict holds rows by ID.
        target: Each prediction's reference, in the forms of `preds`, or several for each:
            `(batch, references, length)`, or a list of lists of rows.
        char_order: The highest order of character n-grams.
        word_order: The highest order of word n-grams. 2 gives chrF++.
        beta: How many times as much recall weighs as precision.
        whitespace: Whether white space counts as characters.
        eps_smoothing: Whether to average each order's F-score, as NLTK, Moses and TorchMetrics do.
        tokenize: How the words of `word_order` are split: "chrf" or "auto" as chrF++ does, or as in any
            other metric. None takes token IDs, or lists of words, for both the characters and the words.
        normalize: What runs before `tokenize`: a function from string to string, or a name.
            "no-punctuation" deletes Unicode's punctuation, as jiwer's `RemovePunctuation` does. "squad" is
            SQuAD 1.1's normalisation of answers. "answer" ignores case, articles, the punctuation of
            prose and how a number is spelt, and keeps signs and operators.
        lowercase: Whether to lowercase text first.
        use_stemmer: Whether the words of `word_order` are compared by their Porter stems.
        extract: How the answer is found. By default it is what follows the reasoning, on both sides, without
            a lone pair of `<answer>` tags. "boxed", "answer-tag" and "####" take the last such markup after
            the reasoning: a prediction without it has no answer, and a reference needs none. A function
            gets a prediction's whole text, and gives its answer or None. References are then used whole, so
            `str` scores all the text.
        tokenizer: A Hugging Face tokenizer or processor, or a tokenizer's name or folder. Its EOS and the end
            of a chat turn end a row, and its other special IDs are dropped. With `tokenize`, it decodes IDs.
        pad_token_id: The ID of padding, which is dropped, or None if there is none. Token IDs need
            `tokenizer`, or both this and `eos_token_id`.
        eos_token_id: The ID or IDs that end a row, besides the tokenizer's, or None if there is none.
        unk_token_id: An ID that keeps its position and matches nothing.
        ignore_token_ids: More IDs to drop, whatever other role they have.
        ctc: Whether predicted IDs are CTC frames, whose repeats merge unless the pad ID parts them. By
            default the tokenizer says, or in a Trainer the model. IDs that are already collapsed need False.
        preds_mask: Shaped like `preds`, and True or 1 at the positions to keep.
        target_mask: Shaped like `target`, and True or 1 at the positions to keep.
        score_dtype: The dtype of the result. Counts are exact, and formulas work in float64, whatever it is.
    """

def corpus_error_rate(
    preds: Tokens,
    target: Tokens,
    *,
    measure: Literal["error_rate", "substitutions", "deletions", "insertions", "mer", "wil"] = "error_rate",
    tokenize: str | Callable[[str], list[str]] | None = None,
    normalize: str | Callable[[str], str] | None = None,
    lowercase: bool = False,
    use_stemmer: bool = False,
    extract: str | Callable[[str], str | None] | None = None,
    tokenizer: Any = None,
    pad_token_id: int | Literal["unset"] | None = "unset",
    eos_token_id: int | Iterable[int] | Literal["unset"] | None = "unset",
    unk_token_id: int | None = None,
    ignore_token_ids: int | Iterable[int] | None = None,
    ctc: bool | None = None,
    preds_mask: Tokens | None = None,
    target_mask: Tokens | None = None,
    score_dtype: torch.dtype = torch.float32,
) -> Tensor:
    """All the rows' edits over all the references' tokens, as a scalar.

    Args:
        preds: `(batch, length)` token IDs, or a list of rows: of IDs, of words, strings or conversations.
            One string is a batch of one, and a dict holds rows by ID.
        target: Each prediction's reference, in the forms of `preds`, or several for each:
            `(batch, references, length)`, or a list of lists of rows.
        measure: "error_rate"; its parts "substitutions", "deletions" and "insertions", each over the
            reference's length; the match error rate, "mer"; or the word information lost, "wil". All but
            the first need RapidFuzz. Of several references, each takes the one with the lowest error rate.
        tokenize: None scores token IDs, or lists of words, as they are. Otherwise each row is a sentence,
            as a string or as IDs to decode, and this splits it: "13a" or another of sacreBLEU's names,
            "words", "multilingual", "unspaced", "rouge-score", "characters", or a function from a string
            to its words. "auto" is "none", with a check that it suits the data. A function that is
            given strings on both sides takes "auto" by itself.
        normalize: What runs before `tokenize`: a function from string to string, or a name.
            "no-punctuation" deletes Unicode's punctuation, as jiwer's `RemovePunctuation` does. "squad" is
            SQuAD 1.1's normalisation of answers. "answer" ignores case, articles, the punctuation of
            prose and how a number is spelt, and keeps signs and operators.
        lowercase: Whether to lowercase text first.
        use_stemmer: Whether to compare the Porter stems of words, as rouge-score does.
        extract: How the answer is found. By default it is what follows the reasoning, on both sides, without
            a lone pair of `<answer>` tags. "boxed", "answer-tag" and "####" take the last such markup after
            the reasoning: a prediction without it has no answer, and a reference needs none. A function
            gets a prediction's whole text, and gives its answer or None. References are then used whole, so
            `str` scores all the text.
        tokenizer: A Hugging Face tokenizer or processor, or a tokenizer's name or folder. Its EOS and the end
            of a chat turn end a row, and its other special IDs are dropped. With `tokenize`, it decodes IDs.
        pad_token_id: The ID of padding, which is dropped, or None if there is none. Token IDs need
            `tokenizer`, or both this and `eos_token_id`.
        eos_token_id: The ID or IDs that end a row, besides the tokenizer's, or None if there is none.
        unk_token_id: An ID that keeps its position and matches nothing.
        ignore_token_ids: More IDs to drop, whatever other role they have.
        ctc: Whether predicted IDs are CTC frames, whose repeats merge unless the pad ID parts them. By
            default the tokenizer says, or in a Trainer the model. IDs that are already collapsed need False.
        preds_mask: Shaped like `preds`, and True or 1 at the positions to keep.
        target_mask: Shaped like `target`, and True or 1 at the positions to keep.
        score_dtype: The dtype of the result. Counts are exact, and formulas work in float64, whatever it is.
    """

def corpus_gleu(
    preds: Tokens,
    target: Tokens,
    *,
    min_len: int = 1,
    max_len: int = 4,
    tokenize: str | Callable[[str], list[str]] | None = None,
    normalize: str | Callable[[str], str] | None = None,
    lowercase: bool = False,
    use_stemmer: bool = False,
    extract: str | Callable[[str], str | None] | None = None,
    tokenizer: Any = None,
    pad_token_id: int | Literal["unset"] | None = "unset",
    eos_token_id: int | Iterable[int] | Literal["unset"] | None = "unset",
    unk_token_id: int | None = None,
    ignore_token_ids: int | Iterable[int] | None = None,
    ctc: bool | None = None,
    preds_mask: Tokens | None = None,
    target_mask: Tokens | None = None,
    score_dtype: torch.dtype = torch.float32,
) -> Tensor:
    """The score of all the rows' counts together, as a scalar.

    NLTK's GLEU: the lower of precision and recall over all n-grams together.

    Args:
        preds: `(batch, length)` token IDs, or a list of rows: of IDs, of words, strings or conversations.
            One string is a batch of one, and a dict holds rows by ID.
        target: Each prediction's reference, in the forms of `preds`, or several for each:
            `(batch, references, length)`, or a list of lists of rows.
        min_len: The lowest order.
        max_len: The highest order.
        tokenize: None scores token IDs, or lists of words, as they are. Otherwise each row is a sentence,
            as a string or as IDs to decode, and this splits it: "13a" or another of sacreBLEU's names,
            "words", "multilingual", "unspaced", "rouge-score", "characters", or a function from a string
            to its words. "auto" is "multilingual", with a check that it suits the data. A function that is
            given strings on both sides takes "auto" by itself.
        normalize: What runs before `tokenize`: a function from string to string, or a name.
            "no-punctuation" deletes Unicode's punctuation, as jiwer's `RemovePunctuation` does. "squad" is
            SQuAD 1.1's normalisation of answers. "answer" ignores case, articles, the punctuation of
            prose and how a number is spelt, and keeps signs and operators.
        lowercase: Whether to lowercase text first.
        use_stemmer: Whether to compare the Porter stems of words, as rouge-score does.
        extract: How the answer is found. By default it is what follows the reasoning, on both sides, without
            a lone pair of `<answer>` tags. "boxed", "answer-tag" and "####" take the last such markup after
            the reasoning: a prediction without it has no answer, and a reference needs none. A function
            gets a prediction's whole text, and gives its answer or None. References are then used whole, so
            `str` scores all the text.
        tokenizer: A Hugging Face tokenizer or processor, or a tokenizer's name or folder. Its EOS and the end
            of a chat turn end a row, and its other special IDs are dropped. With `tokenize`, it decodes IDs.
        pad_token_id: The ID of padding, which is dropped, or None if there is none. Token IDs need
            `tokenizer`, or both this and `eos_token_id`.
        eos_token_id: The ID or IDs that end a row, besides the tokenizer's, or None if there is none.
        unk_token_id: An ID that keeps its position and matches nothing.
        ignore_token_ids: More IDs to drop, whatever other role they have.
        ctc: Whether predicted IDs are CTC frames, whose repeats merge unless the pad ID parts them. By
            default the tokenizer says, or in a Trainer the model. IDs that are already collapsed need False.
        preds_mask: Shaped like `preds`, and True or 1 at the positions to keep.
        target_mask: Shaped like `target`, and True or 1 at the positions to keep.
        score_dtype: The dtype of the result. Counts are exact, and formulas work in float64, whatever it is.
    """

def corpus_ter(
    preds: Tokens,
    target: Tokens,
    *,
    tokenize: str | Callable[[str], list[str]] | None = "auto",
    normalize: str | Callable[[str], str] | None = None,
    lowercase: bool = True,
    use_stemmer: bool = False,
    extract: str | Callable[[str], str | None] | None = None,
    tokenizer: Any = None,
    pad_token_id: int | Literal["unset"] | None = "unset",
    eos_token_id: int | Iterable[int] | Literal["unset"] | None = "unset",
    unk_token_id: int | None = None,
    ignore_token_ids: int | Iterable[int] | None = None,
    ctc: bool | None = None,
    preds_mask: Tokens | None = None,
    target_mask: Tokens | None = None,
    score_dtype: torch.dtype = torch.float32,
) -> Tensor:
    """sacreBLEU's TER ÷ 100: all the rows' edits over the sum of their references' mean lengths, as a scalar.

    Args:
        preds: `(batch, length)` token IDs, or a list of rows: of IDs, of words, strings or conversations.
            One string is a batch of one, and a dict holds rows by ID.
        target: Each prediction's reference, in the forms of `preds`, or several for each:
            `(batch, references, length)`, or a list of lists of rows.
        tokenize: None scores token IDs, or lists of words, as they are. Otherwise each row is a sentence,
            as a string or as IDs to decode, and this splits it: "13a" or another of sacreBLEU's names,
            "words", "multilingual", "unspaced", "rouge-score", "characters", or a function from a string
            to its words. "auto" is "none", with a check that it suits the data. A function that is
            given strings on both sides takes "auto" by itself.
        normalize: What runs before `tokenize`: a function from string to string, or a name.
            "no-punctuation" deletes Unicode's punctuation, as jiwer's `RemovePunctuation` does. "squad" is
            SQuAD 1.1's normalisation of answers. "answer" ignores case, articles, the punctuation of
            prose and how a number is spelt, and keeps signs and operators.
        lowercase: Whether to lowercase text first.
        use_stemmer: Whether to compare the Porter stems of words, as rouge-score does.
        extract: How the answer is found. By default it is what follows the reasoning, on both sides, without
            a lone pair of `<answer>` tags. "boxed", "answer-tag" and "####" take the last such markup after
            the reasoning: a prediction without it has no answer, and a reference needs none. A function
            gets a prediction's whole text, and gives its answer or None. References are then used whole, so
            `str` scores all the text.
        tokenizer: A Hugging Face tokenizer or processor, or a tokenizer's name or folder. Its EOS and the end
            of a chat turn end a row, and its other special IDs are dropped. With `tokenize`, it decodes IDs.
        pad_token_id: The ID of padding, which is dropped, or None if there is none. Token IDs need
            `tokenizer`, or both this and `eos_token_id`.
        eos_token_id: The ID or IDs that end a row, besides the tokenizer's, or None if there is none.
        unk_token_id: An ID that keeps its position and matches nothing.
        ignore_token_ids: More IDs to drop, whatever other role they have.
        ctc: Whether predicted IDs are CTC frames, whose repeats merge unless the pad ID parts them. By
            default the tokenizer says, or in a Trainer the model. IDs that are already collapsed need False.
        preds_mask: Shaped like `preds`, and True or 1 at the positions to keep.
        target_mask: Shaped like `target`, and True or 1 at the positions to keep.
        score_dtype: The dtype of the result. Counts are exact, and formulas work in float64, whatever it is.
    """

def distinct_ngrams(
    preds: Tokens,
    *,
    n_gram: int = 2,
    tokenize: str | Callable[[str], list[str]] | None = None,
    normalize: str | Callable[[str], str] | None = None,
    lowercase: bool = False,
    use_stemmer: bool = False,
    extract: str | Callable[[str], str | None] | None = None,
    tokenizer: Any = None,
    pad_token_id: int | Literal["unset"] | None = "unset",
    eos_token_id: int | Iterable[int] | Literal["unset"] | None = "unset",
    unk_token_id: int | None = None,
    ignore_token_ids: int | Iterable[int] | None = None,
    ctc: bool | None = None,
    preds_mask: Tokens | None = None,
    score_dtype: torch.dtype = torch.float32,
) -> Tensor:
    """Distinct n-grams over all n-grams of the rows, or 0 if there are none. Higher is more diverse.

    N-grams do not span rows. The unknown ID is an ordinary token here.

    >>> distinct_ngrams([["a", "b", "a", "b"], ["c", "d"]])
    tensor(0.7500)

    Args:
        preds: `(batch, length)` token IDs, or a list of rows: of IDs, of words, strings or conversations.
            One string is a batch of one, and a dict holds rows by ID.
        n_gram: The length of the n-grams.
        tokenize: None scores token IDs, or lists of words, as they are. Otherwise each row is a sentence,
            as a string or as IDs to decode, and this splits it: "13a" or another of sacreBLEU's names,
            "words", "multilingual", "unspaced", "rouge-score", "characters", or a function from a string
            to its words. "auto" is "words", with a check that it suits the data. A function that is
            given strings on both sides takes "auto" by itself.
        normalize: What runs before `tokenize`: a function from string to string, or a name.
            "no-punctuation" deletes Unicode's punctuation, as jiwer's `RemovePunctuation` does. "squad" is
            SQuAD 1.1's normalisation of answers. "answer" ignores case, articles, the punctuation of
            prose and how a number is spelt, and keeps signs and operators.
        lowercase: Whether to lowercase text first.
        use_stemmer: Whether to compare the Porter stems of words, as rouge-score does.
        extract: How the answer is found. By default it is what follows the reasoning, on both sides, without
            a lone pair of `<answer>` tags. "boxed", "answer-tag" and "####" take the last such markup after
            the reasoning: a prediction without it has no answer, and a reference needs none. A function
            gets a prediction's whole text, and gives its answer or None. References are then used whole, so
            `str` scores all the text.
        tokenizer: A Hugging Face tokenizer or processor, or a tokenizer's name or folder. Its EOS and the end
            of a chat turn end a row, and its other special IDs are dropped. With `tokenize`, it decodes IDs.
        pad_token_id: The ID of padding, which is dropped, or None if there is none. Token IDs need
            `tokenizer`, or both this and `eos_token_id`.
        eos_token_id: The ID or IDs that end a row, besides the tokenizer's, or None if there is none.
        unk_token_id: An ID that keeps its position and matches nothing.
        ignore_token_ids: More IDs to drop, whatever other role they have.
        ctc: Whether predicted IDs are CTC frames, whose repeats merge unless the pad ID parts them. By
            default the tokenizer says, or in a Trainer the model. IDs that are already collapsed need False.
        preds_mask: Shaped like `preds`, and True or 1 at the positions to keep.
        score_dtype: The dtype of the result. Counts are exact, and formulas work in float64, whatever it is.
    """

def pairwise_bleu(
    preds: Tokens,
    target: Tokens,
    *,
    n_gram: int | None = None,
    weights: Sequence[float] | None = None,
    convention: Literal["sacrebleu", "nltk"] = "sacrebleu",
    smoothing: Literal["auto", "none", "floor", "add-k", "exp", "method4"] = "auto",
    smoothing_value: float | None = None,
    effective_order: bool | None = None,
    brevity_weight: float = 1.0,
    tokenize: str | Callable[[str], list[str]] | None = None,
    normalize: str | Callable[[str], str] | None = None,
    lowercase: bool = False,
    use_stemmer: bool = False,
    extract: str | Callable[[str], str | None] | None = None,
    tokenizer: Any = None,
    pad_token_id: int | Literal["unset"] | None = "unset",
    eos_token_id: int | Iterable[int] | Literal["unset"] | None = "unset",
    unk_token_id: int | None = None,
    ignore_token_ids: int | Iterable[int] | None = None,
    ctc: bool | None = None,
    preds_mask: Tokens | None = None,
    target_mask: Tokens | None = None,
    score_dtype: torch.dtype = torch.float32,
) -> Tensor:
    """`(p, t)`: the BLEU of each of `p` predictions with each of `t` targets as its one reference.

    `(groups, p, length)` against `(groups, t, length)` pairs rows within each group, and gives
    `(groups, p, t)`.

    Args:
        preds: `(batch, length)` token IDs, or a list of rows: of IDs, of words, strings or conversations.
            One string is a batch of one, and a dict holds rows by ID.
        target: Each prediction's reference, in the forms of `preds`, or several for each:
            `(batch, references, length)`, or a list of lists of rows.
        n_gram: The highest order: 4, or the length of `weights`.
        weights: One for each order, not negative and not normalised; uniform by default.
        convention: Whose BLEU to equal. They differ on short rows and in their defaults.
        smoothing: What stands in for an order without matches. "auto" is "exp", or with NLTK "none".
        smoothing_value: The floor (0.1) or the k of add-k (1).
        effective_order: Whether to leave out the orders that a short prediction cannot have. By default
            only sacreBLEU's sentence scores do.
        brevity_weight: The exponent of the brevity penalty. Below 1, short predictions lose less.
        tokenize: None scores token IDs, or lists of words, as they are. Otherwise each row is a sentence,
            as a string or as IDs to decode, and this splits it: "13a" or another of sacreBLEU's names,
            "words", "multilingual", "unspaced", "rouge-score", "characters", or a function from a string
            to its words. "auto" is "13a", with a check that it suits the data. A function that is
            given strings on both sides takes "auto" by itself.
        normalize: What runs before `tokenize`: a function from string to string, or a name.
            "no-punctuation" deletes Unicode's punctuation, as jiwer's `RemovePunctuation` does. "squad" is
            SQuAD 1.1's normalisation of answers. "answer" ignores case, articles, the punctuation of
            prose and how a number is spelt, and keeps signs and operators.
        lowercase: Whether to lowercase text first.
        use_stemmer: Whether to compare the Porter stems of words, as rouge-score does.
        extract: How the answer is found. By default it is what follows the reasoning, on both sides, without
            a lone pair of `<answer>` tags. "boxed", "answer-tag" and "####" take the last such markup after
            the reasoning: a prediction without it has no answer, and a reference needs none. A function
            gets a prediction's whole text, and gives its answer or None. References are then used whole, so
            `str` scores all the text.
        tokenizer: A Hugging Face tokenizer or processor, or a tokenizer's name or folder. Its EOS and the end
            of a chat turn end a row, and its other special IDs are dropped. With `tokenize`, it decodes IDs.
        pad_token_id: The ID of padding, which is dropped, or None if there is none. Token IDs need
            `tokenizer`, or both this and `eos_token_id`.
        eos_token_id: The ID or IDs that end a row, besides the tokenizer's, or None if there is none.
        unk_token_id: An ID that keeps its position and matches nothing.
        ignore_token_ids: More IDs to drop, whatever other role they have.
        ctc: Whether predicted IDs are CTC frames, whose repeats merge unless the pad ID parts them. By
            default the tokenizer says, or in a Trainer the model. IDs that are already collapsed need False.
        preds_mask: Shaped like `preds`, and True or 1 at the positions to keep.
        target_mask: Shaped like `target`, and True or 1 at the positions to keep.
        score_dtype: The dtype of the result. Counts are exact, and formulas work in float64, whatever it is.
    """

def pairwise_chrf(
    preds: Tokens,
    target: Tokens,
    *,
    char_order: int = 6,
    word_order: int = 0,
    beta: float = 2.0,
    whitespace: bool = False,
    eps_smoothing: bool = False,
    tokenize: str | Callable[[str], list[str]] | None = "auto",
    normalize: str | Callable[[str], str] | None = None,
    lowercase: bool = False,
    use_stemmer: bool = False,
    extract: str | Callable[[str], str | None] | None = None,
    tokenizer: Any = None,
    pad_token_id: int | Literal["unset"] | None = "unset",
    eos_token_id: int | Iterable[int] | Literal["unset"] | None = "unset",
    unk_token_id: int | None = None,
    ignore_token_ids: int | Iterable[int] | None = None,
    ctc: bool | None = None,
    preds_mask: Tokens | None = None,
    target_mask: Tokens | None = None,
    score_dtype: torch.dtype = torch.float32,
) -> Tensor:
    """`(p, t)`: the chrF of each of `p` predictions with each of `t` targets as its one reference.

    Lists of groups, or `(groups, p, length)` against `(groups, t, length)`, pair rows within each group,
    and give `(groups, p, t)`.

    Args:
        preds: `(batch, length)` token IDs, or a list of rows: of IDs, of words, strings or conversations.
            One string is a batch of one, and a dict holds rows by ID.
        target: Each prediction's reference, in the forms of `preds`, or several for each:
            `(batch, references, length)`, or a list of lists of rows.
        char_order: The highest order of character n-grams.
        word_order: The highest order of word n-grams. 2 gives chrF++.
        beta: How many times as much recall weighs as precision.
        whitespace: Whether white space counts as characters.
        eps_smoothing: Whether to average each order's F-score, as NLTK, Moses and TorchMetrics do.
        tokenize: How the words of `word_order` are split: "chrf" or "auto" as chrF++ does, or as in any
            other metric. None takes token IDs, or lists of words, for both the characters and the words.
        normalize: What runs before `tokenize`: a function from string to string, or a name.
            "no-punctuation" deletes Unicode's punctuation, as jiwer's `RemovePunctuation` does. "squad" is
            SQuAD 1.1's normalisation of answers. "answer" ignores case, articles, the punctuation of
            prose and how a number is spelt, and keeps signs and operators.
        lowercase: Whether to lowercase text first.
        use_stemmer: Whether the words of `word_order` are compared by their Porter stems.
        extract: How the answer is found. By default it is what follows the reasoning, on both sides, without
            a lone pair of `<answer>` tags. "boxed", "answer-tag" and "####" take the last such markup after
            the reasoning: a prediction without it has no answer, and a reference needs none. A function
            gets a prediction's whole text, and gives its answer or None. References are then used whole, so
            `str` scores all the text.
        tokenizer: A Hugging Face tokenizer or processor, or a tokenizer's name or folder. Its EOS and the end
            of a chat turn end a row, and its other special IDs are dropped. With `tokenize`, it decodes IDs.
        pad_token_id: The ID of padding, which is dropped, or None if there is none. Token IDs need
            `tokenizer`, or both this and `eos_token_id`.
        eos_token_id: The ID or IDs that end a row, besides the tokenizer's, or None if there is none.
        unk_token_id: An ID that keeps its position and matches nothing.
        ignore_token_ids: More IDs to drop, whatever other role they have.
        ctc: Whether predicted IDs are CTC frames, whose repeats merge unless the pad ID parts them. By
            default the tokenizer says, or in a Trainer the model. IDs that are already collapsed need False.
        preds_mask: Shaped like `preds`, and True or 1 at the positions to keep.
        target_mask: Shaped like `target`, and True or 1 at the positions to keep.
        score_dtype: The dtype of the result. Counts are exact, and formulas work in float64, whatever it is.
    """

def pairwise_rouge(
    preds: Tokens,
    target: Tokens,
    rouge_key: str = "rougeL",
    measure: Literal["precision", "recall", "fmeasure"] = "fmeasure",
    *,
    beta: float = 1.0,
    separator_token_ids: int | Iterable[int] | None = None,
    separator_tokens: str | Iterable[str] | None = None,
    tokenize: str | Callable[[str], list[str]] | None = None,
    normalize: str | Callable[[str], str] | None = None,
    lowercase: bool = False,
    use_stemmer: bool = False,
    extract: str | Callable[[str], str | None] | None = None,
    tokenizer: Any = None,
    pad_token_id: int | Literal["unset"] | None = "unset",
    eos_token_id: int | Iterable[int] | Literal["unset"] | None = "unset",
    unk_token_id: int | None = None,
    ignore_token_ids: int | Iterable[int] | None = None,
    ctc: bool | None = None,
    preds_mask: Tokens | None = None,
    target_mask: Tokens | None = None,
    score_dtype: torch.dtype = torch.float32,
) -> Tensor:
    """`(p, t)`: the ROUGE of each of `p` predictions with each of `t` targets as its one reference.

    Lists of groups, or `(groups, p, length)` against `(groups, t, length)`, pair rows within each group,
    and give `(groups, p, t)`.

    >>> pairwise_rouge(["name a colour"], ["name a fruit", "sing"], tokenize="words")
    tensor([[0.6667, 0.0000]])

    Args:
        preds: `(batch, length)` token IDs, or a list of rows: of IDs, of words, strings or conversations.
            One string is a batch of one, and a dict holds rows by ID.
        target: Each prediction's reference, in the forms of `preds`, or several for each:
            `(batch, references, length)`, or a list of lists of rows.
        rouge_key: "rouge1" to "rouge9", or "rougeL".
        measure: The one to return.
        beta: How many times as much recall weighs as precision in the F-measure. COCO's is 1.2.
        separator_token_ids: For rougeLsum on token IDs, the IDs that end a sentence. No type scores them.
        separator_tokens: The same as text: for lists of words, or for `tokenizer` to look up. With
            `tokenize`, they replace the line break as the end of a sentence.
        tokenize: None scores token IDs, or lists of words, as they are. Otherwise each row is a sentence,
            as a string or as IDs to decode, and this splits it: "13a" or another of sacreBLEU's names,
            "words", "multilingual", "unspaced", "rouge-score", "characters", or a function from a string
            to its words. "auto" is "words", with a check that it suits the data. A function that is
            given strings on both sides takes "auto" by itself.
        normalize: What runs before `tokenize`: a function from string to string, or a name.
            "no-punctuation" deletes Unicode's punctuation, as jiwer's `RemovePunctuation` does. "squad" is
            SQuAD 1.1's normalisation of answers. "answer" ignores case, articles, the punctuation of
            prose and how a number is spelt, and keeps signs and operators.
        lowercase: Whether to lowercase text first.
        use_stemmer: Whether to compare the Porter stems of words, as rouge-score does.
        extract: How the answer is found. By default it is what follows the reasoning, on both sides, without
            a lone pair of `<answer>` tags. "boxed", "answer-tag" and "####" take the last such markup after
            the reasoning: a prediction without it has no answer, and a reference needs none. A function
            gets a prediction's whole text, and gives its answer or None. References are then used whole, so
            `str` scores all the text.
        tokenizer: A Hugging Face tokenizer or processor, or a tokenizer's name or folder. Its EOS and the end
            of a chat turn end a row, and its other special IDs are dropped. With `tokenize`, it decodes IDs.
        pad_token_id: The ID of padding, which is dropped, or None if there is none. Token IDs need
            `tokenizer`, or both this and `eos_token_id`.
        eos_token_id: The ID or IDs that end a row, besides the tokenizer's, or None if there is none.
        unk_token_id: An ID that keeps its position and matches nothing.
        ignore_token_ids: More IDs to drop, whatever other role they have.
        ctc: Whether predicted IDs are CTC frames, whose repeats merge unless the pad ID parts them. By
            default the tokenizer says, or in a Trainer the model. IDs that are already collapsed need False.
        preds_mask: Shaped like `preds`, and True or 1 at the positions to keep.
        target_mask: Shaped like `target`, and True or 1 at the positions to keep.
        score_dtype: The dtype of the result. Counts are exact, and formulas work in float64, whatever it is.
    """

def pool_bleu(
    preds: Tokens,
    references: Tokens,
    *,
    references_mask: Tokens | None = None,
    n_gram: int | None = None,
    weights: Sequence[float] | None = None,
    convention: Literal["sacrebleu", "nltk"] = "sacrebleu",
    smoothing: Literal["auto", "none", "floor", "add-k", "exp", "method4"] = "auto",
    smoothing_value: float | None = None,
    effective_order: bool | None = None,
    brevity_weight: float = 1.0,
    tokenize: str | Callable[[str], list[str]] | None = None,
    normalize: str | Callable[[str], str] | None = None,
    lowercase: bool = False,
    use_stemmer: bool = False,
    extract: str | Callable[[str], str | None] | None = None,
    tokenizer: Any = None,
    pad_token_id: int | Literal["unset"] | None = "unset",
    eos_token_id: int | Iterable[int] | Literal["unset"] | None = "unset",
    unk_token_id: int | None = None,
    ignore_token_ids: int | Iterable[int] | None = None,
    ctc: bool | None = None,
    preds_mask: Tokens | None = None,
    score_dtype: torch.dtype = torch.float32,
) -> Tensor:
    """The BLEU of each row against all of `references`, `(batch,)`.

    This indexes the pool on every call. `TensorPoolBLEU` does so once.

    Args:
        preds: `(batch, length)` token IDs, or a list of rows: of IDs, of words, strings or conversations.
            One string is a batch of one, and a dict holds rows by ID.
        references: The pool, `(rows, length)`, in the forms of `preds`.
        references_mask: Shaped like `references`, and True or 1 at the positions to keep.
        n_gram: The highest order: 4, or the length of `weights`.
        weights: One for each order, not negative and not normalised; uniform by default.
        convention: Whose BLEU to equal. They differ on short rows and in their defaults.
        smoothing: What stands in for an order without matches. "auto" is "exp", or with NLTK "none".
        smoothing_value: The floor (0.1) or the k of add-k (1).
        effective_order: Whether to leave out the orders that a short prediction cannot have. By default
            only sacreBLEU's sentence scores do.
        brevity_weight: The exponent of the brevity penalty. Below 1, short predictions lose less.
        tokenize: None scores token IDs, or lists of words, as they are. Otherwise each row is a sentence,
            as a string or as IDs to decode, and this splits it: "13a" or another of sacreBLEU's names,
            "words", "multilingual", "unspaced", "rouge-score", "characters", or a function from a string
            to its words. "auto" is "13a", with a check that it suits the data. A function that is
            given strings on both sides takes "auto" by itself.
        normalize: What runs before `tokenize`: a function from string to string, or a name.
            "no-punctuation" deletes Unicode's punctuation, as jiwer's `RemovePunctuation` does. "squad" is
            SQuAD 1.1's normalisation of answers. "answer" ignores case, articles, the punctuation of
            prose and how a number is spelt, and keeps signs and operators.
        lowercase: Whether to lowercase text first.
        use_stemmer: Whether to compare the Porter stems of words, as rouge-score does.
        extract: How the answer is found. By default it is what follows the reasoning, on both sides, without
            a lone pair of `<answer>` tags. "boxed", "answer-tag" and "####" take the last such markup after
            the reasoning: a prediction without it has no answer, and a reference needs none. A function
            gets a prediction's whole text, and gives its answer or None. References are then used whole, so
            `str` scores all the text.
        tokenizer: A Hugging Face tokenizer or processor, or a tokenizer's name or folder. Its EOS and the end
            of a chat turn end a row, and its other special IDs are dropped. With `tokenize`, it decodes IDs.
        pad_token_id: The ID of padding, which is dropped, or None if there is none. Token IDs need
            `tokenizer`, or both this and `eos_token_id`.
        eos_token_id: The ID or IDs that end a row, besides the tokenizer's, or None if there is none.
        unk_token_id: An ID that keeps its position and matches nothing.
        ignore_token_ids: More IDs to drop, whatever other role they have.
        ctc: Whether predicted IDs are CTC frames, whose repeats merge unless the pad ID parts them. By
            default the tokenizer says, or in a Trainer the model. IDs that are already collapsed need False.
        preds_mask: Shaped like `preds`, and True or 1 at the positions to keep.
        score_dtype: The dtype of the result. Counts are exact, and formulas work in float64, whatever it is.
    """

def self_bleu(
    preds: Tokens,
    *,
    n_gram: int | None = None,
    weights: Sequence[float] | None = None,
    convention: Literal["sacrebleu", "nltk"] = "sacrebleu",
    smoothing: Literal["auto", "none", "floor", "add-k", "exp", "method4"] = "auto",
    smoothing_value: float | None = None,
    effective_order: bool | None = None,
    brevity_weight: float = 1.0,
    tokenize: str | Callable[[str], list[str]] | None = None,
    normalize: str | Callable[[str], str] | None = None,
    lowercase: bool = False,
    use_stemmer: bool = False,
    extract: str | Callable[[str], str | None] | None = None,
    tokenizer: Any = None,
    pad_token_id: int | Literal["unset"] | None = "unset",
    eos_token_id: int | Iterable[int] | Literal["unset"] | None = "unset",
    unk_token_id: int | None = None,
    ignore_token_ids: int | Iterable[int] | None = None,
    ctc: bool | None = None,
    preds_mask: Tokens | None = None,
    score_dtype: torch.dtype = torch.float32,
) -> Tensor:
    """The BLEU of each row with all the others as its references. Lower is more diverse.

    `(batch, length)` gives `(batch,)`. `(groups, k, length)` scores within each group, and gives
    `(groups, k)`. The unknown ID is an ordinary token here.

    >>> self_bleu([["a", "b"], ["a", "b"], ["c", "d"]])
    tensor([1., 1., 0.])

    Args:
        preds: `(batch, length)` token IDs, or a list of rows: of IDs, of words, strings or conversations.
            One string is a batch of one, and a dict holds rows by ID.
        n_gram: The highest order: 4, or the length of `weights`.
        weights: One for each order, not negative and not normalised; uniform by default.
        convention: Whose BLEU to equal. They differ on short rows and in their defaults.
        smoothing: What stands in for an order without matches. "auto" is "exp", or with NLTK "none".
        smoothing_value: The floor (0.1) or the k of add-k (1).
        effective_order: Whether to leave out the orders that a short prediction cannot have. By default
            only sacreBLEU's sentence scores do.
        brevity_weight: The exponent of the brevity penalty. Below 1, short predictions lose less.
        tokenize: None scores token IDs, or lists of words, as they are. Otherwise each row is a sentence,
            as a string or as IDs to decode, and this splits it: "13a" or another of sacreBLEU's names,
            "words", "multilingual", "unspaced", "rouge-score", "characters", or a function from a string
            to its words. "auto" is "13a", with a check that it suits the data. A function that is
            given strings on both sides takes "auto" by itself.
        normalize: What runs before `tokenize`: a function from string to string, or a name.
            "no-punctuation" deletes Unicode's punctuation, as jiwer's `RemovePunctuation` does. "squad" is
            SQuAD 1.1's normalisation of answers. "answer" ignores case, articles, the punctuation of
            prose and how a number is spelt, and keeps signs and operators.
        lowercase: Whether to lowercase text first.
        use_stemmer: Whether to compare the Porter stems of words, as rouge-score does.
        extract: How the answer is found. By default it is what follows the reasoning, on both sides, without
            a lone pair of `<answer>` tags. "boxed", "answer-tag" and "####" take the last such markup after
            the reasoning: a prediction without it has no answer, and a reference needs none. A function
            gets a prediction's whole text, and gives its answer or None. References are then used whole, so
            `str` scores all the text.
        tokenizer: A Hugging Face tokenizer or processor, or a tokenizer's name or folder. Its EOS and the end
            of a chat turn end a row, and its other special IDs are dropped. With `tokenize`, it decodes IDs.
        pad_token_id: The ID of padding, which is dropped, or None if there is none. Token IDs need
            `tokenizer`, or both this and `eos_token_id`.
        eos_token_id: The ID or IDs that end a row, besides the tokenizer's, or None if there is none.
        unk_token_id: An ID that keeps its position and matches nothing.
        ignore_token_ids: More IDs to drop, whatever other role they have.
        ctc: Whether predicted IDs are CTC frames, whose repeats merge unless the pad ID parts them. By
            default the tokenizer says, or in a Trainer the model. IDs that are already collapsed need False.
        preds_mask: Shaped like `preds`, and True or 1 at the positions to keep.
        score_dtype: The dtype of the result. Counts are exact, and formulas work in float64, whatever it is.
    """

def sentence_bleu(
    preds: Tokens,
    target: Tokens,
    *,
    n_gram: int | None = None,
    weights: Sequence[float] | None = None,
    convention: Literal["sacrebleu", "nltk"] = "sacrebleu",
    smoothing: Literal["auto", "none", "floor", "add-k", "exp", "method4"] = "auto",
    smoothing_value: float | None = None,
    effective_order: bool | None = None,
    brevity_weight: float = 1.0,
    tokenize: str | Callable[[str], list[str]] | None = None,
    normalize: str | Callable[[str], str] | None = None,
    lowercase: bool = False,
    use_stemmer: bool = False,
    extract: str | Callable[[str], str | None] | None = None,
    tokenizer: Any = None,
    pad_token_id: int | Literal["unset"] | None = "unset",
    eos_token_id: int | Iterable[int] | Literal["unset"] | None = "unset",
    unk_token_id: int | None = None,
    ignore_token_ids: int | Iterable[int] | None = None,
    ctc: bool | None = None,
    preds_mask: Tokens | None = None,
    target_mask: Tokens | None = None,
    score_dtype: torch.dtype = torch.float32,
) -> Tensor:
    """The BLEU of each row, `(batch,)`, on the device of `preds`.

    >>> sentence_bleu([[5, 6, 7, 1, 0]], [[5, 6, 7, 1]], pad_token_id=0, eos_token_id=1)
    tensor([1.])

    Args:
        preds: `(batch, length)` token IDs, or a list of rows: of IDs, of words, strings or conversations.
            One string is a batch of one, and a dict holds rows by ID.
        target: Each prediction's reference, in the forms of `preds`, or several for each:
            `(batch, references, length)`, or a list of lists of rows.
        n_gram: The highest order: 4, or the length of `weights`.
        weights: One for each order, not negative and not normalised; uniform by default.
        convention: Whose BLEU to equal. They differ on short rows and in their defaults.
        smoothing: What stands in for an order without matches. "auto" is "exp", or with NLTK "none".
        smoothing_value: The floor (0.1) or the k of add-k (1).
        effective_order: Whether to leave out the orders that a short prediction cannot have. By default
            only sacreBLEU's sentence scores do.
        brevity_weight: The exponent of the brevity penalty. Below 1, short predictions lose less.
        tokenize: None scores token IDs, or lists of words, as they are. Otherwise each row is a sentence,
            as a string or as IDs to decode, and this splits it: "13a" or another of sacreBLEU's names,
            "words", "multilingual", "unspaced", "rouge-score", "characters", or a function from a string
            to its words. "auto" is "13a", with a check that it suits the data. A function that is
            given strings on both sides takes "auto" by itself.
        normalize: What runs before `tokenize`: a function from string to string, or a name.
            "no-punctuation" deletes Unicode's punctuation, as jiwer's `RemovePunctuation` does. "squad" is
            SQuAD 1.1's normalisation of answers. "answer" ignores case, articles, the punctuation of
            prose and how a number is spelt, and keeps signs and operators.
        lowercase: Whether to lowercase text first.
        use_stemmer: Whether to compare the Porter stems of words, as rouge-score does.
        extract: How the answer is found. By default it is what follows the reasoning, on both sides, without
            a lone pair of `<answer>` tags. "boxed", "answer-tag" and "####" take the last such markup after
            the reasoning: a prediction without it has no answer, and a reference needs none. A function
            gets a prediction's whole text, and gives its answer or None. References are then used whole, so
            `str` scores all the text.
        tokenizer: A Hugging Face tokenizer or processor, or a tokenizer's name or folder. Its EOS and the end
            of a chat turn end a row, and its other special IDs are dropped. With `tokenize`, it decodes IDs.
        pad_token_id: The ID of padding, which is dropped, or None if there is none. Token IDs need
            `tokenizer`, or both this and `eos_token_id`.
        eos_token_id: The ID or IDs that end a row, besides the tokenizer's, or None if there is none.
        unk_token_id: An ID that keeps its position and matches nothing.
        ignore_token_ids: More IDs to drop, whatever other role they have.
        ctc: Whether predicted IDs are CTC frames, whose repeats merge unless the pad ID parts them. By
            default the tokenizer says, or in a Trainer the model. IDs that are already collapsed need False.
        preds_mask: Shaped like `preds`, and True or 1 at the positions to keep.
        target_mask: Shaped like `target`, and True or 1 at the positions to keep.
        score_dtype: The dtype of the result. Counts are exact, and formulas work in float64, whatever it is.
    """

def sentence_chrf(
    preds: Tokens,
    target: Tokens,
    *,
    char_order: int = 6,
    word_order: int = 0,
    beta: float = 2.0,
    whitespace: bool = False,
    eps_smoothing: bool = False,
    tokenize: str | Callable[[str], list[str]] | None = "auto",
    normalize: str | Callable[[str], str] | None = None,
    lowercase: bool = False,
    use_stemmer: bool = False,
    extract: str | Callable[[str], str | None] | None = None,
    tokenizer: Any = None,
    pad_token_id: int | Literal["unset"] | None = "unset",
    eos_token_id: int | Iterable[int] | Literal["unset"] | None = "unset",
    unk_token_id: int | None = None,
    ignore_token_ids: int | Iterable[int] | None = None,
    ctc: bool | None = None,
    preds_mask: Tokens | None = None,
    target_mask: Tokens | None = None,
    score_dtype: torch.dtype = torch.float32,
) -> Tensor:
    """The chrF of each row, `(batch,)`, from strings or from token IDs that `tokenizer` decodes.

    >>> sentence_chrf(["the cat"], ["the cats"])
    tensor([0.7757])

    Args:
        preds: `(batch, length)` token IDs, or a list of rows: of IDs, of words, strings or conversations.
            One string is a batch of one, and a dict holds rows by ID.
        target: Each prediction's reference, in the forms of `preds`, or several for each:
            `(batch, references, length)`, or a list of lists of rows.
        char_order: The highest order of character n-grams.
        word_order: The highest order of word n-grams. 2 gives chrF++.
        beta: How many times as much recall weighs as precision.
        whitespace: Whether white space counts as characters.
        eps_smoothing: Whether to average each order's F-score, as NLTK, Moses and TorchMetrics do.
        tokenize: How the words of `word_order` are split: "chrf" or "auto" as chrF++ does, or as in any
            other metric. None takes token IDs, or lists of words, for both the characters and the words.
        normalize: What runs before `tokenize`: a function from string to string, or a name.
            "no-punctuation" deletes Unicode's punctuation, as jiwer's `RemovePunctuation` does. "squad" is
            SQuAD 1.1's normalisation of answers. "answer" ignores case, articles, the punctuation of
            prose and how a number is spelt, and keeps signs and operators.
        lowercase: Whether to lowercase text first.
        use_stemmer: Whether the words of `word_order` are compared by their Porter stems.
        extract: How the answer is found. By default it is what follows the reasoning, on both sides, without
            a lone pair of `<answer>` tags. "boxed", "answer-tag" and "####" take the last such markup after
            the reasoning: a prediction without it has no answer, and a reference needs none. A function
            gets a prediction's whole text, and gives its answer or None. References are then used whole, so
            `str` scores all the text.
        tokenizer: A Hugging Face tokenizer or processor, or a tokenizer's name or folder. Its EOS and the end
            of a chat turn end a row, and its other special IDs are dropped. With `tokenize`, it decodes IDs.
        pad_token_id: The ID of padding, which is dropped, or None if there is none. Token IDs need
            `tokenizer`, or both this and `eos_token_id`.
        eos_token_id: The ID or IDs that end a row, besides the tokenizer's, or None if there is none.
        unk_token_id: An ID that keeps its position and matches nothing.
        ignore_token_ids: More IDs to drop, whatever other role they have.
        ctc: Whether predicted IDs are CTC frames, whose repeats merge unless the pad ID parts them. By
            default the tokenizer says, or in a Trainer the model. IDs that are already collapsed need False.
        preds_mask: Shaped like `preds`, and True or 1 at the positions to keep.
        target_mask: Shaped like `target`, and True or 1 at the positions to keep.
        score_dtype: The dtype of the result. Counts are exact, and formulas work in float64, whatever it is.
    """

def sentence_cider(
    preds: Tokens,
    target: Tokens,
    corpus: Tokens,
    *,
    tokenize: str | Callable[[str], list[str]] | None = None,
    normalize: str | Callable[[str], str] | None = None,
    lowercase: bool = False,
    use_stemmer: bool = False,
    extract: str | Callable[[str], str | None] | None = None,
    tokenizer: Any = None,
    pad_token_id: int | Literal["unset"] | None = "unset",
    eos_token_id: int | Iterable[int] | Literal["unset"] | None = "unset",
    unk_token_id: int | None = None,
    ignore_token_ids: int | Iterable[int] | None = None,
    ctc: bool | None = None,
    preds_mask: Tokens | None = None,
    target_mask: Tokens | None = None,
    score_dtype: torch.dtype = torch.float32,
) -> Tensor:
    """The CIDEr-D of each row, `(batch,)`. This indexes `corpus` on every call; the classes do so once.

    Args:
        preds: `(batch, length)` token IDs, or a list of rows: of IDs, of words, strings or conversations.
            One string is a batch of one, and a dict holds rows by ID.
        target: Each prediction's reference, in the forms of `preds`, or several for each:
            `(batch, references, length)`, or a list of lists of rows.
        corpus: The references of every image in the data set, in any form that `target` takes, or a dict of
            them. Its document frequencies weigh the n-grams, so it is never just the batch.
        tokenize: None scores token IDs, or lists of words, as they are. Otherwise each row is a sentence,
            as a string or as IDs to decode, and this splits it: "13a" or another of sacreBLEU's names,
            "words", "multilingual", "unspaced", "rouge-score", "characters", or a function from a string
            to its words. "auto" is "words", with a check that it suits the data. A function that is
            given strings on both sides takes "auto" by itself.
        normalize: What runs before `tokenize`: a function from string to string, or a name.
            "no-punctuation" deletes Unicode's punctuation, as jiwer's `RemovePunctuation` does. "squad" is
            SQuAD 1.1's normalisation of answers. "answer" ignores case, articles, the punctuation of
            prose and how a number is spelt, and keeps signs and operators.
        lowercase: Whether to lowercase text first.
        use_stemmer: Whether to compare the Porter stems of words, as rouge-score does.
        extract: How the answer is found. By default it is what follows the reasoning, on both sides, without
            a lone pair of `<answer>` tags. "boxed", "answer-tag" and "####" take the last such markup after
            the reasoning: a prediction without it has no answer, and a reference needs none. A function
            gets a prediction's whole text, and gives its answer or None. References are then used whole, so
            `str` scores all the text.
        tokenizer: A Hugging Face tokenizer or processor, or a tokenizer's name or folder. Its EOS and the end
            of a chat turn end a row, and its other special IDs are dropped. With `tokenize`, it decodes IDs.
        pad_token_id: The ID of padding, which is dropped, or None if there is none. Token IDs need
            `tokenizer`, or both this and `eos_token_id`.
        eos_token_id: The ID or IDs that end a row, besides the tokenizer's, or None if there is none.
        unk_token_id: An ID that keeps its position and matches nothing.
        ignore_token_ids: More IDs to drop, whatever other role they have.
        ctc: Whether predicted IDs are CTC frames, whose repeats merge unless the pad ID parts them. By
            default the tokenizer says, or in a Trainer the model. IDs that are already collapsed need False.
        preds_mask: Shaped like `preds`, and True or 1 at the positions to keep.
        target_mask: Shaped like `target`, and True or 1 at the positions to keep.
        score_dtype: The dtype of the result. Counts are exact, and formulas work in float64, whatever it is.
    """

def sentence_error_rate(
    preds: Tokens,
    target: Tokens,
    *,
    measure: Literal["error_rate", "substitutions", "deletions", "insertions", "mer", "wil"] = "error_rate",
    tokenize: str | Callable[[str], list[str]] | None = None,
    normalize: str | Callable[[str], str] | None = None,
    lowercase: bool = False,
    use_stemmer: bool = False,
    extract: str | Callable[[str], str | None] | None = None,
    tokenizer: Any = None,
    pad_token_id: int | Literal["unset"] | None = "unset",
    eos_token_id: int | Iterable[int] | Literal["unset"] | None = "unset",
    unk_token_id: int | None = None,
    ignore_token_ids: int | Iterable[int] | None = None,
    ctc: bool | None = None,
    preds_mask: Tokens | None = None,
    target_mask: Tokens | None = None,
    score_dtype: torch.dtype = torch.float32,
) -> Tensor:
    """Each row's insertions, deletions and substitutions over its reference's length. It can exceed 1.

    >>> sentence_error_rate(["close a window"], ["close the window"], tokenize="none")
    tensor([0.3333])

    Args:
        preds: `(batch, length)` token IDs, or a list of rows: of IDs, of words, strings or conversations.
            One string is a batch of one, and a dict holds rows by ID.
        target: Each prediction's reference, in the forms of `preds`, or several for each:
            `(batch, references, length)`, or a list of lists of rows.
        measure: "error_rate"; its parts "substitutions", "deletions" and "insertions", each over the
            reference's length; the match error rate, "mer"; or the word information lost, "wil". All but
            the first need RapidFuzz. Of several references, each takes the one with the lowest error rate.
        tokenize: None scores token IDs, or lists of words, as they are. Otherwise each row is a sentence,
            as a string or as IDs to decode, and this splits it: "13a" or another of sacreBLEU's names,
            "words", "multilingual", "unspaced", "rouge-score", "characters", or a function from a string
            to its words. "auto" is "none", with a check that it suits the data. A function that is
            given strings on both sides takes "auto" by itself.
        normalize: What runs before `tokenize`: a function from string to string, or a name.
            "no-punctuation" deletes Unicode's punctuation, as jiwer's `RemovePunctuation` does. "squad" is
            SQuAD 1.1's normalisation of answers. "answer" ignores case, articles, the punctuation of
            prose and how a number is spelt, and keeps signs and operators.
        lowercase: Whether to lowercase text first.
        use_stemmer: Whether to compare the Porter stems of words, as rouge-score does.
        extract: How the answer is found. By default it is what follows the reasoning, on both sides, without
            a lone pair of `<answer>` tags. "boxed", "answer-tag" and "####" take the last such markup after
            the reasoning: a prediction without it has no answer, and a reference needs none. A function
            gets a prediction's whole text, and gives its answer or None. References are then used whole, so
            `str` scores all the text.
        tokenizer: A Hugging Face tokenizer or processor, or a tokenizer's name or folder. Its EOS and the end
            of a chat turn end a row, and its other special IDs are dropped. With `tokenize`, it decodes IDs.
        pad_token_id: The ID of padding, which is dropped, or None if there is none. Token IDs need
            `tokenizer`, or both this and `eos_token_id`.
        eos_token_id: The ID or IDs that end a row, besides the tokenizer's, or None if there is none.
        unk_token_id: An ID that keeps its position and matches nothing.
        ignore_token_ids: More IDs to drop, whatever other role they have.
        ctc: Whether predicted IDs are CTC frames, whose repeats merge unless the pad ID parts them. By
            default the tokenizer says, or in a Trainer the model. IDs that are already collapsed need False.
        preds_mask: Shaped like `preds`, and True or 1 at the positions to keep.
        target_mask: Shaped like `target`, and True or 1 at the positions to keep.
        score_dtype: The dtype of the result. Counts are exact, and formulas work in float64, whatever it is.
    """

def sentence_exact_match(
    preds: Tokens,
    target: Tokens,
    *,
    tokenize: str | Callable[[str], list[str]] | None = "unspaced",
    normalize: str | Callable[[str], str] | None = "answer",
    lowercase: bool = False,
    use_stemmer: bool = False,
    extract: str | Callable[[str], str | None] | None = None,
    tokenizer: Any = None,
    pad_token_id: int | Literal["unset"] | None = "unset",
    eos_token_id: int | Iterable[int] | Literal["unset"] | None = "unset",
    unk_token_id: int | None = None,
    ignore_token_ids: int | Iterable[int] | None = None,
    ctc: bool | None = None,
    preds_mask: Tokens | None = None,
    target_mask: Tokens | None = None,
    score_dtype: torch.dtype = torch.float32,
) -> Tensor:
    """The exact match of each answer: 1 if it equals one of its references once normalised.

    >>> sentence_exact_match(["The U.S. Navy", "in 1,000 days"], [["US Navy", "Navy"], ["1000 days"]])
    tensor([1., 0.])

    Args:
        preds: `(batch, length)` token IDs, or a list of rows: of IDs, of words, strings or conversations.
            One string is a batch of one, and a dict holds rows by ID.
        target: Each prediction's reference, in the forms of `preds`, or several for each:
            `(batch, references, length)`, or a list of lists of rows.
        tokenize: None scores token IDs, or lists of words, as they are. Otherwise each row is a sentence,
            as a string or as IDs to decode, and this splits it: "13a" or another of sacreBLEU's names,
            "words", "multilingual", "unspaced", "rouge-score", "characters", or a function from a string
            to its words. "auto" is "unspaced", with a check that it suits the data. A function that is
            given strings on both sides takes "auto" by itself.
        normalize: What runs before `tokenize`: a function from string to string, or a name.
            "no-punctuation" deletes Unicode's punctuation, as jiwer's `RemovePunctuation` does. "squad" is
            SQuAD 1.1's normalisation of answers. "answer" ignores case, articles, the punctuation of
            prose and how a number is spelt, and keeps signs and operators.
        lowercase: Whether to lowercase text first.
        use_stemmer: Whether to compare the Porter stems of words, as rouge-score does.
        extract: How the answer is found. By default it is what follows the reasoning, on both sides, without
            a lone pair of `<answer>` tags. "boxed", "answer-tag" and "####" take the last such markup after
            the reasoning: a prediction without it has no answer, and a reference needs none. A function
            gets a prediction's whole text, and gives its answer or None. References are then used whole, so
            `str` scores all the text.
        tokenizer: A Hugging Face tokenizer or processor, or a tokenizer's name or folder. Its EOS and the end
            of a chat turn end a row, and its other special IDs are dropped. With `tokenize`, it decodes IDs.
        pad_token_id: The ID of padding, which is dropped, or None if there is none. Token IDs need
            `tokenizer`, or both this and `eos_token_id`.
        eos_token_id: The ID or IDs that end a row, besides the tokenizer's, or None if there is none.
        unk_token_id: An ID that keeps its position and matches nothing.
        ignore_token_ids: More IDs to drop, whatever other role they have.
        ctc: Whether predicted IDs are CTC frames, whose repeats merge unless the pad ID parts them. By
            default the tokenizer says, or in a Trainer the model. IDs that are already collapsed need False.
        preds_mask: Shaped like `preds`, and True or 1 at the positions to keep.
        target_mask: Shaped like `target`, and True or 1 at the positions to keep.
        score_dtype: The dtype of the result. Counts are exact, and formulas work in float64, whatever it is.
    """

def sentence_f1(
    preds: Tokens,
    target: Tokens,
    *,
    tokenize: str | Callable[[str], list[str]] | None = "unspaced",
    normalize: str | Callable[[str], str] | None = "answer",
    lowercase: bool = False,
    use_stemmer: bool = False,
    extract: str | Callable[[str], str | None] | None = None,
    tokenizer: Any = None,
    pad_token_id: int | Literal["unset"] | None = "unset",
    eos_token_id: int | Iterable[int] | Literal["unset"] | None = "unset",
    unk_token_id: int | None = None,
    ignore_token_ids: int | Iterable[int] | None = None,
    ctc: bool | None = None,
    preds_mask: Tokens | None = None,
    target_mask: Tokens | None = None,
    score_dtype: torch.dtype = torch.float32,
) -> Tensor:
    """The F1 of each answer: over the words that it shares with its best reference, once normalised.

    >>> sentence_f1(["in 1,000 days"], ["1000 days"])
    tensor([0.8000])

    Args:
        preds: `(batch, length)` token IDs, or a list of rows: of IDs, of words, strings or conversations.
            One string is a batch of one, and a dict holds rows by ID.
        target: Each prediction's reference, in the forms of `preds`, or several for each:
            `(batch, references, length)`, or a list of lists of rows.
        tokenize: None scores token IDs, or lists of words, as they are. Otherwise each row is a sentence,
            as a string or as IDs to decode, and this splits it: "13a" or another of sacreBLEU's names,
            "words", "multilingual", "unspaced", "rouge-score", "characters", or a function from a string
            to its words. "auto" is "unspaced", with a check that it suits the data. A function that is
            given strings on both sides takes "auto" by itself.
        normalize: What runs before `tokenize`: a function from string to string, or a name.
            "no-punctuation" deletes Unicode's punctuation, as jiwer's `RemovePunctuation` does. "squad" is
            SQuAD 1.1's normalisation of answers. "answer" ignores case, articles, the punctuation of
            prose and how a number is spelt, and keeps signs and operators.
        lowercase: Whether to lowercase text first.
        use_stemmer: Whether to compare the Porter stems of words, as rouge-score does.
        extract: How the answer is found. By default it is what follows the reasoning, on both sides, without
            a lone pair of `<answer>` tags. "boxed", "answer-tag" and "####" take the last such markup after
            the reasoning: a prediction without it has no answer, and a reference needs none. A function
            gets a prediction's whole text, and gives its answer or None. References are then used whole, so
            `str` scores all the text.
        tokenizer: A Hugging Face tokenizer or processor, or a tokenizer's name or folder. Its EOS and the end
            of a chat turn end a row, and its other special IDs are dropped. With `tokenize`, it decodes IDs.
        pad_token_id: The ID of padding, which is dropped, or None if there is none. Token IDs need
            `tokenizer`, or both this and `eos_token_id`.
        eos_token_id: The ID or IDs that end a row, besides the tokenizer's, or None if there is none.
        unk_token_id: An ID that keeps its position and matches nothing.
        ignore_token_ids: More IDs to drop, whatever other role they have.
        ctc: Whether predicted IDs are CTC frames, whose repeats merge unless the pad ID parts them. By
            default the tokenizer says, or in a Trainer the model. IDs that are already collapsed need False.
        preds_mask: Shaped like `preds`, and True or 1 at the positions to keep.
        target_mask: Shaped like `target`, and True or 1 at the positions to keep.
        score_dtype: The dtype of the result. Counts are exact, and formulas work in float64, whatever it is.
    """

def sentence_gleu(
    preds: Tokens,
    target: Tokens,
    *,
    min_len: int = 1,
    max_len: int = 4,
    tokenize: str | Callable[[str], list[str]] | None = None,
    normalize: str | Callable[[str], str] | None = None,
    lowercase: bool = False,
    use_stemmer: bool = False,
    extract: str | Callable[[str], str | None] | None = None,
    tokenizer: Any = None,
    pad_token_id: int | Literal["unset"] | None = "unset",
    eos_token_id: int | Iterable[int] | Literal["unset"] | None = "unset",
    unk_token_id: int | None = None,
    ignore_token_ids: int | Iterable[int] | None = None,
    ctc: bool | None = None,
    preds_mask: Tokens | None = None,
    target_mask: Tokens | None = None,
    score_dtype: torch.dtype = torch.float32,
) -> Tensor:
    """The score of each row, `(batch,)`.

    NLTK's GLEU: the lower of precision and recall over all n-grams together.

    Args:
        preds: `(batch, length)` token IDs, or a list of rows: of IDs, of words, strings or conversations.
            One string is a batch of one, and a dict holds rows by ID.
        target: Each prediction's reference, in the forms of `preds`, or several for each:
            `(batch, references, length)`, or a list of lists of rows.
        min_len: The lowest order.
        max_len: The highest order.
        tokenize: None scores token IDs, or lists of words, as they are. Otherwise each row is a sentence,
            as a string or as IDs to decode, and this splits it: "13a" or another of sacreBLEU's names,
            "words", "multilingual", "unspaced", "rouge-score", "characters", or a function from a string
            to its words. "auto" is "multilingual", with a check that it suits the data. A function that is
            given strings on both sides takes "auto" by itself.
        normalize: What runs before `tokenize`: a function from string to string, or a name.
            "no-punctuation" deletes Unicode's punctuation, as jiwer's `RemovePunctuation` does. "squad" is
            SQuAD 1.1's normalisation of answers. "answer" ignores case, articles, the punctuation of
            prose and how a number is spelt, and keeps signs and operators.
        lowercase: Whether to lowercase text first.
        use_stemmer: Whether to compare the Porter stems of words, as rouge-score does.
        extract: How the answer is found. By default it is what follows the reasoning, on both sides, without
            a lone pair of `<answer>` tags. "boxed", "answer-tag" and "####" take the last such markup after
            the reasoning: a prediction without it has no answer, and a reference needs none. A function
            gets a prediction's whole text, and gives its answer or None. References are then used whole, so
            `str` scores all the text.
        tokenizer: A Hugging Face tokenizer or processor, or a tokenizer's name or folder. Its EOS and the end
            of a chat turn end a row, and its other special IDs are dropped. With `tokenize`, it decodes IDs.
        pad_token_id: The ID of padding, which is dropped, or None if there is none. Token IDs need
            `tokenizer`, or both this and `eos_token_id`.
        eos_token_id: The ID or IDs that end a row, besides the tokenizer's, or None if there is none.
        unk_token_id: An ID that keeps its position and matches nothing.
        ignore_token_ids: More IDs to drop, whatever other role they have.
        ctc: Whether predicted IDs are CTC frames, whose repeats merge unless the pad ID parts them. By
            default the tokenizer says, or in a Trainer the model. IDs that are already collapsed need False.
        preds_mask: Shaped like `preds`, and True or 1 at the positions to keep.
        target_mask: Shaped like `target`, and True or 1 at the positions to keep.
        score_dtype: The dtype of the result. Counts are exact, and formulas work in float64, whatever it is.
    """

def sentence_meteor(
    preds: Tokens,
    target: Tokens,
    wordnet: Any = None,
    *,
    alpha: float = 0.9,
    beta: float = 3.0,
    gamma: float = 0.5,
    use_stemmer: bool = False,
    stem_table: Tokens | None = None,
    tokenize: str | Callable[[str], list[str]] | None = None,
    normalize: str | Callable[[str], str] | None = None,
    lowercase: bool = False,
    extract: str | Callable[[str], str | None] | None = None,
    tokenizer: Any = None,
    pad_token_id: int | Literal["unset"] | None = "unset",
    eos_token_id: int | Iterable[int] | Literal["unset"] | None = "unset",
    unk_token_id: int | None = None,
    ignore_token_ids: int | Iterable[int] | None = None,
    ctc: bool | None = None,
    preds_mask: Tokens | None = None,
    target_mask: Tokens | None = None,
    score_dtype: torch.dtype = torch.float32,
) -> Tensor:
    """The METEOR of each row, `(batch,)`.

    >>> sentence_meteor([["the", "cat"]], [["the", "cat"]])
    tensor([0.9375])

    Args:
        preds: `(batch, length)` token IDs, or a list of rows: of IDs, of words, strings or conversations.
            One string is a batch of one, and a dict holds rows by ID.
        target: Each prediction's reference, in the forms of `preds`, or several for each:
            `(batch, references, length)`, or a list of lists of rows.
        wordnet: An NLTK WordNet reader, such as `nltk.corpus.wordnet`, by which words then pair as synonyms.
        alpha: The weight of recall against precision.
        beta: The exponent of the penalty for scattered matches.
        gamma: The weight of that penalty.
        use_stemmer: Whether words that are left unpaired then pair by their Porter stems.
        stem_table: The stem stage for token IDs: the stem ID of each, as `build_stem_table` makes it. A
            negative entry is no stem.
        tokenize: None scores token IDs, or lists of words, as they are. Otherwise each row is a sentence,
            as a string or as IDs to decode, and this splits it: "13a" or another of sacreBLEU's names,
            "words", "multilingual", "unspaced", "rouge-score", "characters", or a function from a string
            to its words. "auto" is "words", with a check that it suits the data. A function that is
            given strings on both sides takes "auto" by itself.
        normalize: What runs before `tokenize`: a function from string to string, or a name.
            "no-punctuation" deletes Unicode's punctuation, as jiwer's `RemovePunctuation` does. "squad" is
            SQuAD 1.1's normalisation of answers. "answer" ignores case, articles, the punctuation of
            prose and how a number is spelt, and keeps signs and operators.
        lowercase: Whether to lowercase text first.
        extract: How the answer is found. By default it is what follows the reasoning, on both sides, without
            a lone pair of `<answer>` tags. "boxed", "answer-tag" and "####" take the last such markup after
            the reasoning: a prediction without it has no answer, and a reference needs none. A function
            gets a prediction's whole text, and gives its answer or None. References are then used whole, so
            `str` scores all the text.
        tokenizer: A Hugging Face tokenizer or processor, or a tokenizer's name or folder. Its EOS and the end
            of a chat turn end a row, and its other special IDs are dropped. With `tokenize`, it decodes IDs.
        pad_token_id: The ID of padding, which is dropped, or None if there is none. Token IDs need
            `tokenizer`, or both this and `eos_token_id`.
        eos_token_id: The ID or IDs that end a row, besides the tokenizer's, or None if there is none.
        unk_token_id: An ID that keeps its position and matches nothing.
        ignore_token_ids: More IDs to drop, whatever other role they have.
        ctc: Whether predicted IDs are CTC frames, whose repeats merge unless the pad ID parts them. By
            default the tokenizer says, or in a Trainer the model. IDs that are already collapsed need False.
        preds_mask: Shaped like `preds`, and True or 1 at the positions to keep.
        target_mask: Shaped like `target`, and True or 1 at the positions to keep.
        score_dtype: The dtype of the result. Counts are exact, and formulas work in float64, whatever it is.
    """

def sentence_rouge(
    preds: Tokens,
    target: Tokens,
    rouge_key: str = "rougeL",
    *,
    accumulate: Literal["best", "avg", "max"] = "best",
    beta: float = 1.0,
    separator_token_ids: int | Iterable[int] | None = None,
    separator_tokens: str | Iterable[str] | None = None,
    split_sentences: Callable[[str], list[str]] | None = None,
    tokenize: str | Callable[[str], list[str]] | None = None,
    normalize: str | Callable[[str], str] | None = None,
    lowercase: bool = False,
    use_stemmer: bool = False,
    extract: str | Callable[[str], str | None] | None = None,
    tokenizer: Any = None,
    pad_token_id: int | Literal["unset"] | None = "unset",
    eos_token_id: int | Iterable[int] | Literal["unset"] | None = "unset",
    unk_token_id: int | None = None,
    ignore_token_ids: int | Iterable[int] | None = None,
    ctc: bool | None = None,
    preds_mask: Tokens | None = None,
    target_mask: Tokens | None = None,
    score_dtype: torch.dtype = torch.float32,
) -> RougeScore:
    """Each row's precision, recall and F-measure.

    >>> sentence_rouge([["the", "cat", "sat"]], [["the", "cat"]], "rouge1").fmeasure
    tensor([0.8000])

    Args:
        preds: `(batch, length)` token IDs, or a list of rows: of IDs, of words, strings or conversations.
            One string is a batch of one, and a dict holds rows by ID.
        target: Each prediction's reference, in the forms of `preds`, or several for each:
            `(batch, references, length)`, or a list of lists of rows.
        rouge_key: "rouge1" to "rouge9", "rougeL" or "rougeLsum".
        accumulate: With several references: "best" takes the one with the highest F-measure, "avg" averages
            each measure, and "max" takes the highest precision and the highest recall, as COCO does.
        beta: How many times as much recall weighs as precision in the F-measure. COCO's is 1.2.
        separator_token_ids: For rougeLsum on token IDs, the IDs that end a sentence. No type scores them.
        separator_tokens: The same as text: for lists of words, or for `tokenizer` to look up. With
            `tokenize`, they replace the line break as the end of a sentence.
        split_sentences: For rougeLsum with `tokenize`, a function from a text to its sentences, such as
            NLTK's `sent_tokenize`. By default sentences end at line breaks.
        tokenize: None scores token IDs, or lists of words, as they are. Otherwise each row is a sentence,
            as a string or as IDs to decode, and this splits it: "13a" or another of sacreBLEU's names,
            "words", "multilingual", "unspaced", "rouge-score", "characters", or a function from a string
            to its words. "auto" is "words", with a check that it suits the data. A function that is
            given strings on both sides takes "auto" by itself.
        normalize: What runs before `tokenize`: a function from string to string, or a name.
            "no-punctuation" deletes Unicode's punctuation, as jiwer's `RemovePunctuation` does. "squad" is
            SQuAD 1.1's normalisation of answers. "answer" ignores case, articles, the punctuation of
            prose and how a number is spelt, and keeps signs and operators.
        lowercase: Whether to lowercase text first.
        use_stemmer: Whether to compare the Porter stems of words, as rouge-score does.
        extract: How the answer is found. By default it is what follows the reasoning, on both sides, without
            a lone pair of `<answer>` tags. "boxed", "answer-tag" and "####" take the last such markup after
            the reasoning: a prediction without it has no answer, and a reference needs none. A function
            gets a prediction's whole text, and gives its answer or None. References are then used whole, so
            `str` scores all the text.
        tokenizer: A Hugging Face tokenizer or processor, or a tokenizer's name or folder. Its EOS and the end
            of a chat turn end a row, and its other special IDs are dropped. With `tokenize`, it decodes IDs.
        pad_token_id: The ID of padding, which is dropped, or None if there is none. Token IDs need
            `tokenizer`, or both this and `eos_token_id`.
        eos_token_id: The ID or IDs that end a row, besides the tokenizer's, or None if there is none.
        unk_token_id: An ID that keeps its position and matches nothing.
        ignore_token_ids: More IDs to drop, whatever other role they have.
        ctc: Whether predicted IDs are CTC frames, whose repeats merge unless the pad ID parts them. By
            default the tokenizer says, or in a Trainer the model. IDs that are already collapsed need False.
        preds_mask: Shaped like `preds`, and True or 1 at the positions to keep.
        target_mask: Shaped like `target`, and True or 1 at the positions to keep.
        score_dtype: The dtype of the result. Counts are exact, and formulas work in float64, whatever it is.
    """

def sentence_ter(
    preds: Tokens,
    target: Tokens,
    *,
    tokenize: str | Callable[[str], list[str]] | None = "auto",
    normalize: str | Callable[[str], str] | None = None,
    lowercase: bool = True,
    use_stemmer: bool = False,
    extract: str | Callable[[str], str | None] | None = None,
    tokenizer: Any = None,
    pad_token_id: int | Literal["unset"] | None = "unset",
    eos_token_id: int | Iterable[int] | Literal["unset"] | None = "unset",
    unk_token_id: int | None = None,
    ignore_token_ids: int | Iterable[int] | None = None,
    ctc: bool | None = None,
    preds_mask: Tokens | None = None,
    target_mask: Tokens | None = None,
    score_dtype: torch.dtype = torch.float32,
) -> Tensor:
    """Each row's TER: its edits over its references' mean length. Moving a phrase is one edit.

    For token IDs or lists of words as they are, pass `tokenize=None, lowercase=False`.

    >>> sentence_ter(["On Monday we met"], ["We met on Monday"])
    tensor([0.2500])

    Args:
        preds: `(batch, length)` token IDs, or a list of rows: of IDs, of words, strings or conversations.
            One string is a batch of one, and a dict holds rows by ID.
        target: Each prediction's reference, in the forms of `preds`, or several for each:
            `(batch, references, length)`, or a list of lists of rows.
        tokenize: None scores token IDs, or lists of words, as they are. Otherwise each row is a sentence,
            as a string or as IDs to decode, and this splits it: "13a" or another of sacreBLEU's names,
            "words", "multilingual", "unspaced", "rouge-score", "characters", or a function from a string
            to its words. "auto" is "none", with a check that it suits the data. A function that is
            given strings on both sides takes "auto" by itself.
        normalize: What runs before `tokenize`: a function from string to string, or a name.
            "no-punctuation" deletes Unicode's punctuation, as jiwer's `RemovePunctuation` does. "squad" is
            SQuAD 1.1's normalisation of answers. "answer" ignores case, articles, the punctuation of
            prose and how a number is spelt, and keeps signs and operators.
        lowercase: Whether to lowercase text first.
        use_stemmer: Whether to compare the Porter stems of words, as rouge-score does.
        extract: How the answer is found. By default it is what follows the reasoning, on both sides, without
            a lone pair of `<answer>` tags. "boxed", "answer-tag" and "####" take the last such markup after
            the reasoning: a prediction without it has no answer, and a reference needs none. A function
            gets a prediction's whole text, and gives its answer or None. References are then used whole, so
            `str` scores all the text.
        tokenizer: A Hugging Face tokenizer or processor, or a tokenizer's name or folder. Its EOS and the end
            of a chat turn end a row, and its other special IDs are dropped. With `tokenize`, it decodes IDs.
        pad_token_id: The ID of padding, which is dropped, or None if there is none. Token IDs need
            `tokenizer`, or both this and `eos_token_id`.
        eos_token_id: The ID or IDs that end a row, besides the tokenizer's, or None if there is none.
        unk_token_id: An ID that keeps its position and matches nothing.
        ignore_token_ids: More IDs to drop, whatever other role they have.
        ctc: Whether predicted IDs are CTC frames, whose repeats merge unless the pad ID parts them. By
            default the tokenizer says, or in a Trainer the model. IDs that are already collapsed need False.
        preds_mask: Shaped like `preds`, and True or 1 at the positions to keep.
        target_mask: Shaped like `target`, and True or 1 at the positions to keep.
        score_dtype: The dtype of the result. Counts are exact, and formulas work in float64, whatever it is.
    """

def teacher_forced(
    logits: Tensor,
    labels: Tokens,
    *,
    shift: bool,
    mask: Tokens | None = None,
    tokenizer: Any = None,
    pad_token_id: int | Literal["unset"] | None = "unset",
    eos_token_id: int | Iterable[int] | Literal["unset"] | None = "unset",
    unk_token_id: int | None = None,
    ignore_token_ids: int | Iterable[int] | None = None,
    ctc: bool | None = None,
) -> tuple[Tensor, Tensor]:
    """`(preds, target)` for any metric, from logits and their labels. Every labelled turn counts.

    Both are -100 wherever the token options or `mask` drop the label. A filler ID that is predicted at
    a kept position becomes one wrong token, 2⁶³ − 1, which matches nothing. A metric on text leaves out
    the labels' reasoning on both sides, so the special tokens that mark it stay. One more column, of
    -101, ends both tensors. It tells a metric that they are such a pair, also in a copy or a single row.

    Args:
        logits: `(batch, length, vocabulary)`, as in `output.logits`. They are not copied.
        labels: `(batch, length)`, as the model was given them.
        shift: True, for causal models, pairs `logits[:, :-1]` with `labels[:, 1:]`. False, for
            encoder-decoders, takes them as aligned.
        mask: Shaped like `labels`, and True or 1 at the positions to keep.
        tokenizer: A Hugging Face tokenizer or processor, or a tokenizer's name or folder. Its EOS and the end
            of a chat turn end a row, and its other special IDs are dropped. With `tokenize`, it decodes IDs.
        pad_token_id: The ID of padding, which is dropped, or None if there is none. Token IDs need
            `tokenizer`, or both this and `eos_token_id`.
        eos_token_id: The ID or IDs that end a row, besides the tokenizer's, or None if there is none.
        unk_token_id: An ID that keeps its position and matches nothing.
        ignore_token_ids: More IDs to drop, whatever other role they have.
        ctc: Whether predicted IDs are CTC frames, whose repeats merge unless the pad ID parts them. By
            default the tokenizer says, or in a Trainer the model. IDs that are already collapsed need False.
    """
