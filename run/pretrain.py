"""Train a model like the packaged one: python run/pretrain.py DOMAINS_DIR --out FILE"""

from graphgym_mdgram.gym.run.pretrain import main

if __name__ == "__main__":
    main()
