"""The report of a tagging job."""
