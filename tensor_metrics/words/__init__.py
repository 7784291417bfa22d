"""From text to numbered words: normalising, splitting, stemming and numbering."""
