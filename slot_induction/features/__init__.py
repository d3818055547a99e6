"""What is known of a value: its vectors, its contexts, and evidence from counts."""
