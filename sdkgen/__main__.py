"""Rewrites each generated file that is out of date, and removes those that nothing declares."""

from __future__ import annotations

from notation_core.builder.typegen.support import out_of_date, write_files
from sdkgen.files import CHECKOUT, generated_files, left_over

files = generated_files()
changed = out_of_date(CHECKOUT, {name: text.encode() for name, text in files.items()})
write_files(CHECKOUT, changed)
for name in changed:
    print(f"Wrote {name}")
for name in left_over(files):
    (CHECKOUT / name).unlink()
    print(f"Removed {name}")
