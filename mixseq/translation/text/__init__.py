"""What happens to a text before and after the model: sentences, letter case and values."""
