"""Tables and figures from folders of results."""
