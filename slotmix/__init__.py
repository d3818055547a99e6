"""What slot induction, tagging and translation share."""
