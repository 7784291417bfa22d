"""Adapters for trainers. None imports its trainer until it is used."""
