"""What can be known about Jinja text without rendering it."""
