"""From a table, a matrix or a network to rows of edges, and the kind of their graph."""
