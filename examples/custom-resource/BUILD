notation_app(name="app", extension="ops")
