"""`python -m ccreport` is the `ccreport` command."""

from ccreport.cli import main

if __name__ == "__main__":
    main(prog_name="ccreport")
