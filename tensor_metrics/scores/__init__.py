"""One file for each family of metrics: its scorer, then its functions, classes and reward."""
