"""What slots are called, and the values that the user already knows."""
