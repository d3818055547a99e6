"""From labelled sentences to mixed ones: as batches for a tagger, or as text."""
