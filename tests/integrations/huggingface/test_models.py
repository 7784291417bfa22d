"""`TrainerMetrics` on models other than causal ones of text."""

import json

import jiwer
import pytest
import torch

from tensor_metrics import TensorBLEU, TrainerMetrics
from tensor_metrics.text import TextWER
from tests.helpers import oracles
from tests.helpers.causal_trainer import (
    SIZE,
    TOKENIZER,
    WAYS,
    argmax,
    bleu,
    labelled,
    make_trainer,
    tiny_t5,
)
from tests.helpers.inputs import close, load_tokenizer

transformers = pytest.importorskip("transformers")
pytestmark = pytest.mark.filterwarnings("ignore")

TINY = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
ROUTES = pytest.mark.parametrize("attach", [None, {}], ids=["compute_metrics", "attach"])


@ROUTES
def test_a_masked_language_model_is_not_shifted(tmp_path, attach):
    def copying(model, args, kwargs, output):
        output["logits"] = torch.nn.functional.one_hot(kwargs["input_ids"], SIZE).float()

    model = transformers.BertForMaskedLM(transformers.BertConfig(vocab_size=SIZE, **TINY))
    model.register_forward_hook(copying, with_kwargs=True)
    assert bleu(tmp_path, labelled(), model=model, attach=attach) == 1


def test_generate_needs_a_model_that_can(tmp_path):
    model = transformers.BertForTokenClassification(
        transformers.BertConfig(vocab_size=SIZE, num_labels=SIZE, **TINY)
    )
    with pytest.raises(TypeError, match="BertForTokenClassification cannot generate"):
        bleu(tmp_path, labelled(), model=model, attach={"generate": {}})


@ROUTES
def test_an_encoder_decoder_whose_labels_equal_its_input_is_not_shifted(tmp_path, attach):
    model, rows = tiny_t5(), labelled(with_prompt=True)
    said = [
        model(**{name: torch.tensor([ids]) for name, ids in row.items()}).logits[0, :-1].argmax(-1)
        for row in rows
    ]
    preds = [row.where(row > 2, 99).tolist() for row in said]
    expected = oracles.bleu(preds, [[row["labels"][:-1]] for row in rows], corpus=True, n_gram=1)
    assert bleu(
        tmp_path, rows, metric=TensorBLEU(n_gram=1, tokenizer=TOKENIZER), model=model, attach=attach
    ) == close(expected)


def test_what_compute_metrics_cannot_know_of_an_encoder_decoder(tmp_path):
    class Stepping(transformers.Trainer):
        def prediction_step(self, model, inputs, *args, **kwargs):
            return None, inputs["labels"], inputs["labels"]

    for options in (
        {"cls": Stepping},
        {"hook": lambda outputs, labels: outputs[0][:, 1:].argmax(-1)},
        {"hook": lambda outputs, labels: outputs[0].topk(2).indices},
        {"wrap": lambda given: transformers.EvalPrediction(given.predictions[0].argmax(-1), given.label_ids)},
    ):
        with pytest.raises(ValueError, match=r"attach\(trainer\)"):
            bleu(tmp_path, labelled(), model=tiny_t5(), **options)
    trainer = make_trainer(tmp_path, model=tiny_t5())
    trainer.compute_metrics = TrainerMetrics(TensorBLEU(tokenizer=TOKENIZER), generate={})
    with pytest.raises(ValueError, match=r"generate= .*attach\(trainer\)"):
        trainer.evaluate(labelled())


LETTERS = ["a", "b", "|", "<unk>", "<pad>"]
SPOKEN = ["aab b", "a bb a", "ba"]


@pytest.fixture
def letters(tmp_path):
    """As in most fine-tunes, the blank is the last ID, and 0 is a letter."""
    (tmp_path / "vocab.json").write_text(json.dumps({letter: at for at, letter in enumerate(LETTERS)}))
    return transformers.Wav2Vec2CTCTokenizer(tmp_path / "vocab.json", bos_token=None, eos_token=None)


def pad_all(rows):
    pad = torch.nn.utils.rnn.pad_sequence
    return {name: pad([row[name] for row in rows], True, -100 * (name == "labels")) for name in rows[0]}


def speech_trainer(folder, model, tokenizer, **options):
    trainer = make_trainer(folder, TextWER(tokenizer=tokenizer), model=model, **options)
    trainer.data_collator = pad_all
    return trainer


@pytest.mark.parametrize(
    "options", [*WAYS, {"hook": argmax}, {"attach": {"show": 1}}], ids=lambda options: " ".join(options)
)
def test_wav2vec2(tmp_path, letters, capsys, options):
    torch.manual_seed(0)
    config = transformers.Wav2Vec2Config(
        vocab_size=5, pad_token_id=4, conv_dim=[4], conv_stride=[4], conv_kernel=[4],
        num_conv_pos_embeddings=4, num_conv_pos_embedding_groups=1, initializer_range=1.0, **TINY,
    )  # fmt: skip
    model = transformers.Wav2Vec2ForCTC(config).eval()
    model.lm_head.bias.data[LETTERS.index("<unk>")] = -99
    rows = [
        {"input_values": torch.randn(size), "labels": torch.tensor(letters(text)["input_ids"])}
        for size, text in zip((160, 60, 100), SPOKEN, strict=True)
    ]
    heard = [letters.decode(model(row["input_values"][None]).logits[0].argmax(-1)) for row in rows]
    trainer = speech_trainer(tmp_path, model, letters, per_device_eval_batch_size=1, **options)
    assert trainer.evaluate(rows)["eval_wer"] == close(jiwer.wer(SPOKEN, heard))
    assert ("reference: 'aab b'" in capsys.readouterr().out) == ("attach" in options)


@pytest.mark.skipif(not hasattr(transformers, "ParakeetForCTC"), reason="needs transformers 4.57")
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"attach": {}},
        {"attach": {"generate": {}}},
    ],
    ids=str,
)
def test_parakeet(tmp_path, options):
    """Its tokenizer also serves models that are not CTC, so only the model says that these are frames."""
    import tokenizers

    backend = tokenizers.Tokenizer(
        tokenizers.models.WordLevel(
            {it: at for at, it in enumerate(["x", "y", "z", "<unk>", "<pad>"])}, "<unk>"
        )
    )
    backend.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    tokenizer = transformers.ParakeetTokenizer(tokenizer_object=backend, pad_token="<pad>", unk_token="<unk>")
    torch.manual_seed(1)
    encoder = {**TINY, "num_mel_bins": 8, "subsampling_conv_channels": 4, "initializer_range": 1.0}
    config = transformers.ParakeetCTCConfig(
        vocab_size=5, pad_token_id=4, encoder_config=encoder, initializer_range=1.0
    )
    model, spoken = transformers.ParakeetForCTC(config).eval(), ["x x y", "z y", "y y z x"]
    rows = [
        {"input_features": torch.randn(size, 8), "attention_mask": torch.ones(size, dtype=torch.long)}
        for size in (160, 48, 96)
    ]
    heard = [tokenizer.decode(model.generate(**pad_all([row]))[0], skip_special_tokens=True) for row in rows]
    rows = [
        {**row, "labels": torch.tensor(tokenizer.encode(text))}
        for row, text in zip(rows, spoken, strict=True)
    ]
    assert speech_trainer(tmp_path, model, tokenizer, **options).evaluate(rows)["eval_wer"] == close(
        jiwer.wer(spoken, heard)
    )
    assert all(heard)


def test_whisper_generates_in_a_plain_trainer(tmp_path):
    tokenizer = load_tokenizer("openai/whisper-tiny")
    model = transformers.WhisperForConditionalGeneration.from_pretrained("openai/whisper-tiny")
    time, spoken = torch.arange(32_000) / 16_000, "I'm going to the next one. Oh, you!"
    sound = ((1400 * time).sin() * (9 * time).sin()).numpy()
    features = transformers.WhisperFeatureExtractor()(sound, sampling_rate=16_000, return_tensors="pt")
    keywords = {"language": "en", "task": "transcribe", "max_new_tokens": 8}
    heard = tokenizer.decode(model.generate(**features, **keywords)[0], skip_special_tokens=True)
    row = {"input_features": features["input_features"][0], "labels": torch.tensor(tokenizer.encode(spoken))}
    trainer = speech_trainer(tmp_path, model, tokenizer, attach={"generate": keywords})
    assert trainer.evaluate([row])["eval_wer"] == close(jiwer.wer(spoken, heard))
    assert heard


def test_a_prompt_with_an_image_is_refused(tmp_path):
    vision = {**TINY, "image_size": 4, "patch_size": 4}
    model = transformers.GitForCausalLM(transformers.GitConfig(vision_config=vision, vocab_size=SIZE, **TINY))
    row = {name: torch.tensor(ids) for name, ids in labelled()[0].items()}
    trainer = speech_trainer(tmp_path, model, TOKENIZER, attach={"generate": {"max_new_tokens": 2}})
    with pytest.raises(ValueError, match="text alone, but the batch holds pixel_values"):
        trainer.evaluate(
            [{**row, "pixel_values": torch.rand(3, 4, 4), "attention_mask": row["input_ids"] * 0 + 1}]
        )
