---
title: belfry.handlers
changes_file: changelog.yaml
changes_format: combined
changelog_nice_yaml: true
keep_fragments: false
mention_ancestor: false
notesdir: fragments
prelude_section_name: release_summary
prelude_section_title: Release Summary
trivial_section_name: trivial
use_fqcn: true
output:
  - file: CHANGELOG.md
    format: md
sections:
  - [breaking_changes, Upgrade Steps]
  - [major_changes, Major Changes]
  - [minor_changes, Minor Changes]
  - [bugfixes, Bugfixes]
  - [known_issues, Known Issues]
