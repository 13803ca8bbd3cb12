---
shift: night
