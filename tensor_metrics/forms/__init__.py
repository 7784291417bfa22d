"""What makes a `Score` a function, a TorchMetrics module or a reward, and what compares such modules."""
