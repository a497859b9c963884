"""`python -m lvqkit` is the `lvqkit` command."""

from lvqkit.cli.app import main

if __name__ == "__main__":
    main()
