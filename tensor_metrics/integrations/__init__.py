"""What other libraries' trainers need. None of them is imported until it is used."""
