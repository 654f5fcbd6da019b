"""The Notation backend for Pants."""

# Imported first, so that an unsupported Pants gets one clear line instead of an import error.
from notation_pants import compat as compat
