"""A graph with its kind, weights and times; its pairs, adjacency, splits and negatives."""
