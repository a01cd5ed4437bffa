"""The REST service: storage, HTTP and execution layers, and one package per resource. `app.py` assembles them."""
