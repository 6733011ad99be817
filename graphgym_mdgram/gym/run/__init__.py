"""Running one config."""
