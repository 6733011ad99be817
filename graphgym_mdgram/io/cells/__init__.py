"""What cells and column names mean: ids, numbers, dates and conventional names."""
