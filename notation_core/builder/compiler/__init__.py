"""Text in, text and diagnostics out. Runs inside the Pants daemon, on Python 3.9 or later."""
