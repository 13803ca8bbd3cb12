---
all:
  hosts:
    web1:
    web2:
