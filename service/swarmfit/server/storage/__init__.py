"""Database access shared by all resources: sessions, column types, migrations and notifications."""
