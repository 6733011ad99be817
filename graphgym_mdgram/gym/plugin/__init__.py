"""What the package registers with GraphGym."""
