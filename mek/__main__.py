"""Makes `python -m mek` the same as `mek`."""

import sys

from mek.cli.main import main

sys.exit(main())
