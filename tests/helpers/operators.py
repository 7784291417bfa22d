"""Counts the operators of a call, each of which is a launch on a GPU."""

from torch.utils._python_dispatch import TorchDispatchMode


class Launches(TorchDispatchMode):
    """Lists the operators that compute something: neither views nor allocations."""

    def __init__(self):
        super().__init__()
        self.names = []

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        is_view = operator.is_view or "_unsafe_view" in operator.__name__
        if not is_view and "empty" not in operator.__name__:
            self.names.append(operator.__name__)
        return operator(*args, **kwargs or {})
