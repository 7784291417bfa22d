"""One file for each family of metrics: its `Score`, then its functions, classes and reward."""
