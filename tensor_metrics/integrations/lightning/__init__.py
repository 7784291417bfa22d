"""What a metric needs of a Lightning `Trainer`, through the callback in `tensor_metrics_lightning.py`."""
