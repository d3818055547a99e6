"""mixSeq (Wu et al. 2021): join parallel text, train a translator on it, and score that."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
