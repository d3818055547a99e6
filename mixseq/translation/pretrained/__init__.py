"""Pretrained translators in the hub's layout: T5, Marian and M2M-100."""
