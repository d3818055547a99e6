"""The Transformer, and beam search."""
