"""The parts of a tagger: the frozen encoder's states, the trained network, and BIO tags."""
