"""From a node table to features."""
