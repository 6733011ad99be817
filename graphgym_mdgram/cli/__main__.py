"""``python -m graphgym_mdgram.cli`` is ``mdgram``."""

from graphgym_mdgram.cli.main import main

main()
