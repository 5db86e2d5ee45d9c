"""`python -m tagwright` is the `tagwright` command."""

from tagwright.cli import main

if __name__ == "__main__":
    main()
