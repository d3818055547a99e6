"""What a job runs on: the training loop, devices, batches, caches and remote folders."""
