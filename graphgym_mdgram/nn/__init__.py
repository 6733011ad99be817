"""Neural building blocks that run many tasks as one batch."""
