"""What users pass, checked and turned into the rows and roles that the kernels take."""
