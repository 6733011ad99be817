"""Write a grid's configs: python run/configs_gen.py --config BASE.yaml --grid GRID.txt"""

from graphgym_mdgram.gym.batch.grid import main

if __name__ == "__main__":
    main()
