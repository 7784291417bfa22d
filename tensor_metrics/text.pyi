# Written by `python -m tools.make_stubs`. Edit the source, not this file.
"""The scores to publish, from strings or from token IDs that a tokenizer decodes."""

import torch
from collections.abc import Callable
from collections.abc import Iterable
from collections.abc import Sequence
from tensor_metrics import TensorBLEU
from tensor_metrics import TensorCIDEr
from tensor_metrics import TensorErrorRate
from tensor_metrics import TensorMETEOR
from tensor_metrics import TensorROUGE
from tensor_metrics.scores.bleu import TextBLEU as _TextBLEU
from tensor_metrics.scores.chrf import TextCHRF as _TextCHRF
from tensor_metrics.scores.cider import TextCIDEr as _TextCIDEr
from tensor_metrics.scores.error_rate import TextCER as _TextCER
from tensor_metrics.scores.error_rate import TextWER as _TextWER
from tensor_metrics.scores.meteor import TextMETEOR as _TextMETEOR
from tensor_metrics.scores.question_answering import TextExactMatch as _TextExactMatch
from tensor_metrics.scores.question_answering import TextF1 as _TextF1
from tensor_metrics.scores.rouge import TextROUGE as _TextROUGE
from tensor_metrics.scores.ter import TextTER as _TextTER
from tensor_metrics.support.public_calls import Tokens
from typing import Any
from typing import Literal

__all__ = [
    "TextBLEU",
    "TextCER",
    "TextCHRF",
    "TextCIDEr",
    "TextExactMatch",
    "TextF1",
    "TextMETEOR",
    "TextROUGE",
    "TextTER",
    "TextWER",
]

class TextCHRF(_TextCHRF):
    """sacreBLEU's chrF ÷ 100, of strings or of token IDs that `tokenizer` decodes.

    Args:
        char_order: The highest order of character n-grams.
        word_order: The highest order of word n-grams. 2 gives chrF++.
        beta: How many times as much recall weighs as precision.
        whitespace: Whether white space counts as characters.
        eps_smoothing: Whether to average each order's F-score, as NLTK, Moses and TorchMetrics do.
        reduction: "corpus" scores the counts of all rows together;
            "mean" averages the sentence scores;
            "none" returns the sentence scores as a vector.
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
        keep_samples: Whether to keep each row's statistics, which `sample_ids`, `compute_rows`,
            `compute_by`, intervals and comparisons need.
        score_dtype: The dtype of the result. Counts are exact, and formulas work in float64, whatever it is.
        sync_on_compute: Whether `compute` gathers all ranks.
        dist_sync_on_step: Whether calling the metric gathers that batch from all ranks.
        process_group: The ranks to gather; all by default.
        dist_sync_fn: Replaces TorchMetrics' function that gathers a tensor.
        distributed_available_fn: Replaces TorchMetrics' function that tells whether there are other ranks.
        compute_with_cache: Has no effect. A rank that answered from a cache would leave the others waiting.
        compute_on_cpu: Has no effect.
    """

    char_order: int
    word_order: int
    beta: float
    whitespace: bool
    eps_smoothing: bool
    normalize: str | Callable[[str], str] | None
    lowercase: bool
    use_stemmer: bool
    extract: str | Callable[[str], str | None] | None
    tokenizer: Any
    pad_token_id: int | Literal["unset"] | None
    eos_token_id: int | Iterable[int] | Literal["unset"] | None
    unk_token_id: int | None
    ignore_token_ids: int | Iterable[int] | None
    ctc: bool | None
    keep_samples: bool
    score_dtype: torch.dtype

    def __init__(
        self,
        *,
        char_order: int = 6,
        word_order: int = 0,
        beta: float = 2.0,
        whitespace: bool = False,
        eps_smoothing: bool = False,
        reduction: Literal["corpus", "mean", "none"] = "corpus",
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
        keep_samples: bool = False,
        score_dtype: torch.dtype = torch.float32,
        sync_on_compute: bool = True,
        dist_sync_on_step: bool = False,
        process_group: Any = None,
        dist_sync_fn: Callable[..., Any] | None = None,
        distributed_available_fn: Any = None,
        compute_with_cache: bool = True,
        compute_on_cpu: bool = False,
    ) -> None:
        """sacreBLEU's chrF ÷ 100, of strings or of token IDs that `tokenizer` decodes.

        Args:
            char_order: The highest order of character n-grams.
            word_order: The highest order of word n-grams. 2 gives chrF++.
            beta: How many times as much recall weighs as precision.
            whitespace: Whether white space counts as characters.
            eps_smoothing: Whether to average each order's F-score, as NLTK, Moses and TorchMetrics do.
            reduction: "corpus" scores the counts of all rows together;
                "mean" averages the sentence scores;
                "none" returns the sentence scores as a vector.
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
            keep_samples: Whether to keep each row's statistics, which `sample_ids`, `compute_rows`,
                `compute_by`, intervals and comparisons need.
            score_dtype: The dtype of the result. Counts are exact, and formulas work in float64, whatever it is.
            sync_on_compute: Whether `compute` gathers all ranks.
            dist_sync_on_step: Whether calling the metric gathers that batch from all ranks.
            process_group: The ranks to gather; all by default.
            dist_sync_fn: Replaces TorchMetrics' function that gathers a tensor.
            distributed_available_fn: Replaces TorchMetrics' function that tells whether there are other ranks.
            compute_with_cache: Has no effect. A rank that answered from a cache would leave the others waiting.
            compute_on_cpu: Has no effect.
        """

class TextExactMatch(_TextExactMatch):
    """The share of answers that equal one of their references once normalised.

    For SQuAD's number, pass `normalize="squad", tokenize="none"`.

    Args:
        reduction: "mean" averages the sentence scores;
            "none" returns the sentence scores as a vector.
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
        keep_samples: Whether to keep each row's statistics, which `sample_ids`, `compute_rows`,
            `compute_by`, intervals and comparisons need.
        score_dtype: The dtype of the result. Counts are exact, and formulas work in float64, whatever it is.
        sync_on_compute: Whether `compute` gathers all ranks.
        dist_sync_on_step: Whether calling the metric gathers that batch from all ranks.
        process_group: The ranks to gather; all by default.
        dist_sync_fn: Replaces TorchMetrics' function that gathers a tensor.
        distributed_available_fn: Replaces TorchMetrics' function that tells whether there are other ranks.
        compute_with_cache: Has no effect. A rank that answered from a cache would leave the others waiting.
        compute_on_cpu: Has no effect.
    """

    normalize: str | Callable[[str], str] | None
    lowercase: bool
    use_stemmer: bool
    extract: str | Callable[[str], str | None] | None
    tokenizer: Any
    pad_token_id: int | Literal["unset"] | None
    eos_token_id: int | Iterable[int] | Literal["unset"] | None
    unk_token_id: int | None
    ignore_token_ids: int | Iterable[int] | None
    ctc: bool | None
    keep_samples: bool
    score_dtype: torch.dtype

    def __init__(
        self,
        *,
        reduction: Literal["mean", "none"] = "mean",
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
        keep_samples: bool = False,
        score_dtype: torch.dtype = torch.float32,
        sync_on_compute: bool = True,
        dist_sync_on_step: bool = False,
        process_group: Any = None,
        dist_sync_fn: Callable[..., Any] | None = None,
        distributed_available_fn: Any = None,
        compute_with_cache: bool = True,
        compute_on_cpu: bool = False,
    ) -> None:
        """The share of answers that equal one of their references once normalised.

        For SQuAD's number, pass `normalize="squad", tokenize="none"`.

        Args:
            reduction: "mean" averages the sentence scores;
                "none" returns the sentence scores as a vector.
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
            keep_samples: Whether to keep each row's statistics, which `sample_ids`, `compute_rows`,
                `compute_by`, intervals and comparisons need.
            score_dtype: The dtype of the result. Counts are exact, and formulas work in float64, whatever it is.
            sync_on_compute: Whether `compute` gathers all ranks.
            dist_sync_on_step: Whether calling the metric gathers that batch from all ranks.
            process_group: The ranks to gather; all by default.
            dist_sync_fn: Replaces TorchMetrics' function that gathers a tensor.
            distributed_available_fn: Replaces TorchMetrics' function that tells whether there are other ranks.
            compute_with_cache: Has no effect. A rank that answered from a cache would leave the others waiting.
            compute_on_cpu: Has no effect.
        """

class TextF1(_TextF1):
    """The mean over answers of the F1 of their words against the best reference.

    For SQuAD's number, pass `normalize="squad", tokenize="none"`.

    Args:
        reduction: "mean" averages the sentence scores;
            "none" returns the sentence scores as a vector.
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
        keep_samples: Whether to keep each row's statistics, which `sample_ids`, `compute_rows`,
            `compute_by`, intervals and comparisons need.
        score_dtype: The dtype of the result. Counts are exact, and formulas work in float64, whatever it is.
        sync_on_compute: Whether `compute` gathers all ranks.
        dist_sync_on_step: Whether calling the metric gathers that batch from all ranks.
        process_group: The ranks to gather; all by default.
        dist_sync_fn: Replaces TorchMetrics' function that gathers a tensor.
        distributed_available_fn: Replaces TorchMetrics' function that tells whether there are other ranks.
        compute_with_cache: Has no effect. A rank that answered from a cache would leave the others waiting.
        compute_on_cpu: Has no effect.
    """

    normalize: str | Callable[[str], str] | None
    lowercase: bool
    use_stemmer: bool
    extract: str | Callable[[str], str | None] | None
    tokenizer: Any
    pad_token_id: int | Literal["unset"] | None
    eos_token_id: int | Iterable[int] | Literal["unset"] | None
    unk_token_id: int | None
    ignore_token_ids: int | Iterable[int] | None
    ctc: bool | None
    keep_samples: bool
    score_dtype: torch.dtype

    def __init__(
        self,
        *,
        reduction: Literal["mean", "none"] = "mean",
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
        keep_samples: bool = False,
        score_dtype: torch.dtype = torch.float32,
        sync_on_compute: bool = True,
        dist_sync_on_step: bool = False,
        process_group: Any = None,
        dist_sync_fn: Callable[..., Any] | None = None,
        distributed_available_fn: Any = None,
        compute_with_cache: bool = True,
        compute_on_cpu: bool = False,
    ) -> None:
        """The mean over answers of the F1 of their words against the best reference.

        For SQuAD's number, pass `normalize="squad", tokenize="none"`.

        Args:
            reduction: "mean" averages the sentence scores;
                "none" returns the sentence scores as a vector.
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
            keep_samples: Whether to keep each row's statistics, which `sample_ids`, `compute_rows`,
                `compute_by`, intervals and comparisons need.
            score_dtype: The dtype of the result. Counts are exact, and formulas work in float64, whatever it is.
            sync_on_compute: Whether `compute` gathers all ranks.
            dist_sync_on_step: Whether calling the metric gathers that batch from all ranks.
            process_group: The ranks to gather; all by default.
            dist_sync_fn: Replaces TorchMetrics' function that gathers a tensor.
            distributed_available_fn: Replaces TorchMetrics' function that tells whether there are other ranks.
            compute_with_cache: Has no effect. A rank that answered from a cache would leave the others waiting.
            compute_on_cpu: Has no effect.
        """

class TextTER(_TextTER):
    """sacreBLEU's TER ÷ 100, of strings or of token IDs that `tokenizer` decodes. Lower is better.

    Args:
        reduction: "corpus" scores the counts of all rows together;
            "mean" averages the sentence scores;
            "none" returns the sentence scores as a vector.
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
        keep_samples: Whether to keep each row's statistics, which `sample_ids`, `compute_rows`,
            `compute_by`, intervals and comparisons need.
        score_dtype: The dtype of the result. Counts are exact, and formulas work in float64, whatever it is.
        sync_on_compute: Whether `compute` gathers all ranks.
        dist_sync_on_step: Whether calling the metric gathers that batch from all ranks.
        process_group: The ranks to gather; all by default.
        dist_sync_fn: Replaces TorchMetrics' function that gathers a tensor.
        distributed_available_fn: Replaces TorchMetrics' function that tells whether there are other ranks.
        compute_with_cache: Has no effect. A rank that answered from a cache would leave the others waiting.
        compute_on_cpu: Has no effect.
    """

    normalize: str | Callable[[str], str] | None
    lowercase: bool
    use_stemmer: bool
    extract: str | Callable[[str], str | None] | None
    tokenizer: Any
    pad_token_id: int | Literal["unset"] | None
    eos_token_id: int | Iterable[int] | Literal["unset"] | None
    unk_token_id: int | None
    ignore_token_ids: int | Iterable[int] | None
    ctc: bool | None
    keep_samples: bool
    score_dtype: torch.dtype

    def __init__(
        self,
        *,
        reduction: Literal["corpus", "mean", "none"] = "corpus",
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
        keep_samples: bool = False,
        score_dtype: torch.dtype = torch.float32,
        sync_on_compute: bool = True,
        dist_sync_on_step: bool = False,
        process_group: Any = None,
        dist_sync_fn: Callable[..., Any] | None = None,
        distributed_available_fn: Any = None,
        compute_with_cache: bool = True,
        compute_on_cpu: bool = False,
    ) -> None:
        """sacreBLEU's TER ÷ 100, of strings or of token IDs that `tokenizer` decodes. Lower is better.

        Args:
            reduction: "corpus" scores the counts of all rows together;
                "mean" averages the sentence scores;
                "none" returns the sentence scores as a vector.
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
            keep_samples: Whether to keep each row's statistics, which `sample_ids`, `compute_rows`,
                `compute_by`, intervals and comparisons need.
            score_dtype: The dtype of the result. Counts are exact, and formulas work in float64, whatever it is.
            sync_on_compute: Whether `compute` gathers all ranks.
            dist_sync_on_step: Whether calling the metric gathers that batch from all ranks.
            process_group: The ranks to gather; all by default.
            dist_sync_fn: Replaces TorchMetrics' function that gathers a tensor.
            distributed_available_fn: Replaces TorchMetrics' function that tells whether there are other ranks.
            compute_with_cache: Has no effect. A rank that answered from a cache would leave the others waiting.
            compute_on_cpu: Has no effect.
        """

class TextBLEU(_TextBLEU, TensorBLEU):
    """sacreBLEU's BLEU ÷ 100, of strings or of token IDs that `tokenizer` decodes.

    Args:
        n_gram: The highest order: 4, or the length of `weights`.
        weights: One for each order, not negative and not normalised; uniform by default.
        convention: Whose BLEU to equal. They differ on short rows and in their defaults.
        smoothing: What stands in for an order without matches. "auto" is "exp", or with NLTK "none".
        smoothing_value: The floor (0.1) or the k of add-k (1).
        effective_order: Whether to leave out the orders that a short prediction cannot have. By default
            only sacreBLEU's sentence scores do.
        brevity_weight: The exponent of the brevity penalty. Below 1, short predictions lose less.
        reduction: "corpus" scores the counts of all rows together;
            "mean" averages the sentence scores;
            "none" returns the sentence scores as a vector.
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
        keep_samples: Whether to keep each row's statistics, which `sample_ids`, `compute_rows`,
            `compute_by`, intervals and comparisons need.
        score_dtype: The dtype of the result. Counts are exact, and formulas work in float64, whatever it is.
        sync_on_compute: Whether `compute` gathers all ranks.
        dist_sync_on_step: Whether calling the metric gathers that batch from all ranks.
        process_group: The ranks to gather; all by default.
        dist_sync_fn: Replaces TorchMetrics' function that gathers a tensor.
        distributed_available_fn: Replaces TorchMetrics' function that tells whether there are other ranks.
        compute_with_cache: Has no effect. A rank that answered from a cache would leave the others waiting.
        compute_on_cpu: Has no effect.
    """


    def __init__(
        self,
        *,
        n_gram: int | None = None,
        weights: Sequence[float] | None = None,
        convention: Literal["sacrebleu", "nltk"] = "sacrebleu",
        smoothing: Literal["auto", "none", "floor", "add-k", "exp", "method4"] = "auto",
        smoothing_value: float | None = None,
        effective_order: bool | None = None,
        brevity_weight: float = 1.0,
        reduction: Literal["corpus", "mean", "none"] = "corpus",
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
        keep_samples: bool = False,
        score_dtype: torch.dtype = torch.float32,
        sync_on_compute: bool = True,
        dist_sync_on_step: bool = False,
        process_group: Any = None,
        dist_sync_fn: Callable[..., Any] | None = None,
        distributed_available_fn: Any = None,
        compute_with_cache: bool = True,
        compute_on_cpu: bool = False,
    ) -> None:
        """sacreBLEU's BLEU ÷ 100, of strings or of token IDs that `tokenizer` decodes.

        Args:
            n_gram: The highest order: 4, or the length of `weights`.
            weights: One for each order, not negative and not normalised; uniform by default.
            convention: Whose BLEU to equal. They differ on short rows and in their defaults.
            smoothing: What stands in for an order without matches. "auto" is "exp", or with NLTK "none".
            smoothing_value: The floor (0.1) or the k of add-k (1).
            effective_order: Whether to leave out the orders that a short prediction cannot have. By default
                only sacreBLEU's sentence scores do.
            brevity_weight: The exponent of the brevity penalty. Below 1, short predictions lose less.
            reduction: "corpus" scores the counts of all rows together;
                "mean" averages the sentence scores;
                "none" returns the sentence scores as a vector.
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
            keep_samples: Whether to keep each row's statistics, which `sample_ids`, `compute_rows`,
                `compute_by`, intervals and comparisons need.
            score_dtype: The dtype of the result. Counts are exact, and formulas work in float64, whatever it is.
            sync_on_compute: Whether `compute` gathers all ranks.
            dist_sync_on_step: Whether calling the metric gathers that batch from all ranks.
            process_group: The ranks to gather; all by default.
            dist_sync_fn: Replaces TorchMetrics' function that gathers a tensor.
            distributed_available_fn: Replaces TorchMetrics' function that tells whether there are other ranks.
            compute_with_cache: Has no effect. A rank that answered from a cache would leave the others waiting.
            compute_on_cpu: Has no effect.
        """

class TextCER(_TextCER, TensorErrorRate):
    """jiwer's character error rate, of strings or of token IDs that `tokenizer` decodes.

    Args:
        measure: "error_rate"; its parts "substitutions", "deletions" and "insertions", each over the
            reference's length; the match error rate, "mer"; or the word information lost, "wil". All but
            the first need RapidFuzz. Of several references, each takes the one with the lowest error rate.
        reduction: "corpus" scores the counts of all rows together;
            "mean" averages the sentence scores;
            "none" returns the sentence scores as a vector.
        tokenize: None scores token IDs, or lists of words, as they are. Otherwise each row is a sentence,
            as a string or as IDs to decode, and this splits it: "13a" or another of sacreBLEU's names,
            "words", "multilingual", "unspaced", "rouge-score", "characters", or a function from a string
            to its words. "auto" is "characters", with a check that it suits the data. A function that is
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
        keep_samples: Whether to keep each row's statistics, which `sample_ids`, `compute_rows`,
            `compute_by`, intervals and comparisons need.
        score_dtype: The dtype of the result. Counts are exact, and formulas work in float64, whatever it is.
        sync_on_compute: Whether `compute` gathers all ranks.
        dist_sync_on_step: Whether calling the metric gathers that batch from all ranks.
        process_group: The ranks to gather; all by default.
        dist_sync_fn: Replaces TorchMetrics' function that gathers a tensor.
        distributed_available_fn: Replaces TorchMetrics' function that tells whether there are other ranks.
        compute_with_cache: Has no effect. A rank that answered from a cache would leave the others waiting.
        compute_on_cpu: Has no effect.
    """


    def __init__(
        self,
        *,
        measure: Literal["error_rate", "substitutions", "deletions", "insertions", "mer", "wil"] = "error_rate",
        reduction: Literal["corpus", "mean", "none"] = "corpus",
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
        keep_samples: bool = False,
        score_dtype: torch.dtype = torch.float32,
        sync_on_compute: bool = True,
        dist_sync_on_step: bool = False,
        process_group: Any = None,
        dist_sync_fn: Callable[..., Any] | None = None,
        distributed_available_fn: Any = None,
        compute_with_cache: bool = True,
        compute_on_cpu: bool = False,
    ) -> None:
        """jiwer's character error rate, of strings or of token IDs that `tokenizer` decodes.

        Args:
            measure: "error_rate"; its parts "substitutions", "deletions" and "insertions", each over the
                reference's length; the match error rate, "mer"; or the word information lost, "wil". All but
                the first need RapidFuzz. Of several references, each takes the one with the lowest error rate.
            reduction: "corpus" scores the counts of all rows together;
                "mean" averages the sentence scores;
                "none" returns the sentence scores as a vector.
            tokenize: None scores token IDs, or lists of words, as they are. Otherwise each row is a sentence,
                as a string or as IDs to decode, and this splits it: "13a" or another of sacreBLEU's names,
                "words", "multilingual", "unspaced", "rouge-score", "characters", or a function from a string
                to its words. "auto" is "characters", with a check that it suits the data. A function that is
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
            keep_samples: Whether to keep each row's statistics, which `sample_ids`, `compute_rows`,
                `compute_by`, intervals and comparisons need.
            score_dtype: The dtype of the result. Counts are exact, and formulas work in float64, whatever it is.
            sync_on_compute: Whether `compute` gathers all ranks.
            dist_sync_on_step: Whether calling the metric gathers that batch from all ranks.
            process_group: The ranks to gather; all by default.
            dist_sync_fn: Replaces TorchMetrics' function that gathers a tensor.
            distributed_available_fn: Replaces TorchMetrics' function that tells whether there are other ranks.
            compute_with_cache: Has no effect. A rank that answered from a cache would leave the others waiting.
            compute_on_cpu: Has no effect.
        """

class TextCIDEr(_TextCIDEr, TensorCIDEr):
    """pycocoevalcap's CIDEr-D on the same words, of strings or of token IDs that `tokenizer` decodes.

    Args:
        corpus: The references of every image in the data set, in any form that `target` takes, or a dict of
            them. Its document frequencies weigh the n-grams, so it is never just the batch.
        reduction: "mean" averages the sentence scores;
            "none" returns the sentence scores as a vector.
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
        keep_samples: Whether to keep each row's statistics, which `sample_ids`, `compute_rows`,
            `compute_by`, intervals and comparisons need.
        score_dtype: The dtype of the result. Counts are exact, and formulas work in float64, whatever it is.
        sync_on_compute: Whether `compute` gathers all ranks.
        dist_sync_on_step: Whether calling the metric gathers that batch from all ranks.
        process_group: The ranks to gather; all by default.
        dist_sync_fn: Replaces TorchMetrics' function that gathers a tensor.
        distributed_available_fn: Replaces TorchMetrics' function that tells whether there are other ranks.
        compute_with_cache: Has no effect. A rank that answered from a cache would leave the others waiting.
        compute_on_cpu: Has no effect.
    """


    def __init__(
        self,
        corpus: Tokens,
        *,
        reduction: Literal["mean", "none"] = "mean",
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
        keep_samples: bool = False,
        score_dtype: torch.dtype = torch.float32,
        sync_on_compute: bool = True,
        dist_sync_on_step: bool = False,
        process_group: Any = None,
        dist_sync_fn: Callable[..., Any] | None = None,
        distributed_available_fn: Any = None,
        compute_with_cache: bool = True,
        compute_on_cpu: bool = False,
    ) -> None:
        """pycocoevalcap's CIDEr-D on the same words, of strings or of token IDs that `tokenizer` decodes.

        Args:
            corpus: The references of every image in the data set, in any form that `target` takes, or a dict of
                them. Its document frequencies weigh the n-grams, so it is never just the batch.
            reduction: "mean" averages the sentence scores;
                "none" returns the sentence scores as a vector.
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
            keep_samples: Whether to keep each row's statistics, which `sample_ids`, `compute_rows`,
                `compute_by`, intervals and comparisons need.
            score_dtype: The dtype of the result. Counts are exact, and formulas work in float64, whatever it is.
            sync_on_compute: Whether `compute` gathers all ranks.
            dist_sync_on_step: Whether calling the metric gathers that batch from all ranks.
            process_group: The ranks to gather; all by default.
            dist_sync_fn: Replaces TorchMetrics' function that gathers a tensor.
            distributed_available_fn: Replaces TorchMetrics' function that tells whether there are other ranks.
            compute_with_cache: Has no effect. A rank that answered from a cache would leave the others waiting.
            compute_on_cpu: Has no effect.
        """

class TextMETEOR(_TextMETEOR, TensorMETEOR):
    """NLTK's METEOR, of strings or of token IDs that `tokenizer` decodes.

    Unlike `TensorMETEOR`, it matches stems by default. Synonyms need `wordnet`.

    Args:
        wordnet: An NLTK WordNet reader, such as `nltk.corpus.wordnet`, by which words then pair as synonyms.
        alpha: The weight of recall against precision.
        beta: The exponent of the penalty for scattered matches.
        gamma: The weight of that penalty.
        use_stemmer: Whether words that are left unpaired then pair by their Porter stems.
        stem_table: The stem stage for token IDs: the stem ID of each, as `build_stem_table` makes it. A
            negative entry is no stem.
        reduction: "mean" averages the sentence scores;
            "none" returns the sentence scores as a vector.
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
        keep_samples: Whether to keep each row's statistics, which `sample_ids`, `compute_rows`,
            `compute_by`, intervals and comparisons need.
        score_dtype: The dtype of the result. Counts are exact, and formulas work in float64, whatever it is.
        sync_on_compute: Whether `compute` gathers all ranks.
        dist_sync_on_step: Whether calling the metric gathers that batch from all ranks.
        process_group: The ranks to gather; all by default.
        dist_sync_fn: Replaces TorchMetrics' function that gathers a tensor.
        distributed_available_fn: Replaces TorchMetrics' function that tells whether there are other ranks.
        compute_with_cache: Has no effect. A rank that answered from a cache would leave the others waiting.
        compute_on_cpu: Has no effect.
    """


    def __init__(
        self,
        wordnet: Any = None,
        *,
        alpha: float = 0.9,
        beta: float = 3.0,
        gamma: float = 0.5,
        use_stemmer: bool = True,
        stem_table: Tokens | None = None,
        reduction: Literal["mean", "none"] = "mean",
        tokenize: str | Callable[[str], list[str]] | None = "auto",
        normalize: str | Callable[[str], str] | None = None,
        lowercase: bool = False,
        extract: str | Callable[[str], str | None] | None = None,
        tokenizer: Any = None,
        pad_token_id: int | Literal["unset"] | None = "unset",
        eos_token_id: int | Iterable[int] | Literal["unset"] | None = "unset",
        unk_token_id: int | None = None,
        ignore_token_ids: int | Iterable[int] | None = None,
        ctc: bool | None = None,
        keep_samples: bool = False,
        score_dtype: torch.dtype = torch.float32,
        sync_on_compute: bool = True,
        dist_sync_on_step: bool = False,
        process_group: Any = None,
        dist_sync_fn: Callable[..., Any] | None = None,
        distributed_available_fn: Any = None,
        compute_with_cache: bool = True,
        compute_on_cpu: bool = False,
    ) -> None:
        """NLTK's METEOR, of strings or of token IDs that `tokenizer` decodes.

        Unlike `TensorMETEOR`, it matches stems by default. Synonyms need `wordnet`.

        Args:
            wordnet: An NLTK WordNet reader, such as `nltk.corpus.wordnet`, by which words then pair as synonyms.
            alpha: The weight of recall against precision.
            beta: The exponent of the penalty for scattered matches.
            gamma: The weight of that penalty.
            use_stemmer: Whether words that are left unpaired then pair by their Porter stems.
            stem_table: The stem stage for token IDs: the stem ID of each, as `build_stem_table` makes it. A
                negative entry is no stem.
            reduction: "mean" averages the sentence scores;
                "none" returns the sentence scores as a vector.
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
            keep_samples: Whether to keep each row's statistics, which `sample_ids`, `compute_rows`,
                `compute_by`, intervals and comparisons need.
            score_dtype: The dtype of the result. Counts are exact, and formulas work in float64, whatever it is.
            sync_on_compute: Whether `compute` gathers all ranks.
            dist_sync_on_step: Whether calling the metric gathers that batch from all ranks.
            process_group: The ranks to gather; all by default.
            dist_sync_fn: Replaces TorchMetrics' function that gathers a tensor.
            distributed_available_fn: Replaces TorchMetrics' function that tells whether there are other ranks.
            compute_with_cache: Has no effect. A rank that answered from a cache would leave the others waiting.
            compute_on_cpu: Has no effect.
        """

class TextROUGE(_TextROUGE, TensorROUGE):
    """ROUGE on words in any script, of strings or of token IDs that `tokenizer` decodes.

    It equals rouge-score's on ASCII text, and with `tokenize="rouge-score"` on any text.

    Args:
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
        reduction: "mean" averages the sentence scores;
            "none" returns the sentence scores as a vector.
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
        keep_samples: Whether to keep each row's statistics, which `sample_ids`, `compute_rows`,
            `compute_by`, intervals and comparisons need.
        score_dtype: The dtype of the result. Counts are exact, and formulas work in float64, whatever it is.
        sync_on_compute: Whether `compute` gathers all ranks.
        dist_sync_on_step: Whether calling the metric gathers that batch from all ranks.
        process_group: The ranks to gather; all by default.
        dist_sync_fn: Replaces TorchMetrics' function that gathers a tensor.
        distributed_available_fn: Replaces TorchMetrics' function that tells whether there are other ranks.
        compute_with_cache: Has no effect. A rank that answered from a cache would leave the others waiting.
        compute_on_cpu: Has no effect.
    """


    def __init__(
        self,
        rouge_key: str = "rougeL",
        *,
        measure: Literal["precision", "recall", "fmeasure"] = "fmeasure",
        accumulate: Literal["best", "avg", "max"] = "best",
        beta: float = 1.0,
        separator_token_ids: int | Iterable[int] | None = None,
        separator_tokens: str | Iterable[str] | None = None,
        split_sentences: Callable[[str], list[str]] | None = None,
        reduction: Literal["mean", "none"] = "mean",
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
        keep_samples: bool = False,
        score_dtype: torch.dtype = torch.float32,
        sync_on_compute: bool = True,
        dist_sync_on_step: bool = False,
        process_group: Any = None,
        dist_sync_fn: Callable[..., Any] | None = None,
        distributed_available_fn: Any = None,
        compute_with_cache: bool = True,
        compute_on_cpu: bool = False,
    ) -> None:
        """ROUGE on words in any script, of strings or of token IDs that `tokenizer` decodes.

        It equals rouge-score's on ASCII text, and with `tokenize="rouge-score"` on any text.

        Args:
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
            reduction: "mean" averages the sentence scores;
                "none" returns the sentence scores as a vector.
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
            keep_samples: Whether to keep each row's statistics, which `sample_ids`, `compute_rows`,
                `compute_by`, intervals and comparisons need.
            score_dtype: The dtype of the result. Counts are exact, and formulas work in float64, whatever it is.
            sync_on_compute: Whether `compute` gathers all ranks.
            dist_sync_on_step: Whether calling the metric gathers that batch from all ranks.
            process_group: The ranks to gather; all by default.
            dist_sync_fn: Replaces TorchMetrics' function that gathers a tensor.
            distributed_available_fn: Replaces TorchMetrics' function that tells whether there are other ranks.
            compute_with_cache: Has no effect. A rank that answered from a cache would leave the others waiting.
            compute_on_cpu: Has no effect.
        """

class TextWER(_TextWER, TensorErrorRate):
    """jiwer's word error rate, of strings or of token IDs that `tokenizer` decodes.

    Args:
        measure: "error_rate"; its parts "substitutions", "deletions" and "insertions", each over the
            reference's length; the match error rate, "mer"; or the word information lost, "wil". All but
            the first need RapidFuzz. Of several references, each takes the one with the lowest error rate.
        reduction: "corpus" scores the counts of all rows together;
            "mean" averages the sentence scores;
            "none" returns the sentence scores as a vector.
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
        keep_samples: Whether to keep each row's statistics, which `sample_ids`, `compute_rows`,
            `compute_by`, intervals and comparisons need.
        score_dtype: The dtype of the result. Counts are exact, and formulas work in float64, whatever it is.
        sync_on_compute: Whether `compute` gathers all ranks.
        dist_sync_on_step: Whether calling the metric gathers that batch from all ranks.
        process_group: The ranks to gather; all by default.
        dist_sync_fn: Replaces TorchMetrics' function that gathers a tensor.
        distributed_available_fn: Replaces TorchMetrics' function that tells whether there are other ranks.
        compute_with_cache: Has no effect. A rank that answered from a cache would leave the others waiting.
        compute_on_cpu: Has no effect.
    """


    def __init__(
        self,
        *,
        measure: Literal["error_rate", "substitutions", "deletions", "insertions", "mer", "wil"] = "error_rate",
        reduction: Literal["corpus", "mean", "none"] = "corpus",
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
        keep_samples: bool = False,
        score_dtype: torch.dtype = torch.float32,
        sync_on_compute: bool = True,
        dist_sync_on_step: bool = False,
        process_group: Any = None,
        dist_sync_fn: Callable[..., Any] | None = None,
        distributed_available_fn: Any = None,
        compute_with_cache: bool = True,
        compute_on_cpu: bool = False,
    ) -> None:
        """jiwer's word error rate, of strings or of token IDs that `tokenizer` decodes.

        Args:
            measure: "error_rate"; its parts "substitutions", "deletions" and "insertions", each over the
                reference's length; the match error rate, "mer"; or the word information lost, "wil". All but
                the first need RapidFuzz. Of several references, each takes the one with the lowest error rate.
            reduction: "corpus" scores the counts of all rows together;
                "mean" averages the sentence scores;
                "none" returns the sentence scores as a vector.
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
            keep_samples: Whether to keep each row's statistics, which `sample_ids`, `compute_rows`,
                `compute_by`, intervals and comparisons need.
            score_dtype: The dtype of the result. Counts are exact, and formulas work in float64, whatever it is.
            sync_on_compute: Whether `compute` gathers all ranks.
            dist_sync_on_step: Whether calling the metric gathers that batch from all ranks.
            process_group: The ranks to gather; all by default.
            dist_sync_fn: Replaces TorchMetrics' function that gathers a tensor.
            distributed_available_fn: Replaces TorchMetrics' function that tells whether there are other ranks.
            compute_with_cache: Has no effect. A rank that answered from a cache would leave the others waiting.
            compute_on_cpu: Has no effect.
        """
