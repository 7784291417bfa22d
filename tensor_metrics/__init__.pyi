# Written by `python -m tools.make_stubs`. Edit the source, not this file.
"""Exact, fast BLEU, ROUGE and their relatives on token-ID tensors, as TorchMetrics modules."""

import torch
from collections.abc import Callable
from collections.abc import Iterable
from collections.abc import Sequence
from tensor_metrics import functional as functional
from tensor_metrics import rewards as rewards
from tensor_metrics import text as text
from tensor_metrics.batch.batch import Batch as Batch
from tensor_metrics.forms.collection import MetricCollection as MetricCollection
from tensor_metrics.forms.comparisons import Comparison as Comparison
from tensor_metrics.forms.comparisons import compare as compare
from tensor_metrics.forms.comparisons import paired_test as paired_test
from tensor_metrics.forms.function import corpus_function as corpus_function
from tensor_metrics.forms.function import sentence_function as sentence_function
from tensor_metrics.forms.metric import ScoreMetric as ScoreMetric
from tensor_metrics.forms.report import Report as Report
from tensor_metrics.forms.report import report as report
from tensor_metrics.integrations.huggingface.trainer_metrics import TrainerMetrics as TrainerMetrics
from tensor_metrics.kernels.backend import use_backend as use_backend
from tensor_metrics.score import MeanScore as MeanScore
from tensor_metrics.score import Score as Score
from tensor_metrics.score import SetScore as SetScore
from tensor_metrics.scores.bleu import TensorBLEU as _TensorBLEU
from tensor_metrics.scores.cider import TensorCIDEr as _TensorCIDEr
from tensor_metrics.scores.diversity import TensorDistinct as _TensorDistinct
from tensor_metrics.scores.diversity import TensorSelfBLEU as _TensorSelfBLEU
from tensor_metrics.scores.dureader import TensorDuReaderBLEU as _TensorDuReaderBLEU
from tensor_metrics.scores.error_rate import TensorErrorRate as _TensorErrorRate
from tensor_metrics.scores.gleu import TensorGLEU as _TensorGLEU
from tensor_metrics.scores.length import TensorLength as _TensorLength
from tensor_metrics.scores.meteor import TensorMETEOR as _TensorMETEOR
from tensor_metrics.scores.pool_bleu import TensorPoolBLEU as _TensorPoolBLEU
from tensor_metrics.scores.rouge import TensorROUGE as _TensorROUGE
from tensor_metrics.state.fixed_point import from_fixed_point as from_fixed_point
from tensor_metrics.state.fixed_point import to_fixed_point as to_fixed_point
from tensor_metrics.support.public_calls import Tokens
from tensor_metrics.support.version import __version__ as __version__
from tensor_metrics.text import TextBLEU as TextBLEU
from tensor_metrics.text import TextCER as TextCER
from tensor_metrics.text import TextCHRF as TextCHRF
from tensor_metrics.text import TextCIDEr as TextCIDEr
from tensor_metrics.text import TextExactMatch as TextExactMatch
from tensor_metrics.text import TextF1 as TextF1
from tensor_metrics.text import TextMETEOR as TextMETEOR
from tensor_metrics.text import TextROUGE as TextROUGE
from tensor_metrics.text import TextTER as TextTER
from tensor_metrics.text import TextWER as TextWER
from typing import Any
from typing import Literal

__all__ = [
    "Batch",
    "Comparison",
    "MeanScore",
    "MetricCollection",
    "Report",
    "Score",
    "ScoreMetric",
    "SetScore",
    "TensorBLEU",
    "TensorCIDEr",
    "TensorDistinct",
    "TensorDuReaderBLEU",
    "TensorErrorRate",
    "TensorGLEU",
    "TensorLength",
    "TensorMETEOR",
    "TensorPoolBLEU",
    "TensorROUGE",
    "TensorSelfBLEU",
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
    "TrainerMetrics",
    "__version__",
    "compare",
    "corpus_function",
    "from_fixed_point",
    "functional",
    "paired_test",
    "report",
    "rewards",
    "sentence_function",
    "text",
    "to_fixed_point",
    "use_backend",
]

class TensorBLEU(_TensorBLEU):
    """BLEU on token IDs: of the corpus, as the mean of sentence scores, or as their vector.

    >>> bleu = TensorBLEU(pad_token_id=0, eos_token_id=1)
    >>> bleu.update([[0, 5, 6, 7, 8, 1, 1]], [[5, 6, 7, 8, 1, -100]])
    >>> bleu.compute()
    tensor(1.)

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

    n_gram: int | None
    weights: Sequence[float] | None
    convention: Literal["sacrebleu", "nltk"]
    smoothing: Literal["auto", "none", "floor", "add-k", "exp", "method4"]
    smoothing_value: float | None
    effective_order: bool | None
    brevity_weight: float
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
        n_gram: int | None = None,
        weights: Sequence[float] | None = None,
        convention: Literal["sacrebleu", "nltk"] = "sacrebleu",
        smoothing: Literal["auto", "none", "floor", "add-k", "exp", "method4"] = "auto",
        smoothing_value: float | None = None,
        effective_order: bool | None = None,
        brevity_weight: float = 1.0,
        reduction: Literal["corpus", "mean", "none"] = "corpus",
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
        """BLEU on token IDs: of the corpus, as the mean of sentence scores, or as their vector.

        >>> bleu = TensorBLEU(pad_token_id=0, eos_token_id=1)
        >>> bleu.update([[0, 5, 6, 7, 8, 1, 1]], [[5, 6, 7, 8, 1, -100]])
        >>> bleu.compute()
        tensor(1.)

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

class TensorCIDEr(_TensorCIDEr):
    """CIDEr-D on token IDs, on their device. The index of `corpus` stays out of the `state_dict`.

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

    corpus: Tokens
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
        corpus: Tokens,
        *,
        reduction: Literal["mean", "none"] = "mean",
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
        """CIDEr-D on token IDs, on their device. The index of `corpus` stays out of the `state_dict`.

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

class TensorDistinct(_TensorDistinct):
    """Distinct n-grams over all n-grams, from all batches and ranks. Higher is more diverse.

    Args:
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

    n_gram: int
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
        """Distinct n-grams over all n-grams, from all batches and ranks. Higher is more diverse.

        Args:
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

class TensorDuReaderBLEU(_TensorDuReaderBLEU):
    """PaddleNLP's BLEU for DuReader, with bonuses for the right yes/no opinion and for entities.

    `update` and the call take three more keywords, each a list with one entry for each row, or None where
    it has none. `yn_label` is the prediction's opinion, `yn_ref` that of each of its references, and
    `entity_ref` its list of entities, each a row of tokens.

    Args:
        alpha: The weight of the matches with the references that share the prediction's opinion.
        beta: The weight of the matches with the entities.
        n_gram: The highest order: 4, or the length of `weights`.
        weights: One for each order, not negative and not normalised; uniform by default.
        convention: Whose BLEU to equal. They differ on short rows and in their defaults.
        smoothing: What stands in for an order without matches. "auto" is "none", as in PaddleNLP.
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

    alpha: float
    beta: float
    n_gram: int | None
    weights: Sequence[float] | None
    convention: Literal["sacrebleu", "nltk"]
    smoothing: Literal["auto", "none", "floor", "add-k", "exp", "method4"]
    smoothing_value: float | None
    effective_order: bool | None
    brevity_weight: float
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
        alpha: float = 1.0,
        beta: float = 1.0,
        n_gram: int | None = None,
        weights: Sequence[float] | None = None,
        convention: Literal["sacrebleu", "nltk"] = "sacrebleu",
        smoothing: Literal["auto", "none", "floor", "add-k", "exp", "method4"] = "auto",
        smoothing_value: float | None = None,
        effective_order: bool | None = None,
        brevity_weight: float = 1.0,
        reduction: Literal["corpus", "mean", "none"] = "corpus",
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
        """PaddleNLP's BLEU for DuReader, with bonuses for the right yes/no opinion and for entities.

        `update` and the call take three more keywords, each a list with one entry for each row, or None where
        it has none. `yn_label` is the prediction's opinion, `yn_ref` that of each of its references, and
        `entity_ref` its list of entities, each a row of tokens.

        Args:
            alpha: The weight of the matches with the references that share the prediction's opinion.
            beta: The weight of the matches with the entities.
            n_gram: The highest order: 4, or the length of `weights`.
            weights: One for each order, not negative and not normalised; uniform by default.
            convention: Whose BLEU to equal. They differ on short rows and in their defaults.
            smoothing: What stands in for an order without matches. "auto" is "none", as in PaddleNLP.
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

class TensorErrorRate(_TensorErrorRate):
    """Edits over reference tokens; lower is better. An empty reference is silence.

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

    measure: Literal["error_rate", "substitutions", "deletions", "insertions", "mer", "wil"]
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
        measure: Literal["error_rate", "substitutions", "deletions", "insertions", "mer", "wil"] = "error_rate",
        reduction: Literal["corpus", "mean", "none"] = "corpus",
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
        """Edits over reference tokens; lower is better. An empty reference is silence.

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

class TensorGLEU(_TensorGLEU):
    """NLTK's GLEU.

    Args:
        min_len: The lowest order.
        max_len: The highest order.
        reduction: "corpus" scores the counts of all rows together;
            "mean" averages the sentence scores;
            "none" returns the sentence scores as a vector.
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

    min_len: int
    max_len: int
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
        min_len: int = 1,
        max_len: int = 4,
        reduction: Literal["corpus", "mean", "none"] = "corpus",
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
        """NLTK's GLEU.

        Args:
            min_len: The lowest order.
            max_len: The highest order.
            reduction: "corpus" scores the counts of all rows together;
                "mean" averages the sentence scores;
                "none" returns the sentence scores as a vector.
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

class TensorLength(_TensorLength):
    """The mean number of kept tokens in a prediction, so without padding and EOS. It ignores the target.

    Args:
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
        """The mean number of kept tokens in a prediction, so without padding and EOS. It ignores the target.

        Args:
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

class TensorMETEOR(_TensorMETEOR):
    """METEOR on token IDs, where only equal tokens pair unless there is a `stem_table`.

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

    wordnet: Any
    alpha: float
    beta: float
    gamma: float
    use_stemmer: bool
    stem_table: Tokens | None
    normalize: str | Callable[[str], str] | None
    lowercase: bool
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
        wordnet: Any = None,
        *,
        alpha: float = 0.9,
        beta: float = 3.0,
        gamma: float = 0.5,
        use_stemmer: bool = False,
        stem_table: Tokens | None = None,
        reduction: Literal["mean", "none"] = "mean",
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
        """METEOR on token IDs, where only equal tokens pair unless there is a `stem_table`.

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

class TensorROUGE(_TensorROUGE):
    """One measure of one type of ROUGE on token IDs.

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

    rouge_key: str
    measure: Literal["precision", "recall", "fmeasure"]
    accumulate: Literal["best", "avg", "max"]
    beta: float
    separator_token_ids: int | Iterable[int] | None
    separator_tokens: str | Iterable[str] | None
    split_sentences: Callable[[str], list[str]] | None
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
        rouge_key: str = "rougeL",
        *,
        measure: Literal["precision", "recall", "fmeasure"] = "fmeasure",
        accumulate: Literal["best", "avg", "max"] = "best",
        beta: float = 1.0,
        separator_token_ids: int | Iterable[int] | None = None,
        separator_tokens: str | Iterable[str] | None = None,
        split_sentences: Callable[[str], list[str]] | None = None,
        reduction: Literal["mean", "none"] = "mean",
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
        """One measure of one type of ROUGE on token IDs.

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

class TensorSelfBLEU(_TensorSelfBLEU):
    """The BLEU of each row against all the others, from all batches and ranks. Lower is more diverse.

    Args:
        n_gram: The highest order: 4, or the length of `weights`.
        weights: One for each order, not negative and not normalised; uniform by default.
        convention: Whose BLEU to equal. They differ on short rows and in their defaults.
        smoothing: What stands in for an order without matches. "auto" is "exp", or with NLTK "none".
        smoothing_value: The floor (0.1) or the k of add-k (1).
        effective_order: Whether to leave out the orders that a short prediction cannot have. By default
            only sacreBLEU's sentence scores do.
        brevity_weight: The exponent of the brevity penalty. Below 1, short predictions lose less.
        reduction: "mean" averages the sentence scores;
            "corpus" scores the counts of all rows together;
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

    n_gram: int | None
    weights: Sequence[float] | None
    convention: Literal["sacrebleu", "nltk"]
    smoothing: Literal["auto", "none", "floor", "add-k", "exp", "method4"]
    smoothing_value: float | None
    effective_order: bool | None
    brevity_weight: float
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
        n_gram: int | None = None,
        weights: Sequence[float] | None = None,
        convention: Literal["sacrebleu", "nltk"] = "sacrebleu",
        smoothing: Literal["auto", "none", "floor", "add-k", "exp", "method4"] = "auto",
        smoothing_value: float | None = None,
        effective_order: bool | None = None,
        brevity_weight: float = 1.0,
        reduction: Literal["mean", "corpus", "none"] = "mean",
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
        """The BLEU of each row against all the others, from all batches and ranks. Lower is more diverse.

        Args:
            n_gram: The highest order: 4, or the length of `weights`.
            weights: One for each order, not negative and not normalised; uniform by default.
            convention: Whose BLEU to equal. They differ on short rows and in their defaults.
            smoothing: What stands in for an order without matches. "auto" is "exp", or with NLTK "none".
            smoothing_value: The floor (0.1) or the k of add-k (1).
            effective_order: Whether to leave out the orders that a short prediction cannot have. By default
                only sacreBLEU's sentence scores do.
            brevity_weight: The exponent of the brevity penalty. Below 1, short predictions lose less.
            reduction: "mean" averages the sentence scores;
                "corpus" scores the counts of all rows together;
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

class TensorPoolBLEU(_TensorPoolBLEU, TensorBLEU):
    """The BLEU of each row against one fixed set of `references`. `update` ignores its target.

    The pool is indexed once. It follows the batches to their device, and stays out of the `state_dict`.

    Args:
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
        reduction: "mean" averages the sentence scores;
            "corpus" scores the counts of all rows together;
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

    references: Tokens
    references_mask: Tokens | None

    def __init__(
        self,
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
        reduction: Literal["mean", "corpus", "none"] = "mean",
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
        """The BLEU of each row against one fixed set of `references`. `update` ignores its target.

        The pool is indexed once. It follows the batches to their device, and stays out of the `state_dict`.

        Args:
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
            reduction: "mean" averages the sentence scores;
                "corpus" scores the counts of all rows together;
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
