DOCUMENTATION = """
module: alarm
short_description: A module with an option that is also called notify
options:
  recipient: {description: Whom to tell, aliases: [notify]}
"""
