"""Each file format to a table, a matrix or a network."""
