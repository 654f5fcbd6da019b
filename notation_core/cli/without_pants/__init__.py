"""What the rules do for an app, for the commands that run with no Pants."""
