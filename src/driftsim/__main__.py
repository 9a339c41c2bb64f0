"""`python -m driftsim`."""

from driftsim.cli import main

if __name__ == "__main__":
    main()
