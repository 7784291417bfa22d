# Written by `python -m tools.make_stubs`. Edit the source, not this file.
"""Per-sentence scores as reward functions for TRL, verl and RL4LMs."""

import torch
from collections.abc import Callable
from collections.abc import Iterable
from collections.abc import Sequence
from tensor_metrics.forms.reward import Reward as Reward
from tensor_metrics.integrations.verl_and_rl4lms import RL4LMsReward as RL4LMsReward
from tensor_metrics.integrations.verl_and_rl4lms import VerlReward as VerlReward
from tensor_metrics.scores.bleu import BLEUReward as _BLEUReward
from tensor_metrics.scores.chrf import CHRFReward as _CHRFReward
from tensor_metrics.scores.cider import CIDErReward as _CIDErReward
from tensor_metrics.scores.error_rate import ErrorRateReward as _ErrorRateReward
from tensor_metrics.scores.gleu import GLEUReward as _GLEUReward
from tensor_metrics.scores.meteor import METEORReward as _METEORReward
from tensor_metrics.scores.question_answering import ExactMatchReward as _ExactMatchReward
from tensor_metrics.scores.question_answering import F1Reward as _F1Reward
from tensor_metrics.scores.rouge import ROUGEReward as _ROUGEReward
from tensor_metrics.support.public_calls import Tokens
from typing import Any
from typing import Literal

__all__ = [
    "BLEUReward",
    "CHRFReward",
    "CIDErReward",
    "ErrorRateReward",
    "ExactMatchReward",
    "F1Reward",
    "GLEUReward",
    "METEORReward",
    "RL4LMsReward",
    "ROUGEReward",
    "Reward",
    "VerlReward",
]

class BLEUReward(_BLEUReward):
    """Sentence BLEU as a reward.

    Args:
        tokenizer: A Hugging Face tokenizer or processor, or a tokenizer's name or folder. Text needs one only
            if special tokens mark the reasoning. Token IDs need it, or both `pad_token_id` and `eos_token_id`.
        column: The data set's column of references.
        n_gram: The highest order: 4, or the length of `weights`.
        weights: One for each order, not negative and not normalised; uniform by default.
        convention: Whose BLEU to equal. They differ on short rows and in their defaults.
        smoothing: What stands in for an order without matches. "auto" is "exp", or with NLTK "none".
        smoothing_value: The floor (0.1) or the k of add-k (1).
        effective_order: Whether to leave out the orders that a short prediction cannot have. By default
            only sacreBLEU's sentence scores do.
        brevity_weight: The exponent of the brevity penalty. Below 1, short predictions lose less.
        score_eos: Whether an end token is appended to each reference, and to each completion whose IDs
            end with an EOS, so that an answer which was cut off earns less.
        score_dtype: The precision of the rewards, which are Python floats.
        tokenize: How text is split. "auto" splits references in text by "multilingual", and compares those in
            token IDs as they are. With any other splitter, such as "words" or "13a", IDs are decoded and
            split too. None compares the tokenizer's IDs of the text.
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
        pad_token_id: The ID of padding, which is dropped, or None if there is none. Token IDs need
            `tokenizer`, or both this and `eos_token_id`.
        eos_token_id: The ID or IDs that end a row, besides the tokenizer's, or None if there is none.
        unk_token_id: An ID that keeps its position and matches nothing.
        ignore_token_ids: More IDs to drop, whatever other role they have.
        ctc: Whether predicted IDs are CTC frames, whose repeats merge unless the pad ID parts them. By
            default the tokenizer says, or in a Trainer the model. IDs that are already collapsed need False.
    """

    tokenizer: Any
    column: str
    n_gram: int | None
    weights: Sequence[float] | None
    convention: Literal["sacrebleu", "nltk"]
    smoothing: Literal["auto", "none", "floor", "add-k", "exp", "method4"]
    smoothing_value: float | None
    effective_order: bool | None
    brevity_weight: float
    score_eos: bool
    score_dtype: torch.dtype
    normalize: str | Callable[[str], str] | None
    lowercase: bool
    use_stemmer: bool
    extract: str | Callable[[str], str | None] | None
    pad_token_id: int | Literal["unset"] | None
    eos_token_id: int | Iterable[int] | Literal["unset"] | None
    unk_token_id: int | None
    ignore_token_ids: int | Iterable[int] | None
    ctc: bool | None

    def __init__(
        self,
        tokenizer: Any = None,
        column: str = "reference",
        *,
        n_gram: int | None = None,
        weights: Sequence[float] | None = None,
        convention: Literal["sacrebleu", "nltk"] = "sacrebleu",
        smoothing: Literal["auto", "none", "floor", "add-k", "exp", "method4"] = "auto",
        smoothing_value: float | None = None,
        effective_order: bool | None = None,
        brevity_weight: float = 1.0,
        score_eos: bool = False,
        score_dtype: torch.dtype = torch.float64,
        tokenize: str | Callable[[str], list[str]] | None = "auto",
        normalize: str | Callable[[str], str] | None = None,
        lowercase: bool = False,
        use_stemmer: bool = False,
        extract: str | Callable[[str], str | None] | None = None,
        pad_token_id: int | Literal["unset"] | None = "unset",
        eos_token_id: int | Iterable[int] | Literal["unset"] | None = "unset",
        unk_token_id: int | None = None,
        ignore_token_ids: int | Iterable[int] | None = None,
        ctc: bool | None = None,
    ) -> None:
        """Sentence BLEU as a reward.

        Args:
            tokenizer: A Hugging Face tokenizer or processor, or a tokenizer's name or folder. Text needs one only
                if special tokens mark the reasoning. Token IDs need it, or both `pad_token_id` and `eos_token_id`.
            column: The data set's column of references.
            n_gram: The highest order: 4, or the length of `weights`.
            weights: One for each order, not negative and not normalised; uniform by default.
            convention: Whose BLEU to equal. They differ on short rows and in their defaults.
            smoothing: What stands in for an order without matches. "auto" is "exp", or with NLTK "none".
            smoothing_value: The floor (0.1) or the k of add-k (1).
            effective_order: Whether to leave out the orders that a short prediction cannot have. By default
                only sacreBLEU's sentence scores do.
            brevity_weight: The exponent of the brevity penalty. Below 1, short predictions lose less.
            score_eos: Whether an end token is appended to each reference, and to each completion whose IDs
                end with an EOS, so that an answer which was cut off earns less.
            score_dtype: The precision of the rewards, which are Python floats.
            tokenize: How text is split. "auto" splits references in text by "multilingual", and compares those in
                token IDs as they are. With any other splitter, such as "words" or "13a", IDs are decoded and
                split too. None compares the tokenizer's IDs of the text.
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
            pad_token_id: The ID of padding, which is dropped, or None if there is none. Token IDs need
                `tokenizer`, or both this and `eos_token_id`.
            eos_token_id: The ID or IDs that end a row, besides the tokenizer's, or None if there is none.
            unk_token_id: An ID that keeps its position and matches nothing.
            ignore_token_ids: More IDs to drop, whatever other role they have.
            ctc: Whether predicted IDs are CTC frames, whose repeats merge unless the pad ID parts them. By
                default the tokenizer says, or in a Trainer the model. IDs that are already collapsed need False.
        """

class CHRFReward(_CHRFReward):
    """Sentence chrF as a reward. References in token IDs are decoded.

    Args:
        tokenizer: A Hugging Face tokenizer or processor, or a tokenizer's name or folder. Text needs one only
            if special tokens mark the reasoning. Token IDs need it, or both `pad_token_id` and `eos_token_id`.
        column: The data set's column of references.
        char_order: The highest order of character n-grams.
        word_order: The highest order of word n-grams. 2 gives chrF++.
        beta: How many times as much recall weighs as precision.
        whitespace: Whether white space counts as characters.
        eps_smoothing: Whether to average each order's F-score, as NLTK, Moses and TorchMetrics do.
        score_eos: Whether an end token is appended to each reference, and to each completion whose IDs
            end with an EOS, so that an answer which was cut off earns less.
        score_dtype: The precision of the rewards, which are Python floats.
        tokenize: How text is split. "auto" splits references in text by "chrf", and compares those in
            token IDs as they are. With any other splitter, such as "words" or "13a", IDs are decoded and
            split too. None compares the tokenizer's IDs of the text.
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
        pad_token_id: The ID of padding, which is dropped, or None if there is none. Token IDs need
            `tokenizer`, or both this and `eos_token_id`.
        eos_token_id: The ID or IDs that end a row, besides the tokenizer's, or None if there is none.
        unk_token_id: An ID that keeps its position and matches nothing.
        ignore_token_ids: More IDs to drop, whatever other role they have.
        ctc: Whether predicted IDs are CTC frames, whose repeats merge unless the pad ID parts them. By
            default the tokenizer says, or in a Trainer the model. IDs that are already collapsed need False.
    """

    tokenizer: Any
    column: str
    char_order: int
    word_order: int
    beta: float
    whitespace: bool
    eps_smoothing: bool
    score_eos: bool
    score_dtype: torch.dtype
    normalize: str | Callable[[str], str] | None
    lowercase: bool
    use_stemmer: bool
    extract: str | Callable[[str], str | None] | None
    pad_token_id: int | Literal["unset"] | None
    eos_token_id: int | Iterable[int] | Literal["unset"] | None
    unk_token_id: int | None
    ignore_token_ids: int | Iterable[int] | None
    ctc: bool | None

    def __init__(
        self,
        tokenizer: Any = None,
        column: str = "reference",
        *,
        char_order: int = 6,
        word_order: int = 0,
        beta: float = 2.0,
        whitespace: bool = False,
        eps_smoothing: bool = False,
        score_eos: bool = False,
        score_dtype: torch.dtype = torch.float64,
        tokenize: str | Callable[[str], list[str]] | None = "auto",
        normalize: str | Callable[[str], str] | None = None,
        lowercase: bool = False,
        use_stemmer: bool = False,
        extract: str | Callable[[str], str | None] | None = None,
        pad_token_id: int | Literal["unset"] | None = "unset",
        eos_token_id: int | Iterable[int] | Literal["unset"] | None = "unset",
        unk_token_id: int | None = None,
        ignore_token_ids: int | Iterable[int] | None = None,
        ctc: bool | None = None,
    ) -> None:
        """Sentence chrF as a reward. References in token IDs are decoded.

        Args:
            tokenizer: A Hugging Face tokenizer or processor, or a tokenizer's name or folder. Text needs one only
                if special tokens mark the reasoning. Token IDs need it, or both `pad_token_id` and `eos_token_id`.
            column: The data set's column of references.
            char_order: The highest order of character n-grams.
            word_order: The highest order of word n-grams. 2 gives chrF++.
            beta: How many times as much recall weighs as precision.
            whitespace: Whether white space counts as characters.
            eps_smoothing: Whether to average each order's F-score, as NLTK, Moses and TorchMetrics do.
            score_eos: Whether an end token is appended to each reference, and to each completion whose IDs
                end with an EOS, so that an answer which was cut off earns less.
            score_dtype: The precision of the rewards, which are Python floats.
            tokenize: How text is split. "auto" splits references in text by "chrf", and compares those in
                token IDs as they are. With any other splitter, such as "words" or "13a", IDs are decoded and
                split too. None compares the tokenizer's IDs of the text.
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
            pad_token_id: The ID of padding, which is dropped, or None if there is none. Token IDs need
                `tokenizer`, or both this and `eos_token_id`.
            eos_token_id: The ID or IDs that end a row, besides the tokenizer's, or None if there is none.
            unk_token_id: An ID that keeps its position and matches nothing.
            ignore_token_ids: More IDs to drop, whatever other role they have.
            ctc: Whether predicted IDs are CTC frames, whose repeats merge unless the pad ID parts them. By
                default the tokenizer says, or in a Trainer the model. IDs that are already collapsed need False.
        """

class CIDErReward(_CIDErReward):
    """CIDEr-D as a reward. It compares words if `corpus` is text, and token IDs if it is IDs.

    Args:
        tokenizer: A Hugging Face tokenizer or processor, or a tokenizer's name or folder. Text needs one only
            if special tokens mark the reasoning. Token IDs need it, or both `pad_token_id` and `eos_token_id`.
        column: The data set's column of references.
        corpus: The references of every image in the data set, in any form that `target` takes, or a dict of
            them. Its document frequencies weigh the n-grams, so it is never just the batch.
        score_eos: Whether an end token is appended to each reference, and to each completion whose IDs
            end with an EOS, so that an answer which was cut off earns less.
        score_dtype: The precision of the rewards, which are Python floats.
        tokenize: How text is split. "auto" splits references in text by "words", and compares those in
            token IDs as they are. With any other splitter, such as "words" or "13a", IDs are decoded and
            split too. None compares the tokenizer's IDs of the text.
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
        pad_token_id: The ID of padding, which is dropped, or None if there is none. Token IDs need
            `tokenizer`, or both this and `eos_token_id`.
        eos_token_id: The ID or IDs that end a row, besides the tokenizer's, or None if there is none.
        unk_token_id: An ID that keeps its position and matches nothing.
        ignore_token_ids: More IDs to drop, whatever other role they have.
        ctc: Whether predicted IDs are CTC frames, whose repeats merge unless the pad ID parts them. By
            default the tokenizer says, or in a Trainer the model. IDs that are already collapsed need False.
    """

    tokenizer: Any
    column: str
    corpus: Tokens
    score_eos: bool
    score_dtype: torch.dtype
    normalize: str | Callable[[str], str] | None
    lowercase: bool
    use_stemmer: bool
    extract: str | Callable[[str], str | None] | None
    pad_token_id: int | Literal["unset"] | None
    eos_token_id: int | Iterable[int] | Literal["unset"] | None
    unk_token_id: int | None
    ignore_token_ids: int | Iterable[int] | None
    ctc: bool | None

    def __init__(
        self,
        tokenizer: Any = None,
        column: str = "reference",
        *,
        corpus: Tokens,
        score_eos: bool = False,
        score_dtype: torch.dtype = torch.float64,
        tokenize: str | Callable[[str], list[str]] | None = "auto",
        normalize: str | Callable[[str], str] | None = None,
        lowercase: bool = False,
        use_stemmer: bool = False,
        extract: str | Callable[[str], str | None] | None = None,
        pad_token_id: int | Literal["unset"] | None = "unset",
        eos_token_id: int | Iterable[int] | Literal["unset"] | None = "unset",
        unk_token_id: int | None = None,
        ignore_token_ids: int | Iterable[int] | None = None,
        ctc: bool | None = None,
    ) -> None:
        """CIDEr-D as a reward. It compares words if `corpus` is text, and token IDs if it is IDs.

        Args:
            tokenizer: A Hugging Face tokenizer or processor, or a tokenizer's name or folder. Text needs one only
                if special tokens mark the reasoning. Token IDs need it, or both `pad_token_id` and `eos_token_id`.
            column: The data set's column of references.
            corpus: The references of every image in the data set, in any form that `target` takes, or a dict of
                them. Its document frequencies weigh the n-grams, so it is never just the batch.
            score_eos: Whether an end token is appended to each reference, and to each completion whose IDs
                end with an EOS, so that an answer which was cut off earns less.
            score_dtype: The precision of the rewards, which are Python floats.
            tokenize: How text is split. "auto" splits references in text by "words", and compares those in
                token IDs as they are. With any other splitter, such as "words" or "13a", IDs are decoded and
                split too. None compares the tokenizer's IDs of the text.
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
            pad_token_id: The ID of padding, which is dropped, or None if there is none. Token IDs need
                `tokenizer`, or both this and `eos_token_id`.
            eos_token_id: The ID or IDs that end a row, besides the tokenizer's, or None if there is none.
            unk_token_id: An ID that keeps its position and matches nothing.
            ignore_token_ids: More IDs to drop, whatever other role they have.
            ctc: Whether predicted IDs are CTC frames, whose repeats merge unless the pad ID parts them. By
                default the tokenizer says, or in a Trainer the model. IDs that are already collapsed need False.
        """

class ErrorRateReward(_ErrorRateReward):
    """1 − min(error rate, 1) as a reward, so silence that is answered by silence earns 1.

    Args:
        tokenizer: A Hugging Face tokenizer or processor, or a tokenizer's name or folder. Text needs one only
            if special tokens mark the reasoning. Token IDs need it, or both `pad_token_id` and `eos_token_id`.
        column: The data set's column of references.
        measure: "error_rate"; its parts "substitutions", "deletions" and "insertions", each over the
            reference's length; the match error rate, "mer"; or the word information lost, "wil". All but
            the first need RapidFuzz. Of several references, each takes the one with the lowest error rate.
        score_eos: Whether an end token is appended to each reference, and to each completion whose IDs
            end with an EOS, so that an answer which was cut off earns less.
        score_dtype: The precision of the rewards, which are Python floats.
        tokenize: How text is split. "auto" splits references in text by "unspaced", and compares those in
            token IDs as they are. With any other splitter, such as "words" or "13a", IDs are decoded and
            split too. None compares the tokenizer's IDs of the text.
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
        pad_token_id: The ID of padding, which is dropped, or None if there is none. Token IDs need
            `tokenizer`, or both this and `eos_token_id`.
        eos_token_id: The ID or IDs that end a row, besides the tokenizer's, or None if there is none.
        unk_token_id: An ID that keeps its position and matches nothing.
        ignore_token_ids: More IDs to drop, whatever other role they have.
        ctc: Whether predicted IDs are CTC frames, whose repeats merge unless the pad ID parts them. By
            default the tokenizer says, or in a Trainer the model. IDs that are already collapsed need False.
    """

    tokenizer: Any
    column: str
    measure: Literal["error_rate", "substitutions", "deletions", "insertions", "mer", "wil"]
    score_eos: bool
    score_dtype: torch.dtype
    normalize: str | Callable[[str], str] | None
    lowercase: bool
    use_stemmer: bool
    extract: str | Callable[[str], str | None] | None
    pad_token_id: int | Literal["unset"] | None
    eos_token_id: int | Iterable[int] | Literal["unset"] | None
    unk_token_id: int | None
    ignore_token_ids: int | Iterable[int] | None
    ctc: bool | None

    def __init__(
        self,
        tokenizer: Any = None,
        column: str = "reference",
        *,
        measure: Literal["error_rate", "substitutions", "deletions", "insertions", "mer", "wil"] = "error_rate",
        score_eos: bool = False,
        score_dtype: torch.dtype = torch.float64,
        tokenize: str | Callable[[str], list[str]] | None = "auto",
        normalize: str | Callable[[str], str] | None = None,
        lowercase: bool = False,
        use_stemmer: bool = False,
        extract: str | Callable[[str], str | None] | None = None,
        pad_token_id: int | Literal["unset"] | None = "unset",
        eos_token_id: int | Iterable[int] | Literal["unset"] | None = "unset",
        unk_token_id: int | None = None,
        ignore_token_ids: int | Iterable[int] | None = None,
        ctc: bool | None = None,
    ) -> None:
        """1 − min(error rate, 1) as a reward, so silence that is answered by silence earns 1.

        Args:
            tokenizer: A Hugging Face tokenizer or processor, or a tokenizer's name or folder. Text needs one only
                if special tokens mark the reasoning. Token IDs need it, or both `pad_token_id` and `eos_token_id`.
            column: The data set's column of references.
            measure: "error_rate"; its parts "substitutions", "deletions" and "insertions", each over the
                reference's length; the match error rate, "mer"; or the word information lost, "wil". All but
                the first need RapidFuzz. Of several references, each takes the one with the lowest error rate.
            score_eos: Whether an end token is appended to each reference, and to each completion whose IDs
                end with an EOS, so that an answer which was cut off earns less.
            score_dtype: The precision of the rewards, which are Python floats.
            tokenize: How text is split. "auto" splits references in text by "unspaced", and compares those in
                token IDs as they are. With any other splitter, such as "words" or "13a", IDs are decoded and
                split too. None compares the tokenizer's IDs of the text.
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
            pad_token_id: The ID of padding, which is dropped, or None if there is none. Token IDs need
                `tokenizer`, or both this and `eos_token_id`.
            eos_token_id: The ID or IDs that end a row, besides the tokenizer's, or None if there is none.
            unk_token_id: An ID that keeps its position and matches nothing.
            ignore_token_ids: More IDs to drop, whatever other role they have.
            ctc: Whether predicted IDs are CTC frames, whose repeats merge unless the pad ID parts them. By
                default the tokenizer says, or in a Trainer the model. IDs that are already collapsed need False.
        """

class ExactMatchReward(_ExactMatchReward):
    """1 for an answer that equals one of its references once normalised, and otherwise 0.

    Args:
        tokenizer: A Hugging Face tokenizer or processor, or a tokenizer's name or folder. Text needs one only
            if special tokens mark the reasoning. Token IDs need it, or both `pad_token_id` and `eos_token_id`.
        column: The data set's column of references.
        score_eos: Whether an end token is appended to each reference, and to each completion whose IDs
            end with an EOS, so that an answer which was cut off earns less.
        score_dtype: The precision of the rewards, which are Python floats.
        tokenize: How text is split. "auto" splits references in text by "unspaced", and compares those in
            token IDs as they are. With any other splitter, such as "words" or "13a", IDs are decoded and
            split too. None compares the tokenizer's IDs of the text.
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
        pad_token_id: The ID of padding, which is dropped, or None if there is none. Token IDs need
            `tokenizer`, or both this and `eos_token_id`.
        eos_token_id: The ID or IDs that end a row, besides the tokenizer's, or None if there is none.
        unk_token_id: An ID that keeps its position and matches nothing.
        ignore_token_ids: More IDs to drop, whatever other role they have.
        ctc: Whether predicted IDs are CTC frames, whose repeats merge unless the pad ID parts them. By
            default the tokenizer says, or in a Trainer the model. IDs that are already collapsed need False.
    """

    tokenizer: Any
    column: str
    score_eos: bool
    score_dtype: torch.dtype
    normalize: str | Callable[[str], str] | None
    lowercase: bool
    use_stemmer: bool
    extract: str | Callable[[str], str | None] | None
    pad_token_id: int | Literal["unset"] | None
    eos_token_id: int | Iterable[int] | Literal["unset"] | None
    unk_token_id: int | None
    ignore_token_ids: int | Iterable[int] | None
    ctc: bool | None

    def __init__(
        self,
        tokenizer: Any = None,
        column: str = "reference",
        *,
        score_eos: bool = False,
        score_dtype: torch.dtype = torch.float64,
        tokenize: str | Callable[[str], list[str]] | None = "auto",
        normalize: str | Callable[[str], str] | None = "answer",
        lowercase: bool = False,
        use_stemmer: bool = False,
        extract: str | Callable[[str], str | None] | None = None,
        pad_token_id: int | Literal["unset"] | None = "unset",
        eos_token_id: int | Iterable[int] | Literal["unset"] | None = "unset",
        unk_token_id: int | None = None,
        ignore_token_ids: int | Iterable[int] | None = None,
        ctc: bool | None = None,
    ) -> None:
        """1 for an answer that equals one of its references once normalised, and otherwise 0.

        Args:
            tokenizer: A Hugging Face tokenizer or processor, or a tokenizer's name or folder. Text needs one only
                if special tokens mark the reasoning. Token IDs need it, or both `pad_token_id` and `eos_token_id`.
            column: The data set's column of references.
            score_eos: Whether an end token is appended to each reference, and to each completion whose IDs
                end with an EOS, so that an answer which was cut off earns less.
            score_dtype: The precision of the rewards, which are Python floats.
            tokenize: How text is split. "auto" splits references in text by "unspaced", and compares those in
                token IDs as they are. With any other splitter, such as "words" or "13a", IDs are decoded and
                split too. None compares the tokenizer's IDs of the text.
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
            pad_token_id: The ID of padding, which is dropped, or None if there is none. Token IDs need
                `tokenizer`, or both this and `eos_token_id`.
            eos_token_id: The ID or IDs that end a row, besides the tokenizer's, or None if there is none.
            unk_token_id: An ID that keeps its position and matches nothing.
            ignore_token_ids: More IDs to drop, whatever other role they have.
            ctc: Whether predicted IDs are CTC frames, whose repeats merge unless the pad ID parts them. By
                default the tokenizer says, or in a Trainer the model. IDs that are already collapsed need False.
        """

class F1Reward(_F1Reward):
    """Token F1 as a reward. Naming every choice earns part of it, so for choices use `ExactMatchReward`.

    Args:
        tokenizer: A Hugging Face tokenizer or processor, or a tokenizer's name or folder. Text needs one only
            if special tokens mark the reasoning. Token IDs need it, or both `pad_token_id` and `eos_token_id`.
        column: The data set's column of references.
        score_eos: Whether an end token is appended to each reference, and to each completion whose IDs
            end with an EOS, so that an answer which was cut off earns less.
        score_dtype: The precision of the rewards, which are Python floats.
        tokenize: How text is split. "auto" splits references in text by "unspaced", and compares those in
            token IDs as they are. With any other splitter, such as "words" or "13a", IDs are decoded and
            split too. None compares the tokenizer's IDs of the text.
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
        pad_token_id: The ID of padding, which is dropped, or None if there is none. Token IDs need
            `tokenizer`, or both this and `eos_token_id`.
        eos_token_id: The ID or IDs that end a row, besides the tokenizer's, or None if there is none.
        unk_token_id: An ID that keeps its position and matches nothing.
        ignore_token_ids: More IDs to drop, whatever other role they have.
        ctc: Whether predicted IDs are CTC frames, whose repeats merge unless the pad ID parts them. By
            default the tokenizer says, or in a Trainer the model. IDs that are already collapsed need False.
    """

    tokenizer: Any
    column: str
    score_eos: bool
    score_dtype: torch.dtype
    normalize: str | Callable[[str], str] | None
    lowercase: bool
    use_stemmer: bool
    extract: str | Callable[[str], str | None] | None
    pad_token_id: int | Literal["unset"] | None
    eos_token_id: int | Iterable[int] | Literal["unset"] | None
    unk_token_id: int | None
    ignore_token_ids: int | Iterable[int] | None
    ctc: bool | None

    def __init__(
        self,
        tokenizer: Any = None,
        column: str = "reference",
        *,
        score_eos: bool = False,
        score_dtype: torch.dtype = torch.float64,
        tokenize: str | Callable[[str], list[str]] | None = "auto",
        normalize: str | Callable[[str], str] | None = "answer",
        lowercase: bool = False,
        use_stemmer: bool = False,
        extract: str | Callable[[str], str | None] | None = None,
        pad_token_id: int | Literal["unset"] | None = "unset",
        eos_token_id: int | Iterable[int] | Literal["unset"] | None = "unset",
        unk_token_id: int | None = None,
        ignore_token_ids: int | Iterable[int] | None = None,
        ctc: bool | None = None,
    ) -> None:
        """Token F1 as a reward. Naming every choice earns part of it, so for choices use `ExactMatchReward`.

        Args:
            tokenizer: A Hugging Face tokenizer or processor, or a tokenizer's name or folder. Text needs one only
                if special tokens mark the reasoning. Token IDs need it, or both `pad_token_id` and `eos_token_id`.
            column: The data set's column of references.
            score_eos: Whether an end token is appended to each reference, and to each completion whose IDs
                end with an EOS, so that an answer which was cut off earns less.
            score_dtype: The precision of the rewards, which are Python floats.
            tokenize: How text is split. "auto" splits references in text by "unspaced", and compares those in
                token IDs as they are. With any other splitter, such as "words" or "13a", IDs are decoded and
                split too. None compares the tokenizer's IDs of the text.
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
            pad_token_id: The ID of padding, which is dropped, or None if there is none. Token IDs need
                `tokenizer`, or both this and `eos_token_id`.
            eos_token_id: The ID or IDs that end a row, besides the tokenizer's, or None if there is none.
            unk_token_id: An ID that keeps its position and matches nothing.
            ignore_token_ids: More IDs to drop, whatever other role they have.
            ctc: Whether predicted IDs are CTC frames, whose repeats merge unless the pad ID parts them. By
                default the tokenizer says, or in a Trainer the model. IDs that are already collapsed need False.
        """

class GLEUReward(_GLEUReward):
    """Sentence GLEU as a reward.

    Args:
        tokenizer: A Hugging Face tokenizer or processor, or a tokenizer's name or folder. Text needs one only
            if special tokens mark the reasoning. Token IDs need it, or both `pad_token_id` and `eos_token_id`.
        column: The data set's column of references.
        min_len: The lowest order.
        max_len: The highest order.
        score_eos: Whether an end token is appended to each reference, and to each completion whose IDs
            end with an EOS, so that an answer which was cut off earns less.
        score_dtype: The precision of the rewards, which are Python floats.
        tokenize: How text is split. "auto" splits references in text by "multilingual", and compares those in
            token IDs as they are. With any other splitter, such as "words" or "13a", IDs are decoded and
            split too. None compares the tokenizer's IDs of the text.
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
        pad_token_id: The ID of padding, which is dropped, or None if there is none. Token IDs need
            `tokenizer`, or both this and `eos_token_id`.
        eos_token_id: The ID or IDs that end a row, besides the tokenizer's, or None if there is none.
        unk_token_id: An ID that keeps its position and matches nothing.
        ignore_token_ids: More IDs to drop, whatever other role they have.
        ctc: Whether predicted IDs are CTC frames, whose repeats merge unless the pad ID parts them. By
            default the tokenizer says, or in a Trainer the model. IDs that are already collapsed need False.
    """

    tokenizer: Any
    column: str
    min_len: int
    max_len: int
    score_eos: bool
    score_dtype: torch.dtype
    normalize: str | Callable[[str], str] | None
    lowercase: bool
    use_stemmer: bool
    extract: str | Callable[[str], str | None] | None
    pad_token_id: int | Literal["unset"] | None
    eos_token_id: int | Iterable[int] | Literal["unset"] | None
    unk_token_id: int | None
    ignore_token_ids: int | Iterable[int] | None
    ctc: bool | None

    def __init__(
        self,
        tokenizer: Any = None,
        column: str = "reference",
        *,
        min_len: int = 1,
        max_len: int = 4,
        score_eos: bool = False,
        score_dtype: torch.dtype = torch.float64,
        tokenize: str | Callable[[str], list[str]] | None = "auto",
        normalize: str | Callable[[str], str] | None = None,
        lowercase: bool = False,
        use_stemmer: bool = False,
        extract: str | Callable[[str], str | None] | None = None,
        pad_token_id: int | Literal["unset"] | None = "unset",
        eos_token_id: int | Iterable[int] | Literal["unset"] | None = "unset",
        unk_token_id: int | None = None,
        ignore_token_ids: int | Iterable[int] | None = None,
        ctc: bool | None = None,
    ) -> None:
        """Sentence GLEU as a reward.

        Args:
            tokenizer: A Hugging Face tokenizer or processor, or a tokenizer's name or folder. Text needs one only
                if special tokens mark the reasoning. Token IDs need it, or both `pad_token_id` and `eos_token_id`.
            column: The data set's column of references.
            min_len: The lowest order.
            max_len: The highest order.
            score_eos: Whether an end token is appended to each reference, and to each completion whose IDs
                end with an EOS, so that an answer which was cut off earns less.
            score_dtype: The precision of the rewards, which are Python floats.
            tokenize: How text is split. "auto" splits references in text by "multilingual", and compares those in
                token IDs as they are. With any other splitter, such as "words" or "13a", IDs are decoded and
                split too. None compares the tokenizer's IDs of the text.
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
            pad_token_id: The ID of padding, which is dropped, or None if there is none. Token IDs need
                `tokenizer`, or both this and `eos_token_id`.
            eos_token_id: The ID or IDs that end a row, besides the tokenizer's, or None if there is none.
            unk_token_id: An ID that keeps its position and matches nothing.
            ignore_token_ids: More IDs to drop, whatever other role they have.
            ctc: Whether predicted IDs are CTC frames, whose repeats merge unless the pad ID parts them. By
                default the tokenizer says, or in a Trainer the model. IDs that are already collapsed need False.
        """

class METEORReward(_METEORReward):
    """METEOR as a reward.

    Args:
        tokenizer: A Hugging Face tokenizer or processor, or a tokenizer's name or folder. Text needs one only
            if special tokens mark the reasoning. Token IDs need it, or both `pad_token_id` and `eos_token_id`.
        column: The data set's column of references.
        wordnet: An NLTK WordNet reader, such as `nltk.corpus.wordnet`, by which words then pair as synonyms.
        alpha: The weight of recall against precision.
        beta: The exponent of the penalty for scattered matches.
        gamma: The weight of that penalty.
        use_stemmer: Whether words that are left unpaired then pair by their Porter stems.
        stem_table: The stem stage for token IDs: the stem ID of each, as `build_stem_table` makes it. A
            negative entry is no stem.
        score_eos: Whether an end token is appended to each reference, and to each completion whose IDs
            end with an EOS, so that an answer which was cut off earns less.
        score_dtype: The precision of the rewards, which are Python floats.
        tokenize: How text is split. "auto" splits references in text by "words", and compares those in
            token IDs as they are. With any other splitter, such as "words" or "13a", IDs are decoded and
            split too. None compares the tokenizer's IDs of the text.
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
        pad_token_id: The ID of padding, which is dropped, or None if there is none. Token IDs need
            `tokenizer`, or both this and `eos_token_id`.
        eos_token_id: The ID or IDs that end a row, besides the tokenizer's, or None if there is none.
        unk_token_id: An ID that keeps its position and matches nothing.
        ignore_token_ids: More IDs to drop, whatever other role they have.
        ctc: Whether predicted IDs are CTC frames, whose repeats merge unless the pad ID parts them. By
            default the tokenizer says, or in a Trainer the model. IDs that are already collapsed need False.
    """

    tokenizer: Any
    column: str
    wordnet: Any
    alpha: float
    beta: float
    gamma: float
    use_stemmer: bool
    stem_table: Tokens | None
    score_eos: bool
    score_dtype: torch.dtype
    normalize: str | Callable[[str], str] | None
    lowercase: bool
    extract: str | Callable[[str], str | None] | None
    pad_token_id: int | Literal["unset"] | None
    eos_token_id: int | Iterable[int] | Literal["unset"] | None
    unk_token_id: int | None
    ignore_token_ids: int | Iterable[int] | None
    ctc: bool | None

    def __init__(
        self,
        tokenizer: Any = None,
        column: str = "reference",
        *,
        wordnet: Any = None,
        alpha: float = 0.9,
        beta: float = 3.0,
        gamma: float = 0.5,
        use_stemmer: bool = False,
        stem_table: Tokens | None = None,
        score_eos: bool = False,
        score_dtype: torch.dtype = torch.float64,
        tokenize: str | Callable[[str], list[str]] | None = "auto",
        normalize: str | Callable[[str], str] | None = None,
        lowercase: bool = False,
        extract: str | Callable[[str], str | None] | None = None,
        pad_token_id: int | Literal["unset"] | None = "unset",
        eos_token_id: int | Iterable[int] | Literal["unset"] | None = "unset",
        unk_token_id: int | None = None,
        ignore_token_ids: int | Iterable[int] | None = None,
        ctc: bool | None = None,
    ) -> None:
        """METEOR as a reward.

        Args:
            tokenizer: A Hugging Face tokenizer or processor, or a tokenizer's name or folder. Text needs one only
                if special tokens mark the reasoning. Token IDs need it, or both `pad_token_id` and `eos_token_id`.
            column: The data set's column of references.
            wordnet: An NLTK WordNet reader, such as `nltk.corpus.wordnet`, by which words then pair as synonyms.
            alpha: The weight of recall against precision.
            beta: The exponent of the penalty for scattered matches.
            gamma: The weight of that penalty.
            use_stemmer: Whether words that are left unpaired then pair by their Porter stems.
            stem_table: The stem stage for token IDs: the stem ID of each, as `build_stem_table` makes it. A
                negative entry is no stem.
            score_eos: Whether an end token is appended to each reference, and to each completion whose IDs
                end with an EOS, so that an answer which was cut off earns less.
            score_dtype: The precision of the rewards, which are Python floats.
            tokenize: How text is split. "auto" splits references in text by "words", and compares those in
                token IDs as they are. With any other splitter, such as "words" or "13a", IDs are decoded and
                split too. None compares the tokenizer's IDs of the text.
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
            pad_token_id: The ID of padding, which is dropped, or None if there is none. Token IDs need
                `tokenizer`, or both this and `eos_token_id`.
            eos_token_id: The ID or IDs that end a row, besides the tokenizer's, or None if there is none.
            unk_token_id: An ID that keeps its position and matches nothing.
            ignore_token_ids: More IDs to drop, whatever other role they have.
            ctc: Whether predicted IDs are CTC frames, whose repeats merge unless the pad ID parts them. By
                default the tokenizer says, or in a Trainer the model. IDs that are already collapsed need False.
        """

class ROUGEReward(_ROUGEReward):
    """One measure of one type of ROUGE as a reward.

    Args:
        tokenizer: A Hugging Face tokenizer or processor, or a tokenizer's name or folder. Text needs one only
            if special tokens mark the reasoning. Token IDs need it, or both `pad_token_id` and `eos_token_id`.
        column: The data set's column of references.
        rouge_key: "rouge1" to "rouge9", "rougeL" or "rougeLsum".
        measure: The one to return.
        accumulate: With several references: "best" takes the one with the highest F-measure, "avg" averages
            each measure, and "max" takes the highest precision and the highest recall, as COCO does.
        beta: How many times as much recall weighs as precision in the F-measure. COCO's is 1.2.
        separator_token_ids: For rougeLsum on token IDs, the IDs that end a sentence. No type scores them.
        separator_tokens: The same as text: for lists of words, or for `tokenizer` to look up. With
            `tokenize`, they replace the line break as the end of a sentence.
        split_sentences: For rougeLsum with `tokenize`, a function from a text to its sentences, such as
            NLTK's `sent_tokenize`. By default sentences end at line breaks.
        score_eos: Whether an end token is appended to each reference, and to each completion whose IDs
            end with an EOS, so that an answer which was cut off earns less.
        score_dtype: The precision of the rewards, which are Python floats.
        tokenize: How text is split. "auto" splits references in text by "words", and compares those in
            token IDs as they are. With any other splitter, such as "words" or "13a", IDs are decoded and
            split too. None compares the tokenizer's IDs of the text.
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
        pad_token_id: The ID of padding, which is dropped, or None if there is none. Token IDs need
            `tokenizer`, or both this and `eos_token_id`.
        eos_token_id: The ID or IDs that end a row, besides the tokenizer's, or None if there is none.
        unk_token_id: An ID that keeps its position and matches nothing.
        ignore_token_ids: More IDs to drop, whatever other role they have.
        ctc: Whether predicted IDs are CTC frames, whose repeats merge unless the pad ID parts them. By
            default the tokenizer says, or in a Trainer the model. IDs that are already collapsed need False.
    """

    tokenizer: Any
    column: str
    rouge_key: str
    measure: Literal["precision", "recall", "fmeasure"]
    accumulate: Literal["best", "avg", "max"]
    beta: float
    separator_token_ids: int | Iterable[int] | None
    separator_tokens: str | Iterable[str] | None
    split_sentences: Callable[[str], list[str]] | None
    score_eos: bool
    score_dtype: torch.dtype
    normalize: str | Callable[[str], str] | None
    lowercase: bool
    use_stemmer: bool
    extract: str | Callable[[str], str | None] | None
    pad_token_id: int | Literal["unset"] | None
    eos_token_id: int | Iterable[int] | Literal["unset"] | None
    unk_token_id: int | None
    ignore_token_ids: int | Iterable[int] | None
    ctc: bool | None

    def __init__(
        self,
        tokenizer: Any = None,
        column: str = "reference",
        *,
        rouge_key: str = "rougeL",
        measure: Literal["precision", "recall", "fmeasure"] = "fmeasure",
        accumulate: Literal["best", "avg", "max"] = "best",
        beta: float = 1.0,
        separator_token_ids: int | Iterable[int] | None = None,
        separator_tokens: str | Iterable[str] | None = None,
        split_sentences: Callable[[str], list[str]] | None = None,
        score_eos: bool = False,
        score_dtype: torch.dtype = torch.float64,
        tokenize: str | Callable[[str], list[str]] | None = "auto",
        normalize: str | Callable[[str], str] | None = None,
        lowercase: bool = False,
        use_stemmer: bool = False,
        extract: str | Callable[[str], str | None] | None = None,
        pad_token_id: int | Literal["unset"] | None = "unset",
        eos_token_id: int | Iterable[int] | Literal["unset"] | None = "unset",
        unk_token_id: int | None = None,
        ignore_token_ids: int | Iterable[int] | None = None,
        ctc: bool | None = None,
    ) -> None:
        """One measure of one type of ROUGE as a reward.

        Args:
            tokenizer: A Hugging Face tokenizer or processor, or a tokenizer's name or folder. Text needs one only
                if special tokens mark the reasoning. Token IDs need it, or both `pad_token_id` and `eos_token_id`.
            column: The data set's column of references.
            rouge_key: "rouge1" to "rouge9", "rougeL" or "rougeLsum".
            measure: The one to return.
            accumulate: With several references: "best" takes the one with the highest F-measure, "avg" averages
                each measure, and "max" takes the highest precision and the highest recall, as COCO does.
            beta: How many times as much recall weighs as precision in the F-measure. COCO's is 1.2.
            separator_token_ids: For rougeLsum on token IDs, the IDs that end a sentence. No type scores them.
            separator_tokens: The same as text: for lists of words, or for `tokenizer` to look up. With
                `tokenize`, they replace the line break as the end of a sentence.
            split_sentences: For rougeLsum with `tokenize`, a function from a text to its sentences, such as
                NLTK's `sent_tokenize`. By default sentences end at line breaks.
            score_eos: Whether an end token is appended to each reference, and to each completion whose IDs
                end with an EOS, so that an answer which was cut off earns less.
            score_dtype: The precision of the rewards, which are Python floats.
            tokenize: How text is split. "auto" splits references in text by "words", and compares those in
                token IDs as they are. With any other splitter, such as "words" or "13a", IDs are decoded and
                split too. None compares the tokenizer's IDs of the text.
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
            pad_token_id: The ID of padding, which is dropped, or None if there is none. Token IDs need
                `tokenizer`, or both this and `eos_token_id`.
            eos_token_id: The ID or IDs that end a row, besides the tokenizer's, or None if there is none.
            unk_token_id: An ID that keeps its position and matches nothing.
            ignore_token_ids: More IDs to drop, whatever other role they have.
            ctc: Whether predicted IDs are CTC frames, whose repeats merge unless the pad ID parts them. By
                default the tokenizer says, or in a Trainer the model. IDs that are already collapsed need False.
        """
