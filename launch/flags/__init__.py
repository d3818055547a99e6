"""From settings to flags: parsing, flagfiles, `--help`, and the files that flags name."""
