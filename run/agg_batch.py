"""Collect a grid's results: python run/agg_batch.py --dir RESULTS"""

from graphgym_mdgram.gym.batch.agg import main

if __name__ == "__main__":
    main()
