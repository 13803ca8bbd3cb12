---
- command: /bin/true
  listen: sites changed
