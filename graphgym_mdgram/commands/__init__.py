"""The subcommands of ``mdgram``; their arguments are in ``mdgram_cli``."""
