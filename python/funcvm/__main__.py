"""The entry point of `python -m funcvm`."""

import sys

from funcvm._cli import main

if __name__ == "__main__":
    sys.exit(main())
