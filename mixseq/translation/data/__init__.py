"""From text and files to pieces, rows and batches, on the host."""
