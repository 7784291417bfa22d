"""Runs a function in real processes, joined over loopback with gloo."""

import os
import socket
import subprocess
import sys
from datetime import timedelta

import torch
import torch.distributed as dist

from .inputs import ROOT


def _rank_main(rank, world, port, folder, work, join_group):
    os.environ.update(
        MASTER_ADDR="127.0.0.1", MASTER_PORT=str(port), GLOO_SOCKET_IFNAME=socket.if_indextoname(1)
    )
    os.environ.update(
        RANK=str(rank), LOCAL_RANK=str(rank), WORLD_SIZE=str(world), LOCAL_WORLD_SIZE=str(world)
    )
    torch.set_num_threads(1)
    if join_group:
        dist.init_process_group("gloo", timeout=timedelta(seconds=120))
    torch.save(work(rank, world, folder), folder / f"rank{rank}.pt")
    dist.barrier()
    dist.destroy_process_group()


def on_ranks(world, work, folder, join_group=True):
    """What `work(rank, world, folder)` returns on each rank."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    torch.multiprocessing.spawn(_rank_main, (world, port, folder, work, join_group), nprocs=world)
    return [torch.load(folder / f"rank{rank}.pt", weights_only=False) for rank in range(world)]


def outcome(call):
    """The call's result or its error message, so that one rank's refusal does not end the run."""
    try:
        return call()
    except (RuntimeError, ValueError, TypeError) as error:
        return str(error)


def run_python(*arguments):
    environment = {name: value for name, value in os.environ.items() if name != "TRITON_INTERPRET"}
    result = subprocess.run(
        [sys.executable, *arguments], cwd=ROOT, env=environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    return result.stdout
