# Each app owns the files in its folder. Shared files need an owner too, for `--changed-since`.
files(name="configuration", sources=["*.json"])
