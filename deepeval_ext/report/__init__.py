"""What people read: the terminal, the HTML page, Markdown, CSV and JSON."""
