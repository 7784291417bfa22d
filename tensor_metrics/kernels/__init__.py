"""Token IDs to integers. Nothing in this layer knows a metric."""
