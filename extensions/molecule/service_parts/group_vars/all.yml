---
hosts_folder: "{{ lookup('ansible.builtin.env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/hosts"
parts: "{{ lookup('ansible.builtin.env', 'MOLECULE_SCENARIO_DIRECTORY') }}/../service_parts"
web_hosts: ["{{ ansible_playbook_python }}", "{{ parts }}/web_hosts.py", "{{ hosts_folder }}"]
deploy: "{{ web_hosts + ['watch', 'ansible-playbook', '-i', parts ~ '/inventory.yml', parts ~ '/site.yml'] }}"
seen: "{{ watched.stdout | from_json }}"
ansible_python_interpreter: "{{ ansible_playbook_python }}"
ansible_ssh_args: -F {{ hosts_folder }}/ssh_config
ansible_remote_tmp: "{{ hosts_folder }}/tmp"
ansible_pipelining: true
