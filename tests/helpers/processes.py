"""Runs code in real processes: a scenario on ranks joined over loopback with gloo, or a Python program.

To add a scenario, write a function at the top level of a test file, and a test that runs it:

    def summed(rank, world, start):
        total = torch.tensor(start + rank)
        dist.all_reduce(total)
        return total

    def test_sum(two_ranks):
        assert two_ranks.run(summed, 10) == [21, 21]

Arguments and results must pickle. The fixtures `two_ranks` and `three_ranks` keep their processes from test
to test, so a scenario undoes what it patches. A scenario that raises, hangs or dies on any rank fails its own
test alone.
"""

import multiprocessing
import os
import pickle
import socket
import subprocess
import sys
import traceback
import warnings
from contextlib import closing, suppress
from multiprocessing.connection import wait

import torch
import torch.distributed as dist

from .inputs import ROOT

TIMEOUT = 300


class ScenarioError(Exception):
    """Says what went wrong on each rank."""


class Ranks:
    """A group of processes, started when first needed. Without `join_group`, a scenario joins them itself."""

    def __init__(self, world, join_group=True):
        self.world, self.join_group = world, join_group
        self.processes, self.pipes = [], []

    def run(self, scenario, *arguments, timeout=TIMEOUT, grace=5):
        """What `scenario(rank, world, *arguments)` returns on each rank.

        A rank gets `timeout` seconds, or `grace` once another has failed and may have left it waiting.
        """
        request = pickle.dumps((scenario, arguments))
        try:
            if not self.processes:
                self._start()
            for pipe in self.pipes:
                pipe.send_bytes(request)
            results, errors = self._collect(timeout, grace)
        except BaseException:
            self._kill()
            raise
        if len(results) == self.world:
            return [results[rank] for rank in range(self.world)]
        # Ranks that all raised alike are still in step. Keeping them makes a fault that fails hundreds of
        # tests quick to see.
        in_step = len(errors) == self.world and len(set(errors.values())) == 1
        if not (in_step and all(process.is_alive() for process in self.processes)):
            self._kill()
        reports = (
            dict.fromkeys(range(self.world), "did not finish") | dict.fromkeys(results, "finished") | errors
        )
        raise ScenarioError("\n".join(f"Rank {rank} {report}" for rank, report in reports.items()))

    def close(self):
        for pipe in self.pipes:
            pipe.close()
        for process in self.processes:
            process.join(TIMEOUT)
        exit_codes = [process.exitcode for process in self.processes]
        self._kill()
        assert set(exit_codes) <= {0}

    def _start(self):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        # Unlike forked ranks, spawned ones hash strings differently, as in a real job.
        context = multiprocessing.get_context("spawn")
        for rank in range(self.world):
            ours, theirs = context.Pipe()
            process = context.Process(target=_serve, args=(rank, self.world, port, self.join_group, theirs))
            with theirs:
                process.start()
            self.processes.append(process)
            self.pipes.append(ours)

    def _collect(self, timeout, grace):
        """The results and the errors by rank. A rank that hangs is in neither."""
        results, errors, waiting = {}, {}, list(self.pipes)
        while waiting and (ready := wait(waiting, grace if errors else timeout)):
            for pipe in ready:
                waiting.remove(pipe)
                rank = self.pipes.index(pipe)
                try:
                    finished, value = pickle.loads(pipe.recv_bytes())
                except (EOFError, ConnectionError):
                    self.processes[rank].join(timeout)
                    finished, value = False, f"died with exit code {self.processes[rank].exitcode}"
                (results if finished else errors)[rank] = value
        return results, errors

    def _kill(self):
        for process, pipe in zip(self.processes, self.pipes, strict=True):
            process.kill()
            process.join()
            pipe.close()
        self.processes, self.pipes = [], []


def _serve(rank, world, port, join_group, pipe):
    """A rank's life: it answers each request, until the pipe is closed."""
    os.environ.update(
        MASTER_ADDR="127.0.0.1", MASTER_PORT=str(port), GLOO_SOCKET_IFNAME=socket.if_indextoname(1)
    )
    os.environ.update(
        RANK=str(rank), LOCAL_RANK=str(rank), WORLD_SIZE=str(world), LOCAL_WORLD_SIZE=str(world)
    )
    # The scenarios are for the CPU. Libraries would otherwise move to a GPU, and look for one for each rank.
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    torch.set_num_threads(1)
    if join_group:
        dist.init_process_group("gloo")
    with suppress(EOFError):
        while True:
            pipe.send_bytes(_answer(pipe.recv_bytes(), rank, world))
    if dist.is_initialized():
        dist.barrier()
        dist.destroy_process_group()


def _answer(request, rank, world):
    try:
        scenario, arguments = pickle.loads(request)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return pickle.dumps((True, scenario(rank, world, *arguments)))
    except Exception:
        return pickle.dumps((False, f"raised:\n{traceback.format_exc()}"))


def on_ranks(world, scenario, *arguments, join_group=True):
    """Runs a scenario in processes of its own, for one that leaves lasting changes in them."""
    with closing(Ranks(world, join_group)) as ranks:
        return ranks.run(scenario, *arguments)


def outcome(call):
    """The call's result or its error message, for a scenario in which a rank is meant to refuse."""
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
