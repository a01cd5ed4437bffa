"""Steps that prepare numeric features before a model's own scaling. Every fold fits them on its training rows."""
