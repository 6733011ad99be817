"""Run a folder of configs: python run/batch.py DIR [--repeat N] [--jobs N] [--ray ADDRESS]"""

from graphgym_mdgram.gym.batch.runner import main

if __name__ == "__main__":
    main()
