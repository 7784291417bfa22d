"""Each library's private names, and every read of the call stack, stay in one file and still exist."""

import ast
import inspect
from importlib import import_module

import lightning
import pytest
import torch
import torchmetrics

from tensor_metrics import TensorBLEU
from tensor_metrics.support import callers
from tests.helpers.inputs import QUIET, ROOT, RULE

PACKAGE = ROOT / "tensor_metrics"
TREES = {
    path.relative_to(PACKAGE).as_posix(): ast.parse(path.read_text("utf-8")) for path in PACKAGE.rglob("*.py")
}
HOMES = {
    "state/module.py": "torchmetrics",
    "state/ranks.py": "torch",
    "integrations/lightning/internals.py": "lightning",
    "integrations/huggingface/internals.py": "transformers",
    "integrations/huggingface/ranks.py": "accelerate",
    "tokenizer/decoding_table.py": "transformers",
    "kernels/numba/cache.py": "numba",
    "kernels/triton/launch.py": "triton",
}
OF_NAMED_TUPLES = {"_replace", "_fields", "_make", "_asdict"}


def nodes(tree, kind):
    return [node for node in ast.walk(tree) if isinstance(node, kind)]


def our_names():
    names = set(OF_NAMED_TUPLES)
    for tree in TREES.values():
        names |= {node.name for node in nodes(tree, ast.FunctionDef | ast.ClassDef)}
        names |= {node.attr for node in nodes(tree, ast.Attribute) if isinstance(node.ctx, ast.Store)}
        names |= {node.id for node in nodes(tree, ast.Name) if isinstance(node.ctx, ast.Store)}
    return names


def foreign_private_names(file):
    used = {node.attr for node in nodes(TREES[file], ast.Attribute)} - our_names()
    return {name for name in used if name.startswith("_") and not name.startswith("__")}


def test_private_names_stay_in_their_librarys_file():
    ours = our_names()
    strays = {
        (file, node.attr)
        for file, tree in TREES.items()
        for node in nodes(tree, ast.Attribute)
        if file not in HOMES and node.attr[0] == "_" != node.attr[1] and node.attr not in ours
    }
    assert strays == set()


def test_the_call_stack_is_read_in_one_file():
    reads = {"f_back", "f_locals", "f_code", "currentframe", "_getframe", "walk_stack", "extract_stack"}
    files = [
        file for file, tree in TREES.items() if reads & {node.attr for node in nodes(tree, ast.Attribute)}
    ]
    assert files == ["support/callers.py"]


@pytest.mark.parametrize(
    ("package", "place"),
    [
        ("", callers.GETTING_MODEL_STATE),
        ("", callers.LISTING_MODEL_STATE),
        *(
            (package, place)
            for package in ("lightning.pytorch.", "pytorch_lightning.")
            for place in (callers.HANDING_BACK_A_SPAWNED_MODEL, callers.HANDLING_SLURM_SIGNAL)
        ),
    ],
)
def test_the_functions_that_are_sought_on_the_stack_exist(package, place):
    module, function = place
    source = ast.parse(inspect.getsource(import_module(package + module)))
    (found,) = [node for node in nodes(source, ast.FunctionDef) if node.name == function]
    assert place != callers.GETTING_MODEL_STATE or found.args.args[0].arg == "model"


def test_torchmetrics_private_names_exist():
    owners = torchmetrics.SumMetric(), torchmetrics.MetricCollection([torchmetrics.SumMetric()])
    names = foreign_private_names("state/module.py") | {"_wrap_update", "_wrap_compute", "_sync_dist"}
    assert [name for name in names if not any(hasattr(owner, name) for owner in owners)] == []


def test_pytorchs_private_names_exist():
    names = foreign_private_names("state/ranks.py")
    assert [name for name in names if not hasattr(torch.distributed.distributed_c10d, name)] == []


@pytest.mark.filterwarnings("ignore")
def test_a_lightning_that_hides_its_hook_is_an_error():
    """The tests of Lightning's defaults use its other private names, each of which raises if it is gone."""

    class Model(lightning.LightningModule):
        _current_fx_name = property(lambda self: None, lambda self, name: None)

        def validation_step(self, batch):
            TensorBLEU(**RULE).update(batch, batch)

    loader = torch.utils.data.DataLoader([torch.tensor([3, 4])])
    with pytest.raises(RuntimeError, match="which hook is running"):
        lightning.Trainer(**QUIET).validate(Model(), loader)
