notation_app(name="app")
