"""A person's edits to induced slots, and the files to hand on."""
