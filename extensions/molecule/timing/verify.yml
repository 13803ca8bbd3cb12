---
- name: Verify the handlers
  hosts: localhost
  gather_facts: false
  tasks:
    - name: The converge ran each handler at its time
      belfry.handlers.verify:
        run: -2
        order: [Stop, Migrate, Publish, Start]
        not_ran: Reload
        nothing_lost: true

    - name: The idempotence run did not stop the service
      belfry.handlers.verify:
        run: last
        not_ran: [Stop, Start]
