"""Rewrites each generated file that is out of date, and removes those that nothing declares."""

from __future__ import annotations

from sdkgen.files import CHECKOUT, generated_files, left_over

files = generated_files()
for name, text in files.items():
    path = CHECKOUT / name
    if not path.exists() or path.read_text(encoding="utf-8") != text:
        path.write_text(text, encoding="utf-8")
        print(f"Wrote {name}")
for name in left_over(files):
    (CHECKOUT / name).unlink()
    print(f"Removed {name}")
