"""Where things that can be computed or fetched again are kept between runs."""

import os
from pathlib import Path


def folder(name: str) -> Path:
    """A folder in `$SLOTMIX_CACHE`, which by default is `slotmix` in the user's cache."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "slotmix")
    return Path(os.environ.get("SLOTMIX_CACHE") or default, name)
