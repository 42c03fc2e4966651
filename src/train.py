"""`python src/train.py KEY=VALUE ...`, the same as `roadweather train KEY=VALUE ...`."""

import sys

from roadweather.cli.main import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
