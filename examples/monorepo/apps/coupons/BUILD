notation_app(name="app")
notation_plan(name="plan", app=":app")
