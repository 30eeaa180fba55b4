"""`python -m EmphysemaSVMLib` is the `emphysema-svm` command."""

import sys

from EmphysemaSVMLib.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
