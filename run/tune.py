"""Tune methods: python run/tune.py --cfg BASE.yaml --space SPACE.yaml [--trials N]"""

from graphgym_mdgram.gym.batch.tune import main

if __name__ == "__main__":
    main()
