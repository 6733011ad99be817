"""Run one config: python run/main.py --cfg configs/mdgram.yaml [KEY VALUE ...]"""

from graphgym_mdgram.gym.run.runner import main

if __name__ == "__main__":
    main()
