"""A planted failure fails its own scenario, and the next scenario passes."""

import os
import time
from contextlib import closing

import pytest
import torch
import torch.distributed as dist

from tests.helpers.processes import TIMEOUT, Ranks, ScenarioError

pytestmark = pytest.mark.xdist_group("planted failures")


def summed(rank, world, start):
    total = torch.tensor(start + rank)
    dist.all_reduce(total)
    return total


def process_id(rank, world):
    return os.getpid()


def raises_on(rank, world, failing):
    if rank in failing:
        raise KeyError("planted")
    dist.barrier()


def hangs_on_rank_1(rank, world):
    time.sleep(3600 * rank)


def dies_on_rank_1(rank, world):
    if rank == 1:
        os._exit(7)
    dist.barrier()


@pytest.fixture(scope="module")
def own_ranks():
    """Not the shared ranks, which would have to import everything again after each failure."""
    with closing(Ranks(2)) as ranks:
        yield ranks


@pytest.fixture
def ranks(own_ranks):
    assert own_ranks.run(summed, 10) == [21, 21]
    yield own_ranks
    assert own_ranks.run(summed, 20) == [41, 41]


def test_ranks_that_raise_alike_are_kept(ranks):
    before = ranks.run(process_id)
    with pytest.raises(ScenarioError, match=r"(?s)Rank 0 raised.*planted.*Rank 1 raised.*planted"):
        ranks.run(raises_on, [0, 1], grace=TIMEOUT)
    assert ranks.run(process_id) == before


def test_one_rank_raises_while_the_other_waits(ranks):
    report = r"(?s)Rank 0 did not finish\nRank 1 raised:\nTraceback.*in raises_on.*KeyError: 'planted'"
    with pytest.raises(ScenarioError, match=report):
        ranks.run(raises_on, [1], grace=0)


def test_a_rank_hangs(ranks):
    with pytest.raises(ScenarioError, match="Rank 1 did not finish"):
        ranks.run(hangs_on_rank_1, timeout=0.2)


def test_a_rank_dies(ranks):
    with pytest.raises(ScenarioError, match="Rank 1 died with exit code 7"):
        ranks.run(dies_on_rank_1, grace=TIMEOUT)
