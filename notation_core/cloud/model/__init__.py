"""What `notation_core.api` exports: the terms in which providers and extensions are written."""
