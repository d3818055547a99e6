"""Rounds of annotation with a person: what to ask, what came back, and what was learned."""
