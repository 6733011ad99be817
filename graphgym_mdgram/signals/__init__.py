"""Named numbers that describe a pair of nodes in any graph, and the candidates they propose."""
