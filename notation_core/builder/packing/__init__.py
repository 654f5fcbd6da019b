"""Turns the packages that some code uses into bundles and files, apart from that code."""
