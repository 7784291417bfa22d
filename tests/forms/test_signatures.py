"""Every option is a real, documented parameter."""

import inspect
import pickle
import sys
from functools import partial

import pytest
import torch
from torchmetrics import Metric

import tensor_metrics as tm
from tensor_metrics import functional, rewards, text
from tensor_metrics.kernels.torch.padding_and_eos import rule_table
from tests.helpers.contract import METRICS
from tests.helpers.inputs import RULE, load_tokenizer

SCORERS = {
    name: each
    for module in (tm, text, rewards, functional)
    for name in module.__all__
    if hasattr(each := getattr(module, name), "__signature__") or hasattr(each, "score_type")
}
ON_IDS_ALONE = {"bleu_from_stats", "bleu_token_rewards", "teacher_forced"}


@pytest.mark.parametrize("name", SCORERS)
def test_each_option_is_named_and_explained(name):
    parameters = inspect.signature(SCORERS[name]).parameters
    assert all(each.kind in (each.KEYWORD_ONLY, each.POSITIONAL_OR_KEYWORD) for each in parameters.values())
    assert [option for option in parameters if f"\n    {option}: " not in SCORERS[name].__doc__] == []
    text_options = {"tokenizer", "tokenize", "normalize", "lowercase", "use_stemmer"}
    assert (parameters.keys() >= text_options) == (name not in ON_IDS_ALONE)


def positional(call):
    parameters = inspect.signature(call).parameters.values()
    return [each.name for each in parameters if each.kind is each.POSITIONAL_OR_KEYWORD]


def test_positional_parameters_and_defaults():
    assert len(SCORERS) > 40
    assert positional(functional.sentence_rouge) == ["preds", "target", "rouge_key"]
    assert positional(functional.sentence_cider) == ["preds", "target", "corpus"]
    assert positional(functional.pool_bleu) == ["preds", "references"]
    assert positional(rewards.ROUGEReward) == positional(rewards.CIDErReward) == ["tokenizer", "column"]
    assert positional(text.TextMETEOR) == ["wordnet"]
    assert inspect.signature(text.TextBLEU).parameters["tokenize"].default == "auto"
    assert text.TextBLEU().tokenize == "13a"
    assert functional.sentence_bleu(target=[["a"]], preds=[["a"]]) == 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: functional.sentence_bleu([["a"]]), r"sentence_bleu\(\) needs the argument 'target'"),
        (lambda: functional.sentence_bleu([["a"]], [["a"]], 4), "2 positional"),
        (lambda: functional.sentence_bleu([["a"]], [["a"]], preds=[["a"]]), "multiple values"),
        (lambda: functional.self_bleu([["a"]] * 2, target_mask=None), "Unknown option 'target_mask'"),
        (lambda: functional.teacher_forced(torch.ones(1, 1, 1), [[0]]), "'shift'"),
        (lambda: text.TextCIDEr(), r"TextCIDEr\(\) needs the argument 'corpus'"),
    ],
)
def test_bad_calls(call, message):
    with pytest.raises(TypeError, match=message):
        call()


def test_a_remembered_scorer_does_not_pass_an_equal_value_of_the_wrong_type():
    functional.sentence_bleu([["a"]], [["a"]], n_gram=1)
    with pytest.raises(TypeError, match="an integer"):
        functional.sentence_bleu([["a"]], [["a"]], n_gram=True)


@pytest.mark.parametrize("name", METRICS)
def test_options_read_back_show_and_stay(name):
    entry = METRICS[name]
    metric = entry.make(**entry.other)
    for option, value in {**entry.options, **entry.other}.items():
        assert getattr(metric, option) == value
        with pytest.raises(AttributeError, match=f"Build a new .*{option}="):
            setattr(metric, option, "other")
    assert all(f"{option}=" in repr(metric) for option in entry.other)


def test_repr_and_resolved_options(t5_tokenizer):
    metric = tm.TensorBLEU(tokenizer=t5_tokenizer, weights=[0.5, 0.5], reduction="mean")
    assert repr(metric) == (
        "TensorBLEU(n_gram=2, weights=(0.5, 0.5), reduction='mean', tokenizer='google-t5/t5-small')"
    )
    assert metric.tokenizer is metric.clone().tokenizer is t5_tokenizer
    assert len(pickle.dumps(metric)) < 20_000
    with pytest.raises(AttributeError, match="column"):
        rewards.BLEUReward().column = "answer"


def test_clones_and_pickles_find_the_rules_table():
    metric = tm.TensorBLEU(ignore_token_ids=[77, 78], **RULE)
    copies = [metric, metric.clone(), pickle.loads(pickle.dumps(metric))]
    assert len({id(rule_table(each._tokenization.rule.roles, torch.device("cpu"))) for each in copies}) == 1


def test_a_tokenizer_by_name_or_folder(t5_tokenizer, tmp_path):
    t5_tokenizer.save_pretrained(tmp_path)
    expected = tm.TensorBLEU(tokenizer=t5_tokenizer).signature
    for given in ("google-t5/t5-small", tmp_path, str(tmp_path)):
        assert tm.TensorBLEU(tokenizer=given).signature == expected


def test_lightning_cli_builds_metrics_from_yaml(tmp_path, monkeypatch):
    pytest.importorskip("jsonargparse")
    from lightning.pytorch import LightningModule
    from lightning.pytorch.cli import LightningCLI

    class Model(LightningModule):
        def __init__(self, bleu: tm.TensorBLEU, rouge: Metric, unstated: Metric):
            super().__init__()
            self.bleu, self.rouge, self.unstated = bleu, rouge, unstated

    (tmp_path / "config.yaml").write_text("""
model:
  bleu:
    init_args: {tokenizer: google-t5/t5-small, n_gram: 2, eos_token_id: [5, 6], score_dtype: torch.float64}
  rouge: {class_path: tensor_metrics.text.TextROUGE, init_args: {rouge_key: rouge1, use_stemmer: true}}
  unstated: {class_path: tensor_metrics.TensorGLEU}
""")
    monkeypatch.setattr(sys, "argv", ["cli"])
    cli = LightningCLI(
        Model, args=["--config", str(tmp_path / "config.yaml")], run=False, seed_everything_default=False
    )
    assert cli.model.bleu([[0, 8, 9, 5, 7]], [[8, 9, 1]]).dtype is torch.float64
    assert cli.model.bleu.compute() == cli.model.rouge(["cats"], ["Cat"]) == 1
    with pytest.raises(ValueError, match="which of them are filler"):
        cli.model.unstated.update([[3]], [[3]])
    assert "smoothing: auto" in cli.parser.dump(cli.config)


def test_a_default_that_is_passed_back_chooses_nothing():
    parser = pytest.importorskip("jsonargparse").ArgumentParser()
    parser.add_argument("--metric", type=Metric)
    metric = parser.instantiate(parser.parse_args(["--metric=tensor_metrics.text.TextBLEU"])).metric
    assert repr(metric) == "TextBLEU(n_gram=4)"
    with pytest.raises(ValueError, match="without spaces"):
        metric.update(["他买了书"], ["他买了书"])


def test_a_subclass_may_set_an_option_as_an_attribute():
    class Chinese(text.TextBLEU):
        tokenize = "multilingual"

    assert Chinese()(["他买了书"], ["他买了书"]) == 1
    assert Chinese(tokenize="none").tokenize == "none"


def test_a_folder_that_is_written_again_is_read_again(t5_tokenizer, gpt2_tokenizer, tmp_path):
    for tokenizer in (t5_tokenizer, gpt2_tokenizer):
        tokenizer.save_pretrained(tmp_path)
        ids = tokenizer(["a small house"])["input_ids"]
        assert functional.sentence_chrf(ids, ["a small house"], tokenizer=str(tmp_path)) == 1


def shown_defaults(call):
    """Each string is an equal copy, as if the user had typed it."""
    parameters = inspect.signature(call).parameters.values()
    defaults = {each.name: each.default for each in parameters if each.default is not each.empty}
    return pickle.loads(pickle.dumps(defaults))


@pytest.mark.parametrize("name", [name for name in SCORERS if isinstance(SCORERS[name], type)])
def test_passing_the_shown_defaults_changes_nothing(name, gpt2_tokenizer):
    cls, ids = SCORERS[name], gpt2_tokenizer(["The answer is Paris", "Paris"])["input_ids"]
    needed = {each: ids for each in ("corpus", "references") if each in inspect.signature(cls).parameters}
    plain, spelt_out = (
        cls(**{**defaults, **needed, "tokenizer": gpt2_tokenizer}) for defaults in ({}, shown_defaults(cls))
    )
    assert repr(plain) == repr(spelt_out)
    if isinstance(plain, Metric):
        assert plain.signature == spelt_out.signature
        assert plain.metric_state.keys() == spelt_out.metric_state.keys()
    else:
        assert plain.score(None, ids[::-1], ids) == spelt_out.score(None, ids[::-1], ids)


def test_auto_is_guarded_and_reads_back_as_what_it_stands_for():
    assert (text.TextCER().tokenize, rewards.BLEUReward().tokenize) == ("characters", "multilingual")
    assert tm.TensorBLEU(tokenize="auto").signature == text.TextBLEU(tokenize="13a").signature
    for score in (text.TextBLEU(tokenize="auto"), partial(functional.corpus_bleu, tokenize="auto")):
        with pytest.raises(ValueError, match="without spaces"):
            score(["他买了书"], ["他买了书"])


@pytest.mark.parametrize("name", SCORERS)
def test_no_class_is_made_of_more_than_five_of_ours(name):
    bases = getattr(SCORERS[name], "__mro__", ())
    assert sum(base.__module__.startswith("tensor_metrics") for base in bases) <= 5


@pytest.mark.parametrize("name", ["google-t5/t5-small", "openai/whisper-tiny"])
def test_a_function_follows_changes_to_its_tokenizer(name):
    tokenizer = load_tokenizer(name)

    def drops(token):
        return functional.sentence_bleu([[500, token]], [[500]], n_gram=1, tokenizer=tokenizer) == 1

    new = len(tokenizer)
    assert not drops(new) and not drops(600) and not drops(700)
    tokenizer.add_tokens(["<new>"], special_tokens=True)
    assert drops(new)
    tokenizer.pad_token = tokenizer.convert_ids_to_tokens(600)
    assert drops(600)
    tokenizer.add_special_tokens({"additional_special_tokens": [tokenizer.convert_ids_to_tokens(700)]})
    assert drops(700)


def test_a_function_follows_changes_to_a_list():
    ignored = [9]
    scores = partial(functional.sentence_bleu, [[3, 8]], [[3]], ignore_token_ids=ignored, n_gram=1, **RULE)
    assert scores() == 0.5
    ignored.append(8)
    assert scores() == 1
    with pytest.raises(TypeError, match="an integer"):
        scores(ignore_token_ids=[9, 8.0])


def test_an_index_is_not_remembered_with_a_function_that_has_state():
    change = [str.strip]
    options = {"corpus": ["A Cat", "a cat", "dog"], "tokenize": lambda text: change[0](text).split()}
    functional.sentence_cider(["A"], ["A Cat"], **options)
    change[0] = str.lower
    assert functional.sentence_cider(["A"], ["A Cat"], **options) == text.TextCIDEr(**options)(
        ["A"], ["A Cat"]
    )
