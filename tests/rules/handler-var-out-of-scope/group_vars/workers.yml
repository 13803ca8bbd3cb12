---
pool: all
