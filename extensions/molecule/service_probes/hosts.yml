---
- name: Be killed when the task has changed its file on h1, and found it in order on h2
  hosts: h1,h2
  gather_facts: false
  vars:
    ending:
      h1: kill -KILL $RUN
      h2: while kill -0 $RUN 2> /dev/null; do sleep 0.1; done
  tasks:
    - name: Configure doubted
      ansible.builtin.lineinfile: {path: "/srv/doubted-{{ inventory_hostname }}/etc/conf", line: "# two"}
      failed_when: killed is defined and lookup('ansible.builtin.pipe', ending[inventory_hostname]) != ''
      notify: Restart doubted
  handlers:
    - name: Restart doubted
      ansible.builtin.systemd: {name: "doubted-{{ inventory_hostname }}", state: restarted}

- name: Roll a restart, whose second batch kills the service of the first
  hosts: all
  gather_facts: false
  strategy: belfry.handlers.linear
  tasks:
    - name: Configure rolled
      ansible.builtin.lineinfile: {path: "/srv/rolled-{{ inventory_hostname }}/etc/conf", line: "# two"}
      notify: Restart rolled
  handlers:
    - name: Restart rolled
      ansible.builtin.systemd: {name: "rolled-{{ inventory_hostname }}", state: restarted}
      vars:
        belfry_serial: 1
