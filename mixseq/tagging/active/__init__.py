"""Active learning: a label goes from `files` to `store` to `learner`, driven by `loop`."""
