"""From what users pass to the rows that the kernels take."""
