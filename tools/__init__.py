"""Programs that write files of this repository. `docs/contributing.md` says when to run each."""
