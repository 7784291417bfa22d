"""What makes a score a function, a TorchMetrics module or a reward."""
