---
minor_changes:
  - The ``service`` role takes ``belfry_service_serial``, ``belfry_service_drain`` and ``belfry_service_undrain``, for a rolling restart that halts at the first failed config test or health check.
  - The demo also holds a handler, and delivers it.
bugfixes:
  - The ``service`` role's guide no longer says that a reload starts a stopped service under sysvinit.
