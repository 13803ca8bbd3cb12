---
all:
  hosts:
    web[1:4]:
  vars:
    ansible_connection: local
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    ansible_pipelining: true
    hosts_folder: "{{ lookup('ansible.builtin.env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/hosts"
    parts: "{{ lookup('ansible.builtin.env', 'MOLECULE_SCENARIO_DIRECTORY') }}/../service_parts"
    web_hosts: ["{{ ansible_playbook_python }}", "{{ parts }}/pool.py", "{{ hosts_folder }}"]
