# The join-up as a team would write it. It does a little less than Muster's: it asks no metadata service, and does not
# start the heartbeat that it installs.
- name: Join up
  hosts: all
  gather_facts: false
  become: true
  tasks:
    - name: Wait for the machine
      ansible.builtin.wait_for_connection:

    - name: Gather its facts
      ansible.builtin.setup:

    - name: Make the folder
      ansible.builtin.file:
        path: /etc/muster
        state: directory
        mode: "0755"

    - name: Write its identity
      ansible.builtin.copy:
        dest: /etc/muster/identity.json
        content: "{{ {'name': inventory_hostname, 'joinUp': join_up} | to_nice_json }}"
        mode: "0644"

    - name: Put the team's keys in place
      ansible.builtin.blockinfile:
        path: /home/{{ ansible_user }}/.ssh/authorized_keys
        block: "{{ team_key }} {{ join_up }}"

    - name: Install the heartbeat
      ansible.builtin.copy:
        dest: /etc/muster/ordinary-heartbeat
        content: "curl -fsS -X POST http://127.0.0.1:1/{{ inventory_hostname }}/{{ join_up }}\n"
        mode: "0600"
