"""MD-Gram for GraphGym."""
