"""`python -m evenfold`."""

from evenfold.cli import main

main()
