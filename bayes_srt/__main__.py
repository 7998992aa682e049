"""``python -m bayes_srt``."""

import sys

from bayes_srt.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
