import sys

from notation_core.cli import main

sys.exit(main())
