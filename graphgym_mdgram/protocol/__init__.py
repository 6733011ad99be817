"""Meta-training with selection and resuming, and meta-testing."""
