"""Finding values in utterances, before any has a slot."""
