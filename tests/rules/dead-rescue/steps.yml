---
- block:
    - name: switch
      command: /bin/true
  always:
    - name: unlock
      debug:
