"""``python -m graphgym_mdgram`` is ``run/main.py`` for an installed package."""

from graphgym_mdgram.gym.run.runner import main

main(prog="python -m graphgym_mdgram")
