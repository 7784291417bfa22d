"""The metrics as TorchMetrics modules. One base holds all state, sync and checkpoint logic."""
