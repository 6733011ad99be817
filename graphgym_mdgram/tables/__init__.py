"""Edge lists, node tables and pair lists as people have them."""
