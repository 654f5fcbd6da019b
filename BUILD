notation_plan(name="plan", app="examples/orders:app")
