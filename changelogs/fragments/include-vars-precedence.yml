bugfixes:
  - When an `include_role` or `import_role` and a role that it pulls in both set a variable with `vars`, a handler's
    parameters are now read from the include, as Ansible reads them. A debt that an earlier release recorded for such a
    handler may stay owed until you settle it.
