"""`TrainerMetrics` on two processes. Five rows in steps of four leave three repeats to drop."""

import io
import warnings
from contextlib import closing, redirect_stdout

import pytest
import torch

from tensor_metrics import MetricCollection, TensorBLEU, TensorLength, TrainerMetrics
from tensor_metrics.text import TextROUGE
from tests.helpers import t5_trainer as t5
from tests.helpers.causal_trainer import (
    ASKED,
    BY_LENGTH,
    CHATS,
    EXAMPLES,
    GENERATE,
    GENERATING,
    JOINED,
    SIZE,
    TOKENIZER,
    WAYS,
    Stream,
    answered_bleu,
    argmax,
    bleu,
    chat_model,
    flattened_length,
    forced_bleu,
    generated_bleu,
    labelled,
    make_tokenizer,
    make_trainer,
    plain_loop_bleu,
    random_model,
    records,
    saying,
    sft_trainer,
    tiny_t5,
    transformers,
)
from tests.helpers.chat_models import chat_tokenizer
from tests.helpers.inputs import close
from tests.helpers.processes import Ranks, outcome

pytestmark = pytest.mark.xdist_group("trainer")


@pytest.fixture(scope="module")
def ranks():
    # Accelerate joins the processes itself, and leaves its state in them.
    with closing(Ranks(2, join_group=False)) as ranks:
        # Both ranks belong on the CPU, where FSDP would take a GPU that it sees.
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("CUDA_VISIBLE_DEVICES", "")
            ranks.run(max)
        yield ranks


def call(rank, world, function, arguments, options):
    return function(*arguments, ddp_backend="gloo", **options)


@pytest.fixture
def on_both(ranks, tmp_path):
    def run(function, *arguments, **options):
        first, second = ranks.run(call, function, (tmp_path, *arguments), options)
        assert first == second
        return first

    return run


@pytest.mark.parametrize("way", [*WAYS, {"hook": argmax}, {"attach": {}}], ids=lambda way: str(list(way)))
def test_causal(on_both, way):
    assert on_both(bleu, labelled(), **way) == forced_bleu(labelled())
    assert on_both(flattened_length, labelled(), **way) == close(37 / 5)
    if "hook" not in way:
        assert on_both(bleu, ASKED, tokenizer=make_tokenizer("left"), **GENERATING, **way) == generated_bleu()


@pytest.mark.parametrize("way", [*WAYS[:2], {"streamed": True}, {"attach": {}}], ids=str)
def test_t5(on_both, way):
    assert on_both(t5.evaluate, **way) == t5.expected()


def lengths(folder, rows, streamed=False, **arguments):
    each = TensorLength(tokenizer=TOKENIZER, reduction="none")
    trainer = make_trainer(folder, each, attach=GENERATE, **arguments)
    trainer.data_collator.pad_to_multiple_of = 16
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = trainer.evaluate(Stream(rows) if streamed else rows)["eval_length"]
    return result, any("count twice" in str(each.message) for each in caught)


@pytest.mark.parametrize(
    "way", [{}, {"streamed": True}, {"accelerator_config": {"split_batches": True}}], ids=str
)
@pytest.mark.parametrize("size", [1, 2, 3, 4, 5])
def test_generated_rows_of_different_lengths_keep_their_order(on_both, size, way):
    assert on_both(lengths, labelled()[:size], **way) == ([11, 8, 5, 9, 6][:size], False)


def test_dropped_and_unknown_last_rows(on_both):
    assert on_both(lengths, labelled(), dataloader_drop_last=True) == ([11, 8, 5, 9], False)
    assert on_both(lengths, labelled(), streamed=True, accelerator_config={"dispatch_batches": False})[1]


def own_loader(folder, **arguments):
    """The loader's batches hold one row, whatever the arguments say."""
    config = transformers.T5Config(
        vocab_size=SIZE, d_model=8, d_kv=4, d_ff=8, num_layers=1, num_heads=2, decoder_start_token_id=0
    )
    each, model = TensorLength(tokenizer=TOKENIZER, reduction="none"), transformers.AutoModelForSeq2SeqLM
    trainer = make_trainer(
        folder, each, model=model.from_config(config), per_device_eval_batch_size=8, **arguments
    )
    trainer.preprocess_logits_for_metrics = lambda outputs, labels: outputs[0].argmax(-1)
    loader = torch.utils.data.DataLoader(labelled(), collate_fn=trainer.data_collator)
    trainer.get_eval_dataloader = lambda data: trainer.accelerator.prepare(loader)
    return trainer.evaluate(labelled())["eval_length"]


def test_a_loader_with_a_batch_size_of_its_own(on_both):
    assert on_both(own_loader) == [len(answer) for _, answer in EXAMPLES]


def sft(folder, examples, **arguments):
    trainer = sft_trainer(folder, labelled(examples), **arguments)
    TrainerMetrics(TensorBLEU(tokenizer=TOKENIZER), show=2, **GENERATE).attach(trainer)
    TrainerMetrics(MetricCollection({"forced": TensorBLEU(tokenizer=TOKENIZER)})).attach(trainer)
    with redirect_stdout(io.StringIO()) as printed:
        result = trainer.evaluate()
    assert printed.getvalue().count("reference:") == 2 * trainer.is_world_process_zero()
    return result["eval_bleu"], result["eval_forced"]


@pytest.mark.parametrize("size", [1, 2])
@pytest.mark.parametrize("joined", [*JOINED.values(), {**JOINED["packed"], "padding_free": True}], ids=str)
def test_packs(on_both, joined, size):
    pytest.importorskip("trl")
    for examples in (EXAMPLES, EXAMPLES + EXAMPLES[:4]):
        expected = answered_bleu(examples), forced_bleu(labelled(examples))
        assert on_both(sft, examples, per_device_eval_batch_size=size, **joined) == expected


def refusal(folder, rows, **arguments):
    return outcome(lambda: bleu(folder, rows, attach=GENERATE, **arguments))


def test_one_ranks_bad_batch_raises_on_both(on_both):
    assert "assistant_only_loss" in on_both(refusal, labelled()[:2] + labelled(with_prompt=True)[:2])


def spent_stream(folder, **arguments):
    trainer = make_trainer(folder, **arguments)
    trainer.data_collator.pad_to_multiple_of = 16
    return outcome(lambda: trainer.evaluate(Stream(labelled())))


def test_compute_metrics_refuses_a_stream_that_can_be_read_once(on_both):
    assert "attach(trainer)" in on_both(spent_stream)


def test_accelerate_says_how_many_processes_get_the_same_batch():
    assert pytest.importorskip("accelerate").ParallelismConfig(tp_size=2).non_data_parallel_size == 2


def sharded(folder, version, **arguments):
    """Accelerate shards nothing on a CPU, so the model is sharded here as it would be on GPUs."""
    from torch.distributed import fsdp

    unigrams = TensorBLEU(tokenizer=TOKENIZER, n_gram=1)
    trainer = make_trainer(folder, unigrams, model=random_model(), attach=GENERATE, **arguments)
    TrainerMetrics(MetricCollection({"forced": unigrams})).attach(trainer)
    whole, model = trainer.evaluate(labelled()), trainer.model
    if version == 1:
        policy = fsdp.wrap.ModuleWrapPolicy([type(model.model.layers[0])])
        trainer.model = fsdp.FullyShardedDataParallel(
            model, auto_wrap_policy=policy, device_id=torch.device("cpu"), use_orig_params=True
        )
    else:
        mesh = torch.distributed.init_device_mesh("cpu", (2,))
        for each in (model.model.layers[0], model):
            fsdp.fully_shard(each, mesh=mesh)
        fsdp.register_fsdp_forward_method(model, "generate")
    result = trainer.evaluate(labelled())
    assert result["eval_forced"] == whole["eval_forced"]
    return result["eval_bleu"]


@pytest.mark.parametrize("version", [1, 2])
def test_fsdp(on_both, version):
    assert on_both(sharded, version) == close(plain_loop_bleu(random_model()))


def whole_chats(folder, **arguments):
    """What is logged, and the rows of `latest`, which needs no other rank."""
    tokenizer = chat_tokenizer("qwen 3")
    rows = [{"messages": each} for each in CHATS]
    trainer = sft_trainer(folder, rows, chat_model(tokenizer), tokenizer, **arguments)
    rouge = TextROUGE(tokenizer=tokenizer, keep_samples=True)
    metrics = TrainerMetrics(rouge, generate=saying(tokenizer, "Far in the north."), save=True)
    metrics.attach(trainer)
    logged = trainer.evaluate()
    if trainer.is_world_process_zero():
        assert metrics.latest.confidence_interval().low <= logged["eval_rougeL"]
        assert len(metrics.latest.compute_by(range(len(records(folder))))) == len(records(folder))
    return logged["eval_rougeL"], logged.get("eval_cut_examples", 0), metrics.latest.compute_rows().tolist()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("arguments", "cut"),
    [
        ({}, 0),
        ({"packing": True, "max_length": 160}, 0),
        ({"padding_free": True, "max_length": None}, 0),
        ({"max_length": 90}, 2),
        ({"packing": True, "max_length": 90}, 2),
    ],
    ids=str,
)
def test_whole_chats_are_saved_as_on_one_rank(on_both, tmp_path, arguments, cut):
    alone = whole_chats(tmp_path / "alone", **arguments)
    assert on_both(whole_chats, **arguments) == alone
    assert [path.name for path in tmp_path.glob("*.jsonl")] == ["eval-step-0.jsonl"]
    assert records(tmp_path) == records(tmp_path / "alone")
    assert (len(records(tmp_path)), alone[1]) == (len(CHATS) - cut, cut)


def saved_references(folder, is_seq2seq, is_attached, **arguments):
    metrics = TrainerMetrics(TensorBLEU(tokenizer=TOKENIZER), save=True)
    arguments |= {**GENERATING, "model": tiny_t5()} if is_seq2seq else {}
    trainer = make_trainer(folder, **arguments)
    trainer.compute_metrics = None if is_attached else metrics
    if is_attached:
        metrics.attach(trainer)
    trainer.evaluate(labelled())
    trainer.accelerator.wait_for_everyone()
    return [(each["prompt"].split()[0], each["reference"]) for each in records(folder)]


@pytest.mark.parametrize(
    ("is_seq2seq", "is_attached", "way"),
    [
        *((is_seq2seq, False, way) for is_seq2seq in (False, True) for way in WAYS[:2]),
        (True, True, {}),
        (False, True, BY_LENGTH),
        (False, False, BY_LENGTH),
    ],
    ids=str,
)
def test_saved_rows_are_in_order_without_repeats(on_both, is_seq2seq, is_attached, way):
    expected = [(str(prompt[0]), " ".join(map(str, answer))) for prompt, answer in EXAMPLES]
    assert on_both(saved_references, is_seq2seq, is_attached, **way) == expected
