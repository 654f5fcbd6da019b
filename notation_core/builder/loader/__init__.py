"""Makes the JavaScript that the loader hook, in sdk/loader, serves to tests."""
