"""The browser interface: figures, HTML reports and pages.

A result has one layout, which is its report (`templates/`). The pages (`static/`) are an ordinary client of the public
API, and display a result by fetching its report.
"""
