"""One file in, facts out. Nothing here looks at another file."""
