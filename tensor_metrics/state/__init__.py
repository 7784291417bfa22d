"""What a metric has counted, and how that is synced and saved. Start at `module.py`."""
