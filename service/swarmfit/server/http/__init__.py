"""HTTP infrastructure shared by all resources: middleware, error responses, pagination and streaming."""
