files(sources=["package.json", "src/**"])
