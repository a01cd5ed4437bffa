# For openapi-python-client, which knows none of these media types: it passes them as bytes.
content_type_overrides:
  image/png: application/octet-stream
  image/svg+xml: application/octet-stream
  text/csv: application/octet-stream
