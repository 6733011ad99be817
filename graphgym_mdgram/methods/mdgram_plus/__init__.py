"""MD-Gram+, this project's extension. ``docs/mdgram_plus.md`` describes it."""
